"""The types of fields, and the header."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias, TypeVar

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Picture: TypeAlias = Annotated[Array, "picture"]
Tensor: TypeAlias = Annotated[Array, "tensor"]
Transform: TypeAlias = Annotated[Array, "transform"]
Box: TypeAlias = Annotated[tuple[float, ...], "box"]
Point: TypeAlias = Annotated[tuple[float, ...], "point"]
Vector: TypeAlias = Annotated[tuple[float, ...], "vector"]
Quaternion: TypeAlias = Annotated[tuple[float, ...], "quaternion"]
Covariance: TypeAlias = Annotated[tuple[float, ...], "covariance"]

UNKNOWN = "unknown"
STILL_FRAME = "odom"
"""The frame of a recording's own poses."""
SIDES = ("back", "left", "front", "right")
"""Of `Object.facing`, a quarter turn anticlockwise apart."""
NANOSECONDS = 1_000_000_000
FILLED = 1
"""The confidence of a depth that was filled in from its neighbours."""


Record = TypeVar("Record")


class Replaceable:
    """For records of which every frame makes many changed copies."""

    def but(self: Record, **changes: object) -> Record:
        """What `dataclasses.replace` gives, five times as fast."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, **changes)
        return twin


def package_of(record: type) -> str:
    """`tectum`, or the package of another's stage."""
    return record.__module__.partition(".")[0]


@dataclass(frozen=True)
class Header:
    """When a record's image was taken, and the frame that its coordinates use."""

    stamp_ns: int
    frame_id: str

    @property
    def seconds(self) -> float:
        return self.stamp_ns / NANOSECONDS
