"""Which taught views show the very thing that is being taught, and not merely a look-alike.

Recognition accepts a look-alike, so its answer cannot decide this. Two views show one thing if
their descriptors are closer than look-alikes' come. Two that merely resemble each other do if they
are of one track, or if more keypoints agree on one affine map than look-alikes share.
`benchmarks/bench_corrections.py` measures both limits.
"""

import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import cv2
import numpy as np

from tectum.records import Array, View
from tectum.vision.recognition.cues import Describer, Description, gap

SAME_WITH_NETWORK, SAME_WITHOUT_NETWORK = 0.1, 0.045
"""The gap under which two views show one thing."""
SAME_KEYPOINTS = 20
NEAR = 0.4
"""The gap beyond which two views are not compared any further."""
SAME_COLOUR = 0.15
"""Keypoints are blind to colour, and two flavours of one brand share their print."""
IDENTICAL = 1e-6
KEYPOINT_SIDE = 192
CLASSIC = Describer(("colour", "sift", "surflets", "size"))


def teaching_of_track(run: uuid.UUID, track: int) -> str:
    """The same whenever that track is taught. A track's id holds only within one run."""
    return uuid.uuid5(run, str(track)).hex if track >= 0 else ""


class Appearance:
    """What two views are compared by."""

    def __init__(self, view: View, describe: Callable[[View], Description]) -> None:
        self._view, self.teaching, self.description = view, view.teaching, describe(view)
        if "network" not in self.description:  # the other limit holds for these cues together
            self.description = CLASSIC(view)

    @cached_property
    def keypoints(self) -> tuple[Array, Array]:
        """SIFT's positions and descriptors, off the outline, which all things of a kind share."""
        scale = KEYPOINT_SIDE / max(self._view.mask.shape)
        size = [max(round(side * scale), 1) for side in self._view.mask.shape[::-1]]
        grey = cv2.cvtColor(cv2.resize(self._view.picture, size), cv2.COLOR_BGR2GRAY)
        inner = cv2.erode(cv2.resize(self._view.mask, size), np.ones((7, 7)))
        found, descriptors = cv2.SIFT_create(300).detectAndCompute(grey, inner)
        return np.array([x.pt for x in found], np.float32), descriptors


def agreeing_keypoints(one: Appearance, other: Appearance) -> int:
    """RANSAC's inliers among the matches that pass Lowe's ratio test, one for each place."""
    (here, ours), (there, theirs) = one.keypoints, other.keypoints
    if min(len(here), len(there)) < 4:
        return 0
    matches = {
        tuple(there[best.trainIdx]): here[best.queryIdx]
        for best, second in cv2.BFMatcher().knnMatch(ours, theirs, k=2)
        if best.distance < 0.8 * second.distance
    }
    if len(matches) < 4:
        return 0
    sources, targets = np.array(list(matches.values())), np.array(list(matches))
    _, inliers = cv2.estimateAffine2D(sources, targets, ransacReprojThreshold=5, maxIters=200)
    return int(inliers.sum())


def is_same_thing(one: Appearance, other: Appearance) -> bool:
    ours, theirs = one.description, other.description
    shared, apart = ours.keys() & theirs.keys(), gap(ours, theirs)
    is_one_track = one.teaching == other.teaching != ""
    if "colour" not in shared and "network" not in shared:  # many things have one shape
        return apart < (NEAR if is_one_track else IDENTICAL)
    if apart < (SAME_WITH_NETWORK if "network" in shared else SAME_WITHOUT_NETWORK):
        return True
    has_other_colour = "colour" in shared and gap({"colour": ours["colour"]}, theirs) > SAME_COLOUR
    if apart >= NEAR or has_other_colour:  # a track, too, may have passed to another thing
        return False
    return is_one_track or agreeing_keypoints(one, other) >= SAME_KEYPOINTS


def showing_the_same(new: Sequence[Appearance], taught: Mapping[str, Appearance]) -> set[str]:
    """The ids of the taught views that show what one of the new views shows."""
    return {key for key, old in taught.items() if any(is_same_thing(x, old) for x in new)}


def least_gaps(new: Sequence[Appearance], taught: Mapping[str, Appearance]) -> dict[str, float]:
    """From each taught view, by id, to the nearest new one."""
    return {k: min(gap(x.description, old.description) for x in new) for k, old in taught.items()}
