"""Carrying what was found in a key frame to the present, by dense optical flow."""

from dataclasses import dataclass

import cv2
import numpy as np

from tectum._util.compiled import kernel
from tectum.records import Array

PIXELS = 160 * 120
"""Of the thumbnail on which motion is measured."""
CHANGE, CHANGED_PIXELS = 24, 8
"""Grey levels from which a thumbnail's pixel has changed, and how many make another view."""
SAMPLES = 6
"""Along each side of a box."""
LEAST_IN_VIEW = 0.25
OTHER_LOOK = 40.0
"""Grey levels by which most of a box must differ from its key frame, to show something else."""


@dataclass(frozen=True)
class Thumbnail:
    colour: Array
    grey: Array

    @classmethod
    def of(cls, image: Array) -> "Thumbnail":
        height, width = image.shape[:2]
        scale = (PIXELS / (height * width)) ** 0.5
        size = (max(round(width * scale), 32), max(round(height * scale), 32))
        # Two steps average enough against noise, in a fifth of the area filter's time.
        colour = cv2.resize(cv2.resize(image, (2 * size[0], 2 * size[1])), size)
        return cls(colour, cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY))

    def differs_from(self, other: "Thumbnail") -> bool:
        changed = cv2.absdiff(self.colour, other.colour).reshape(len(self.colour), -1) > CHANGE
        return bool(np.count_nonzero(changed) > 2 * CHANGED_PIXELS)


class ImageMotion:
    """Dense inverse search (Kroeger and others) from one frame to the next."""

    def __init__(self) -> None:
        self._method = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._method.setFinestScale(1)
        self._last: Thumbnail | None = None

    def step(self, now: Thumbnail) -> Array | None:
        """None while nothing moves. A slow drift adds up until it shows."""
        if self._last is not None and not now.differs_from(self._last):
            return None
        last, self._last = self._last, now
        return self._method.calc(last.grey, now.grey, None) if last else None


class KeyFrame:
    """Knows where each of its pixels is by now."""

    def __init__(self, thumbnail: Thumbnail, image_size: tuple[int, int]) -> None:
        self.thumbnail = thumbnail
        rows, columns = np.indices(thumbnail.grey.shape, np.float32)
        self._places = np.dstack([columns, rows])
        self._scale = np.tile(np.divide(image_size, thumbnail.grey.shape[::-1]), 2)

    def follow(self, flow: Array) -> None:
        """A pixel that has left the image goes on as the image's edge moves."""
        self._places += cv2.remap(
            flow, self._places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )

    def share_new(self, now: Thumbnail) -> float:
        """Of the view: its pixels that have left the image, or that now show something else."""
        grey = now.grey.astype(np.float32)
        found = cv2.remap(grey, self._places, None, cv2.INTER_NEAREST, borderValue=1e3)
        return float(np.mean(np.abs(found - self.thumbnail.grey) > OTHER_LOOK))

    def carry(self, boxes: Array, now: Thumbnail) -> tuple[Array, Array]:
        """Its boxes in the present image, and whether each still shows what it did."""
        gain = cv2.mean(now.grey)[0] / max(cv2.mean(self.thumbnail.grey)[0], 1)
        moved, same = _carry(
            boxes / self._scale, self._places, self.thumbnail.colour, now.colour, gain
        )
        return moved * self._scale, same


@kernel("Tuple((f8[:, ::1], b1[::1]))(f8[:, ::1], f4[:, :, ::1], u1[:, :, ::1], u1[:, :, ::1], f8)")
def _carry(
    boxes: Array, places: Array, then: Array, now: Array, gain: float
) -> tuple[Array, Array]:
    """Median flow (Kalal and others): the median shift and growth of points in each box."""
    rows, columns, _ = places.shape
    moved, same = boxes.copy(), np.zeros(len(boxes), np.bool_)
    starts, ends = np.empty((2, SAMPLES**2)), np.empty((2, SAMPLES**2))
    for n, (left, top, right, bottom) in enumerate(boxes):
        seen = alike = 0
        for k in range(SAMPLES**2):
            x = left + (0.15 + 0.7 * (k % SAMPLES) / (SAMPLES - 1)) * (right - left)
            y = top + (0.15 + 0.7 * (k // SAMPLES) / (SAMPLES - 1)) * (bottom - top)
            column, row = min(max(int(x), 0), columns - 1), min(max(int(y), 0), rows - 1)
            u, v = places[row, column]
            if 0 <= u + 0.5 < columns and 0 <= v + 0.5 < rows:
                starts[0, seen], starts[1, seen] = column + 0.5, row + 0.5
                ends[0, seen], ends[1, seen] = u + 0.5, v + 0.5
                plain = exposed = 0.0
                for c in range(3):
                    level, was = float(now[int(v + 0.5), int(u + 0.5), c]), then[row, column, c]
                    plain, exposed = (
                        max(plain, abs(level - was)),
                        max(exposed, abs(level - gain * was)),
                    )
                seen, alike = seen + 1, alike + (min(plain, exposed) < OTHER_LOOK)
        same[n] = seen >= LEAST_IN_VIEW * SAMPLES**2 and 3 * alike >= seen
        if not seen:
            continue
        before, after = starts[:, :seen], ends[:, :seen]
        spreads = [
            np.hypot(p[0] - np.median(p[0]), p[1] - np.median(p[1])) for p in (before, after)
        ]
        growth = np.median((spreads[1] + 1) / (spreads[0] + 1))
        for axis, limit in enumerate((columns, rows)):
            shift = np.median(after[axis] - growth * before[axis])
            for edge in (axis, axis + 2):
                moved[n, edge] = min(max(growth * boxes[n, edge] + shift, 0), limit)
    return moved, same
