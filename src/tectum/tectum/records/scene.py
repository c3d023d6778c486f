"""The lie of the land, and what draws attention in it."""

from __future__ import annotations

from dataclasses import dataclass

from tectum.records.base import (
    Header,
    Picture,
    Tensor,
    Vector,
)
from tectum.records.camera import Camera


@dataclass(frozen=True)
class Support:
    """A level surface that things stand on. A point p lies normal . p + offset above it."""

    normal: Vector
    offset: float


@dataclass(frozen=True, eq=False)
class Depth:
    """Measured depth and the lie of the land. All images share the grid of `camera`."""

    header: Header
    source: str | None = None
    """stereo, depth or lidar; empty when nothing was measured."""
    camera: Camera | None = None
    metres: Picture | None = None
    """Along optical z; NaN where invalid."""
    confidence: Picture | None = None
    """0 is invalid, 1 is filled in from neighbours, and 2 to 255 are measured."""
    error: float = 0.0
    """Standard deviation of a measurement at 1 m. It grows with the square of the distance."""
    supports: tuple[Support, ...] = ()
    """The lowest first."""
    elevation: Picture | None = None
    """Height over the support below; NaN where unknown."""
    free: Picture | None = None
    """Non-zero on the lowest support, up to the first obstacle."""


@dataclass(frozen=True, eq=False)
class Saliency:
    """Where a frame draws attention."""

    header: Header
    map: Picture | None = None
    """From 0 to 1, over the whole image at a reduced size."""
    points: Tensor | None = None
    """Points of interest (n, 2) as column and row of the full image, in the order visited."""
