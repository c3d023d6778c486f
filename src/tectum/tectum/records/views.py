"""Looks at objects that are taught, or may be."""

from __future__ import annotations

from dataclasses import dataclass

from tectum.records.base import (
    Header,
    Picture,
    Tensor,
    Transform,
)
from tectum.records.camera import Camera


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All that was seen of an object and round it. Its images and its camera share one grid."""

    picture: Picture
    mask: Picture
    depth: Picture | None = None
    """Metres along optical z; NaN where nothing was measured."""
    camera: Camera | None = None
    header: Header | None = None
    """None for a photo or a cut-out cloud."""
    pose: Transform | None = None
    """From the camera to `pose_frame`."""
    pose_frame: str = ""


@dataclass(frozen=True, eq=False)
class View:
    """One look at a taught object. Recognition needs only its tight picture, mask and points."""

    label: str
    picture: Picture
    mask: Picture
    points: Tensor | None = None
    teaching: str = ""
    """Shared by the views of one track. A view without it is a teaching by itself."""
    snapshot: Snapshot | None = None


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
