"""Things in view."""

from __future__ import annotations

from dataclasses import dataclass

from tectum.records.base import (
    UNKNOWN,
    Box,
    Covariance,
    Header,
    Picture,
    Point,
    Quaternion,
    Replaceable,
    Tensor,
    Vector,
)


@dataclass(frozen=True)
class Object(Replaceable):
    """A thing in view, as it is reported. Unmeasured numbers are NaN."""

    box: Box
    """Left, top, right and bottom, in pixels from the image's top left corner."""
    label: str = UNKNOWN
    """The taught name; or else the category; or else unknown."""
    score: float = 1.0
    """From 0 to 1."""
    id: int = -1
    """Stays the same while the object is tracked; -1 if it is not."""
    position: Point | None = None
    """Centre of the 3D box."""
    size: Vector | None = None
    """Along the object's own axes: x is its long side and z is up."""
    orientation: Quaternion | None = None
    velocity: Vector | None = None
    """Over the ground where the camera's pose is known, or else relative to the camera."""
    covariance: Covariance | None = None
    """Of the position, 3 x 3 by rows."""
    bridged: bool = False
    """True for a box that was predicted and not seen."""
    raw_score: float | None = None
    """What the detector made of it without any context."""
    threshold: float = 0.0
    """The score from which its detector would report it."""
    facing: str | None = None
    """The side that it shows the camera, front or back, or the way it faces: left or right."""
    distance: float | None = None
    """Median depth (optical z) of the visible surface."""
    distance_source: str | None = None
    """stereo, depth or lidar; support, if it has no readings and stands on one; or learned."""
    learned_distance: float | None = None
    """Predicted from the neural maps, before this frame's measurement is learnt."""
    learned_spread: float | None = None
    """Standard deviation of learned_distance, in metres."""
    mask: Picture | None = None
    """Non-zero on the object; stretch it over the box."""
    points: Tensor | None = None
    """Up to 1,000 points (n, 3) of its visible surface."""
    category: str | None = None
    """A detector's class, such as cup."""


@dataclass(frozen=True)
class ObjectArray:
    """The objects of one frame."""

    header: Header
    objects: tuple[Object, ...] = ()
