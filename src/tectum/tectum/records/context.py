"""What context expects, and what detectors make of it."""

from __future__ import annotations

from dataclasses import dataclass

from tectum.records.base import (
    Box,
    Header,
    Tensor,
)
from tectum.records.camera import Camera


@dataclass(frozen=True)
class Expectation:
    """Where a track should be seen, and how sure of it the detector has been."""

    label: str
    box: Box
    drift: Box
    """Pixels a second of each edge."""
    logit: float
    """The mean log-odds of its latest sightings, without any context."""
    presence: float
    """The share of the latest moments in which it was seen."""
    seconds_left: float
    """After which it is expected no more, unless the detector itself sees it again."""
    seen: bool
    """Whether the last frame showed it."""


@dataclass(frozen=True)
class Forecast:
    """What the tracks of one frame expect."""

    header: Header
    expectations: tuple[Expectation, ...] = ()


@dataclass(frozen=True, eq=False)
class StaticPrior:
    """Where a class is usually found."""

    label: str
    perspective: tuple[float, ...]
    """A box's usual height is linear in its foot's row and column, and 1; over the focal length."""
    gains: Tensor
    """Log-odds to add, for each quantity and each neuron of its code."""


@dataclass(frozen=True, eq=False)
class Priors:
    """What context expects of a frame, before a detector has looked."""

    header: Header
    lens: Camera
    """The camera, or a nominal one if it is uncalibrated."""
    learnt: tuple[StaticPrior, ...] = ()
    expectations: tuple[Expectation, ...] = ()
    strength: float = 0.0
    """Of the expectations."""
    late: bool = False
    """Whether they act after selection, and not before."""


@dataclass(frozen=True, eq=False)
class Confidence:
    """The cells of all confidence maps that are not next to zero."""

    header: Header
    lens: Camera
    boxes: Tensor
    """What each cell (n, 4) stands for."""
    before: Tensor
    """Its probability without the priors."""
    after: Tensor
