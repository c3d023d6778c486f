"""Rigid transforms as 4 x 4 matrices, and a tree of them that changes in time."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from tectum.errors import TectumError
from tectum.records import NANOSECONDS, STILL_FRAME, Array

LEAST_SQUARE = 1e-12
CROWDED, SILENT_NS = 100, 2_000_000_000
HISTORY_NS = 10 * NANOSECONDS
# Odometry comes first because it never jumps, as a map does when the robot relocalises.
STILL_FRAMES = (STILL_FRAME, "world", "map")
JUMP_NS = NANOSECONDS // 2
"""A stamp that is this much older than the one before says that the clock was reset."""
BODY_TO_OPTICAL = (-0.5, 0.5, -0.5, 0.5)
"""An optical frame's turn in a frame with x forward and z up (REP 103)."""


def rigid(rotation: Array, translation: Sequence[float] | Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return matrix


def rotation_of(quaternion: Sequence[float]) -> Array:
    """Of (x, y, z, w). SciPy takes ten times as long for a single one, in either direction."""
    x, y, z, w = quaternion
    if not (square := x * x + y * y + z * z + w * w) > LEAST_SQUARE:
        raise TectumError("a quaternion is zero or no number; give (0, 0, 0, 1) for no rotation")
    scale = 2 / square
    xx, xy, xz, xw = (scale * x * other for other in quaternion)
    yy, yz, yw, zz, zw = scale * y * y, scale * y * z, scale * y * w, scale * z * z, scale * z * w
    rows = (1 - yy - zz, xy - zw, xz + yw), (xy + zw, 1 - xx - zz, yz - xw)
    return np.array((*rows, (xz - yw, yz + xw, 1 - xx - yy)))


def from_quaternion(quaternion: Sequence[float], translation: Sequence[float]) -> Array:
    return rigid(rotation_of(quaternion), translation)


def to_quaternion(matrix: Array) -> tuple[float, ...]:
    """The rotation of a matrix as (x, y, z, w), with w not negative."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrix[:3, :3].tolist()
    # Each row is the quaternion times one of its own parts; the largest part is the most exact.
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    parts = [xx, yy, zz, xx + yy + zz]
    x, y, z, w = rows[parts.index(max(parts))]
    length = math.copysign(math.hypot(x, y, z, w), w)
    return x / length, y / length, z / length, w / length


def is_rigid(matrix: Array) -> bool:
    """Within what a file's few digits allow. A transposed pose has its shift in the last row."""
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all():
        return False
    rotation = matrix[:3, :3]
    orthonormal = np.abs(rotation @ rotation.T - np.eye(3)).max() < 0.05
    homogeneous = np.abs(matrix[3] - (0, 0, 0, 1)).max() < 1e-4
    return bool(orthonormal and homogeneous and np.linalg.det(rotation) > 0)


def is_identity(transform: Array) -> bool:
    return bool(np.abs(transform - np.eye(4)).max() < 1e-3)


def turn_about_z(angle: float) -> Array:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array(((cos, -sin, 0), (sin, cos, 0), (0, 0, 1)))


def transform_points(matrix: Array, points: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass
class Trajectory:
    """Poses (x, y, z, qx, qy, qz, qw) at rising stamps."""

    stamps: list[int] = field(default_factory=list)
    poses: list[Sequence[float]] = field(default_factory=list)

    def at(self, stamp_ns: int, longest_gap_ns: float = math.inf) -> Array | None:
        """Interpolated; None outside it, or in a longer gap."""
        after = bisect_left(self.stamps, stamp_ns)
        if self.stamps[after : after + 1] == [stamp_ns]:
            return _as_matrix(self.poses[after])
        if after in (0, len(self.stamps)):
            return None
        start, end = self.stamps[after - 1 : after + 1]
        if end - start > longest_gap_ns:
            return None
        share = (stamp_ns - start) / (end - start)
        ends = np.array(self.poses[after - 1 : after + 1])
        rotation = Slerp([0, 1], Rotation.from_quat(ends[:, 3:]))(share)
        return rigid(rotation.as_matrix(), (1 - share) * ends[0, :3] + share * ends[1, :3])


def _as_matrix(pose: Sequence[float]) -> Array:
    return from_quaternion(pose[3:], pose[:3])


@dataclass
class _Link(Trajectory):
    parent: str = ""
    static: bool = False


class TransformTree:
    """The last ten seconds of TF. It interpolates, and never extrapolates."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add(self, parent: str, child: str, stamp_ns: int | None, pose: Sequence[float]) -> None:
        """Note a pose (x, y, z, qx, qy, qz, qw) of `child`; without a stamp it holds for ever."""
        if not np.isfinite(pose).all() or math.hypot(*pose[3:]) <= LEAST_SQUARE**0.5:
            raise TectumError(f"the transform from '{parent}' to '{child}' is no valid pose")
        link = self._links.get(child)
        if link is None and stamp_ns is not None and len(self._links) >= CROWDED:
            self._drop_silent_leaves(stamp_ns)
        if (
            link is None
            or stamp_ns is None
            or link.static
            or link.parent != parent
            or self.jumps_back(child, stamp_ns)
        ):
            link = self._links[child] = _Link(parent=parent, static=stamp_ns is None)
        stamp_ns = stamp_ns or 0
        same = slice(bisect_left(link.stamps, stamp_ns), bisect_right(link.stamps, stamp_ns))
        link.stamps[same], link.poses[same] = [stamp_ns], [pose]
        stale = bisect_left(link.stamps, link.stamps[-1] - HISTORY_NS)
        del link.stamps[:stale], link.poses[:stale]

    def jumps_back(self, child: str, stamp_ns: int) -> bool:
        link = self._links.get(child)
        return link is not None and not link.static and stamp_ns < link.stamps[-1] - JUMP_NS

    def rewind(self, stamp_ns: int) -> None:
        """After the clock was reset to this stamp: forget what was heard before."""
        links = self._links.items()
        self._links = {child: x for child, x in links if not self.jumps_back(child, stamp_ns)}

    def optical_children(self, frame: str) -> list[str]:
        """The optical frames that are fixed on this one, which is then no optical frame itself."""
        return [
            child
            for child, link in self._links.items()
            if link.static
            and link.parent == frame
            and "optical" in child.lower()
            and abs(np.dot(link.poses[0][3:], BODY_TO_OPTICAL)) > 0.999
        ]

    def still_frame(self, frame: str) -> str | None:
        """The ancestor of `frame` in which the world stands still, if TF tells of one."""
        chain = self.ancestors(frame)
        for name in STILL_FRAMES:
            for ancestor in chain:
                if ancestor.rpartition("/")[2] == name:
                    return ancestor
        return None

    def lookup(self, target: str, source: str, stamp_ns: int) -> Array | None:
        """The transform that takes points from `source` to `target`, or None if unknown."""
        up, down = self.ancestors(source), self.ancestors(target)
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            return None
        rise = self._compose(up[: up.index(common)], stamp_ns)
        fall = self._compose(down[: down.index(common)], stamp_ns)
        return None if rise is None or fall is None else np.linalg.inv(fall) @ rise

    def _drop_silent_leaves(self, now_ns: int) -> None:
        """Each tracked object has a frame of its own, and none is ever taken back."""
        parents = {link.parent for link in self._links.values()}
        self._links = {
            child: link
            for child, link in self._links.items()
            if link.static or child in parents or abs(link.stamps[-1] - now_ns) < SILENT_NS
        }

    def ancestors(self, frame: str) -> list[str]:
        """From the frame itself to its root."""
        chain = [frame]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain

    def _compose(self, children: list[str], stamp_ns: int) -> Array | None:
        total = np.eye(4)
        for child in children:
            link = self._links[child]
            step = _as_matrix(link.poses[0]) if link.static else link.at(stamp_ns)
            if step is None:
                return None
            total = step @ total
        return total
