"""Looks at objects that are taught, or may be."""

from __future__ import annotations

from dataclasses import dataclass

from tectum.records.base import (
    Header,
    Picture,
    Tensor,
)


@dataclass(frozen=True, eq=False)
class View:
    """One look at a taught object."""

    label: str
    picture: Picture
    mask: Picture
    points: Tensor | None = None


@dataclass(frozen=True, eq=False)
class Stranger:
    """An unknown object that has been met several times. The Teach action can name it by its id."""

    id: int
    visits: int
    picture: Picture


@dataclass(frozen=True, eq=False)
class StrangerArray:
    """The unknown objects that keep coming back, the most frequent first."""

    header: Header
    strangers: tuple[Stranger, ...] = ()
