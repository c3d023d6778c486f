"""`tectum convert` and `tectum simulate`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from heapq import merge
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tectum.cli import options
from tectum.cli.terminal import progress

if TYPE_CHECKING:
    from tectum.io.ros.recording import Recorded

NewBag = Annotated[Path, Argument(metavar="BAG", help="The folder of the new ROS 2 bag.")]
Compressed = Annotated[
    bool, Option("--compressed", help="Store JPEG and whole millimetres: small, but not exact.")
]


def convert(
    source: options.SourcePath,
    bag: NewBag,
    frames: options.Frames = ":",
    sequence: options.Sequence = None,
    topic: options.Topics = None,
    calibration: options.Calibrations = None,
    depth_scale: options.DepthScale = None,
    rate: options.Rate = None,
    detections: options.Detections = None,
    compressed: Compressed = False,
) -> None:
    """Write any recording's camera streams as a ROS 2 bag."""
    from tectum.io.ros.recording import record_capture, write_bag
    from tectum.io.sources import frame_span, open_source

    reading = options.source_options(sequence, topic, calibration, detections, depth_scale, rate)
    recording = open_source(source, reading)
    span = frame_span(frames, len(recording))
    captures = progress(recording.captures(span.start, span.stop), len(span), "Converting")
    if recording.topics:  # a bag's poses are in its own TF
        captures = (replace(capture, pose=None) for capture in captures)
    record = partial(record_capture, compressed=compressed, detections=bool(detections))
    with write_bag(bag) as writer:
        messages = chain.from_iterable(map(record, captures))
        writer.write(merge(recording.companions(), messages, key=lambda x: x.stamp_ns))
    print(f"Wrote {bag}")


def simulate(
    scene: Annotated[
        str, Argument(metavar="SCENE", help="two_objects, table, street, pavement, hands or wheel.")
    ],
    bag: NewBag,
    frames: Annotated[
        int | None, Option(min=1, metavar="COUNT", help="[default: the scene's]")
    ] = None,
    scale: Annotated[float, Option(min=0.1, max=4, help="Of the camera's resolution.")] = 1.0,
    noise: Annotated[float, Option(min=0, max=50, help="Of a usual sensor's.")] = 1.0,
    compressed: Compressed = False,
) -> None:
    """Write a simulated recording, with its true values on /truth."""
    from tectum.io.ros.recording import write_bag

    with write_bag(bag) as writer:
        writer.write(_simulated(scene, frames, scale, noise, compressed))
    print(f"Wrote {bag}")


def _simulated(
    scene: str, frames: int | None, scale: float, noise: float, compressed: bool
) -> Iterator["Recorded"]:
    from tectum.io.ros.recording import record_capture, record_truth
    from tectum.simulate.hand import HandSimulation
    from tectum.simulate.scenes import Simulation
    from tectum.simulate.wheel import SAMPLES, wheel_messages

    if scene == "wheel":
        yield from wheel_messages(frames or SAMPLES, noise)
    elif scene == "hands":
        for capture in HandSimulation(person=3).captures(0, frames):
            yield from record_capture(capture, compressed=compressed)
    else:
        simulation = Simulation(scene, frames, scale, noise)
        for index in progress(range(len(simulation)), len(simulation), "Simulating"):
            capture, truth = simulation.observe(index)
            yield from (record_truth(truth), *record_capture(capture, compressed=compressed))
