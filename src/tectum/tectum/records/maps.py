"""Neural maps, and the signals that they can code."""

from __future__ import annotations

from dataclasses import dataclass

from tectum.records.base import (
    Header,
    Tensor,
)


@dataclass(frozen=True)
class Axis:
    """What the place of a neuron in a map stands for."""

    kind: str
    """linear, log, angle, classes, or sheet for a self-organised map."""
    low: float = 0.0
    """Value of the first neuron of a linear or log axis."""
    high: float = 1.0
    labels: tuple[str, ...] = ()
    """Class of each neuron."""


@dataclass(frozen=True, eq=False)
class NeuralMap:
    """Population codes of one quantity: activity's place is the value, its height the trust."""

    header: Header
    axis: Axis
    ids: tuple[int, ...]
    """The object that each code describes."""
    activity: Tensor
    """Shape (len(ids), rows, columns). All zero says nothing."""
    values: tuple[float, ...] = ()
    """What each code on a linear or log axis reads as; NaN where it says nothing."""
    spreads: tuple[float, ...] = ()
    """Standard deviation of each predicted value."""
    origin: str = ""
    """The camera that it comes from. What is learnt from the map is filed under this."""


@dataclass(frozen=True)
class Signal:
    """Where a few numbers are found: a field of a topic, perhaps as it was a while ago."""

    topic: str
    field: str
    """Such as `linear.x`, `position`, `position[2]` or, in a JointState, `position[elbow]`."""
    delay: float = 0.0
    max_age: float = 1.0
    """Seconds for which the topic's last message stands."""


@dataclass(frozen=True)
class Reading:
    """The numbers of one signal. There are none if it is silent or stale."""

    signal: Signal
    values: tuple[float, ...] = ()


@dataclass(frozen=True)
class Readings:
    """All signals at one instant."""

    header: Header
    readings: tuple[Reading, ...]
