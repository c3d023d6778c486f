"""HOTA of Tectum's tracks and of ByteTrack's, by TrackEval. Its task is on standard input.

Without true boxes, it prints ByteTrack's milliseconds a frame.
"""

import json
import sys
import time

import numpy as np
import supervision
from scipy.optimize import linear_sum_assignment
from trackers import ByteTrackTracker
from trackeval.metrics import HOTA

np.seterr(invalid="ignore")  # ids that never occur
task = json.load(sys.stdin)
frames = [
    {k: np.reshape(x, (-1, 4 if k == "spared" else 5)) for k, x in f.items()}
    for f in task["frames"]
]


def hota(tracks):
    """As MOTChallenge does, it leaves out the boxes that match a bystander."""
    data = {"gt_ids": [], "tracker_ids": [], "similarity_scores": []}
    for frame, boxes in zip(frames, tracks, strict=True):
        true = frame["true"]
        overlap = supervision.box_iou_batch(np.vstack([true[:, :4], frame["spared"]]), boxes[:, :4])
        overlap = overlap.reshape(len(true) + len(frame["spared"]), len(boxes))
        rows, columns = linear_sum_assignment(-overlap * (overlap >= 0.5))
        spared = columns[(rows >= len(true)) & (overlap[rows, columns] >= 0.5)]
        data["gt_ids"].append(true[:, 4].astype(int))
        data["tracker_ids"].append(np.delete(boxes[:, 4], spared).astype(int))
        data["similarity_scores"].append(np.delete(overlap[: len(true)], spared, axis=1))
    for side in ("gt", "tracker"):
        ids = np.concatenate(data[f"{side}_ids"])
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = ids.max(initial=0) + 1, len(ids)
    return 100 * HOTA().eval_sequence(data)["HOTA"].mean()


def bytetrack(probability):
    tracker, tracks = ByteTrackTracker(frame_rate=task["rate"]), []
    for frame in frames:
        boxes, scores = frame["given"][:, :4], probability(frame["given"][:, 4])
        found = tracker.update(supervision.Detections(boxes, confidence=scores))
        tracks.append(np.column_stack([found.xyxy, found.tracker_id])[found.tracker_id >= 0])
    return tracks


if "true" not in frames[0]:
    bytetrack(np.asarray)
    start = time.perf_counter()
    bytetrack(np.asarray)
    print(1000 * (time.perf_counter() - start) / len(frames))
    sys.exit()

# It wants probabilities, so it gets the best of several readings of the scores.
scores = np.sort(np.concatenate([frame["given"][:, 4] for frame in frames]))
readings = [
    lambda x: x.clip(0, 1),
    lambda x: 1 / (1 + np.exp(-x)),
    lambda x: np.searchsorted(scores, x) / len(scores),
    lambda x: (x - scores[0]) / np.ptp(scores),
]
best = max(hota(bytetrack(reading)) for reading in readings)
print(f"{hota([x['tectum'] for x in frames]):.1f}, ByteTrack {best:.1f}")
