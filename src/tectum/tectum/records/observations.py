"""What is observed in a frame, and the tracks that join it over time."""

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
from tectum.records.objects import Object


@dataclass(frozen=True, eq=False)
class Box3D:
    """The upright box round a visible surface, in the camera's frame."""

    position: Point
    size: Vector
    """Along its own axes: x is its long side and z is up."""
    orientation: Quaternion
    covariance: Covariance
    """Of the position, 3 x 3 by rows."""
    distance: float
    """Median depth (optical z) of the surface."""
    source: str | None
    """stereo, depth or lidar; or support, for a thing without readings that stands on one."""
    points: Tensor | None = None
    """Up to 1,000 points (n, 3) of the surface."""


@dataclass(frozen=True, eq=False)
class Region:
    """A part of the image that stands out as one thing."""

    box: Box
    mask: Picture
    """Non-zero on the thing; stretch it over the box."""
    saliency: float = 0.0
    """From 0 to 1. It ranks regions, and is no probability."""
    box3d: Box3D | None = None
    support: int = -1
    """The number of the support that it stands on; -1 if its foot is not seen on any."""


@dataclass(frozen=True)
class Category:
    """What a detector takes a thing for."""

    label: str
    score: float
    """A probability."""
    threshold: float = 0.0
    """The score from which it is reported."""
    raw_score: float | None = None
    """Without any context. Only a detector that has seen this very frame gives one."""
    facing: str | None = None

    @property
    def is_reported(self) -> bool:
        return self.score >= self.threshold


@dataclass(frozen=True, eq=False)
class Detection:
    """A detector's box."""

    box: Box
    category: Category
    mask: Picture | None = None
    box3d: Box3D | None = None


@dataclass(frozen=True)
class Match:
    """A taught object that a thing is recognised as."""

    label: str
    score: float
    """A probability."""


@dataclass(frozen=True, eq=False)
class Track(Replaceable):
    """One physical thing. Its place, motion, category and taught name each stand apart."""

    id: int
    """Never used for another thing; -1 for a sighting that is not yet tracked."""
    box: Box
    mask: Picture | None = None
    box3d: Box3D | None = None
    saliency: float = 0.0
    category: Category | None = None
    name: Match | None = None
    velocity: Vector | None = None
    """Over the ground where the camera's pose is known, or else relative to the camera."""
    bridged: bool = False
    """True for a box that was predicted and not seen."""

    @property
    def label(self) -> str:
        return best.label if (best := self.name or self.category) else UNKNOWN

    @property
    def score(self) -> float:
        return best.score if (best := self.name or self.category) else self.saliency

    @property
    def threshold(self) -> float:
        return self.category.threshold if self.category and not self.name else 0.0

    @property
    def distance(self) -> float | None:
        return self.box3d.distance if self.box3d else None

    def as_object(self) -> Object:
        fields = {"box": self.box, "id": self.id, "mask": self.mask, "bridged": self.bridged}
        fields |= {"label": self.label, "score": self.score, "threshold": self.threshold}
        if kind := self.category:
            fields |= {"category": kind.label, "raw_score": kind.raw_score, "facing": kind.facing}
        if solid := self.box3d:
            fields |= vars(solid) | {"velocity": self.velocity}
            fields["distance_source"] = fields.pop("source")
        return _BLANK.but(**fields)


_BLANK = Object(())


@dataclass(frozen=True)
class RegionArray:
    """The regions of one frame, the most salient first."""

    header: Header
    regions: tuple[Region, ...] = ()
    confined: bool = False
    """Whether a workspace or an exclusion holds, so that a category counts only on a region."""

    @property
    def objects(self) -> tuple[Object, ...]:
        tracks = (Track(-1, x.box, x.mask, x.box3d, x.saliency) for x in self.regions)
        return tuple(track.as_object() for track in tracks)


@dataclass(frozen=True)
class DetectionArray:
    """The detections in one frame."""

    header: Header
    detections: tuple[Detection, ...] = ()

    @property
    def objects(self) -> tuple[Object, ...]:
        tracks = (Track(-1, x.box, x.mask, x.box3d, category=x.category) for x in self.detections)
        return tuple(track.as_object() for track in tracks)


@dataclass(frozen=True)
class TrackArray:
    """The tracks of one frame."""

    header: Header
    tracks: tuple[Track, ...] = ()

    @property
    def objects(self) -> tuple[Object, ...]:
        return tuple(track.as_object() for track in self.tracks)
