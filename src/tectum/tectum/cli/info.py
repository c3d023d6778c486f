"""`tectum info`."""

from tectum.cli import options
from tectum.cli.terminal import print_table


def info(
    source: options.SourcePath,
    sequence: options.Sequence = None,
    topic: options.Topics = None,
    calibration: options.Calibrations = None,
    depth_scale: options.DepthScale = None,
    rate: options.Rate = None,
) -> None:
    """Show a recording's streams and calibration, and what a run would use."""
    from tectum.geometry.lenses import pinhole
    from tectum.io.sources import open_source
    from tectum.records import Ranging

    reading = options.source_options(sequence, topic, calibration, None, depth_scale, rate)
    recording = open_source(source, reading)
    if streams := recording.streams():
        print_table([("topic", "type", "messages", "Hz"), *streams])
        print(flush=True)
    first = next(recording.captures())
    size = "none" if first.image is None else f"{first.image.shape[1]} x {first.image.shape[0]}"
    lens, offered = "none, so results are 2D only", []
    if first.calibration is not None:
        camera = pinhole(first.calibration, first.right_calibration)
        lens = f"fx {camera.fx:.2f}, fy {camera.fy:.2f}, cx {camera.cx:.2f}, cy {camera.cy:.2f}"
        lens += f", baseline {camera.baseline:.4f} m" if camera.baseline else ""
        right = first.right if camera.baseline else None
        offered = Ranging(first.header, right, first.depth, first.points).sources()
    others = f" (also: {', '.join(offered[1:])})" if offered[1:] else ""
    print_table(
        [
            ("kind", recording.kind),
            ("frames", f"{len(recording)} at {recording.rate:.1f} Hz"),
            ("images", size),
            ("calibration", lens),
            ("depth from", offered[0] + others if offered else "nothing"),
            ("camera poses", "no" if first.pose is None else "yes"),
            ("profile", recording.profile),
            *((f"topic of {role}", name) for role, name in recording.topics.items()),
        ]
    )
