"""The priors behind other people's detectors, from an empty memory and without any label."""

import numpy as np

import tectum
from common import DATA, report, scratch, tracked
from peers import bytetrack
from tectum.evaluate.classes import rankings, truth_of
from tectum.evaluate.ranking import Ranking

KITTI = DATA / "road/kitti_tracking"


def before_and_after(source, label, overrides=None):
    truth, given = source.annotations(), [(x.index, x.detections) for x in source.captures()]
    found = tracked(source, scratch(), overrides or {})
    return [rankings(x, truth).get(label) for x in (given, found)], given, found


def mot():
    """AP of the public detections, and HOTA beside ByteTrack's on the same."""
    gains = []
    for path in sorted((DATA / "road/mot").iterdir()):
        source = tectum.open_source(
            path, tectum.SourceOptions(detections=str(path / "det/det.txt"))
        )
        (before, after), given, found = before_and_after(source, "person")
        before, after = before.average_precision(), after.average_precision()
        alone = [
            before_and_after(source, "person", {f"context.{off}": 0})[0][1].average_precision()
            for off in ("dynamic", "static")
        ]
        gains.append(after - before)
        figures = (
            f"AP {before:.1f}, static {alone[0]:.1f}, dynamic {alone[1]:.1f}, both {after:.1f}"
        )
        report(path.name, f"{figures}; HOTA {hota(source, given, found)}")
    report("Mean gain", f"{np.mean(gains):.1f}")


def hota(source, given, found):
    truth, frames = source.annotations(), []
    for (frame, boxes), (_, objects) in zip(given, found, strict=True):
        entries = truth.get(frame, [])
        frames.append(
            {
                "true": [(*x.object.box, x.object.id) for x in entries if x.scored],
                "spared": truth_of("person", entries).spared.tolist(),
                "given": [(*x.box, x.score) for x in boxes],
                "tectum": [(*x.box, x.id) for x in objects if x.score >= x.threshold],
            }
        )
    return bytetrack({"rate": source.rate, "frames": frames})


def strong():
    """RRC and PointRCNN on the 14 KITTI tracking sequences."""
    for folder in sorted((KITTI / "detections").glob("*/*")):
        label = {"Pedestrian": "person"}.get(folder.name, folder.name.lower())
        pooled, changes = [Ranking(), Ranking()], {}
        for name in sorted(x.name[:4] for x in folder.iterdir()):
            source = tectum.open_source(KITTI, tectum.SourceOptions(name, detections=str(folder)))
            pair = before_and_after(source, label)[0]
            if all(pair):
                changes[name] = pair[1].average_precision() - pair[0].average_precision()
                for total, part in zip(pooled, pair, strict=True):
                    total.true = total.true + part.true
                    total.scores = total.scores + part.scores
                    total.hits = total.hits + part.hits
        worst = min(changes, key=changes.get)
        before, after = (x.average_precision() for x in pooled)
        report(
            f"{folder.parent.name} {folder.name}",
            f"AP {before:.1f} to {after:.1f}; worst sequence {worst}, {changes[worst]:+.2f}; "
            f"{sum(x < -0.3 for x in changes.values())} of {len(changes)} over 0.3 worse",
        )


BENCHMARKS = [mot, strong]
