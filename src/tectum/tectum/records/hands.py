"""Hands and their signs."""

from __future__ import annotations

from dataclasses import dataclass

from tectum.records.base import (
    Box,
    Header,
    Picture,
    Point,
    Vector,
)


@dataclass(frozen=True)
class Zone:
    """A box along the axes of a TF frame."""

    frame: str
    centre: Point
    size: Vector


@dataclass(frozen=True, eq=False)
class Hand:
    """A hand as one sensor sees it, in that sensor's pixels and optical frame."""

    sensor: int
    """0 or 1."""
    box: Box
    position: Point
    depth_patch: Picture
    """Metres behind its middle, on a grid of fixed pitch whatever its distance; NaN beside it."""


@dataclass(frozen=True)
class HandEvent:
    """A sign that was made, told once."""

    header: Header
    kind: str
    """posture or gesture."""
    label: str
    score: float


@dataclass(frozen=True, eq=False)
class Hands:
    """The hand in the volume of interest, if there is one."""

    header: Header
    volume: Zone
    hands: tuple[Hand, ...] = ()
    """One for each sensor that sees it."""
    posture: str | None = None
    """A taught one or unknown; empty without a hand."""
    score: float = 0.0
    event: HandEvent | None = None
