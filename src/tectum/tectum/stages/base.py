"""What a stage is. Its options, node, parameters and topics all follow from what it declares."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Generic, Protocol, TypeVar, get_args

from pydantic import Field, PositiveFloat

from tectum._util.problems import Problems
from tectum._util.settings import Settings as Settings
from tectum._util.settings import fixed as fixed
from tectum.errors import TectumError
from tectum.records import (
    Array,
    Capture,
    Depth,
    Forecast,
    Frame,
    NeuralMap,
    ObjectArray,
    Priors,
    Ranging,
    Readings,
    Signal,
    View,
)

State = Mapping[str, Array]
Side = Annotated[int, Field(ge=1, le=100)]
NAME_PATTERN = r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$"
"""Legal as part of a ROS node, topic or parameter name."""


@dataclass(frozen=True)
class Topic:
    """A named stream of records, one for each frame."""

    name: str
    record: type
    feedback: bool = False

    def previous(self) -> "Topic":
        """As an input: the last frame's record, or None at first."""
        return replace(self, feedback=True)


CAPTURE = Topic("capture", Capture)
SAMPLED = Topic("sampled", Readings)
"""With CAPTURE, the two ways into a pipeline."""
READINGS = Topic("readings", Readings)
FRAME = Topic("frame", Frame)
RANGING = Topic("ranging", Ranging)
GIVEN_BOXES = Topic("given_boxes", ObjectArray)
DEPTH = Topic("depth", Depth)
REGIONS = Topic("regions", ObjectArray)
DETECTIONS = Topic("detected", ObjectArray)
TRACKS = Topic("tracks", ObjectArray)
FORECAST = Topic("forecast", Forecast)
PRIORS = Topic("priors", Priors)
RECOGNIZED = Topic("recognized", ObjectArray)
OBJECTS = Topic("objects", ObjectArray)


def map_topic(name: str) -> Topic:
    """`size` is an encoder's `maps/size`; any other stage's map is named in full."""
    return Topic(name if "/" in name else f"maps/{name}", NeuralMap)


def same_things(stage: str, maps: Sequence[NeuralMap]) -> None:
    if any(other.ids != maps[0].ids for other in maps):
        raise TectumError(f"the maps of '{stage}' describe different things; check its inputs")


class Volume(Settings):
    """A box along the axes of a TF frame, or of the camera's."""

    frame: str = ""
    centre: tuple[float, float, float] = (0, 0, 0)
    size: tuple[PositiveFloat, PositiveFloat, PositiveFloat]


class Store(Protocol):
    """What a stage may read of the memory."""

    def recall(self, stage: str, key: str) -> State | None: ...

    def taught(self) -> Mapping[str, str]:
        """The label of every taught view, by id: the same object for as long as none changes."""

    def view(self, view_id: str) -> View | None: ...

    def signs(self) -> Mapping[str, str]:
        """As `taught`, of the examples of hand signs."""

    def sign(self, sign_id: str) -> State | None: ...

    def detectors(self) -> Mapping[str, int]:
        """The version in use of each trained detector, by label."""

    def detector(self, version: int) -> State | None: ...


S = TypeVar("S", bound=Settings)


class Stage(ABC, Generic[S]):
    """One step of the pipeline. A subclass in a file of `tectum.stages` is found by itself."""

    kind: ClassVar[str]
    standard: ClassVar[bool] = True
    """Whether every camera pipeline has one, named after its kind."""
    works_ahead: ClassVar[bool] = False
    """Whether an offline run may give it frames before the earlier ones are finished. It then
    reads only from other such stages."""
    settings_type: ClassVar[type[Settings]]
    reads: tuple[Topic, ...]
    writes: tuple[Topic, ...]
    links: tuple[str, ...] = ()
    """The TF frames that it wants in `Frame.links`."""
    signals: tuple[Signal, ...] = ()
    """What it wants in `READINGS`."""

    def __init_subclass__(cls) -> None:
        (cls.settings_type,) = get_args(cls.__orig_bases__[0])  # type: ignore[attr-defined]

    def __init__(self, name: str, settings: S, store: Store) -> None:
        self.name, self.settings, self.store = name, settings, store
        self.problems = Problems()
        """What is wrong with its input. A node shows this in its diagnostics."""
        self.setup()

    def setup(self) -> None:
        """Create working state, and declare topics that depend on the settings."""

    def prepare(self) -> None:
        """Do slow work, such as loading a model, before the first frame has to wait for it."""

    def begin(self, *records: Any, **_: Any) -> tuple[Any, ...]:
        """Do work that needs no earlier frame, and give the arguments of `process`. With
        `works_ahead`, this runs for two frames at once."""
        return records

    @abstractmethod
    def process(self, *records: Any, **_: Any) -> tuple[Any, ...]:
        """Take one record for each of `reads`, and give one for each of `writes`."""

    def learnt(self) -> Mapping[str, State]:
        """What to save, by the keys under which `store.recall` will be asked for it."""
        return {}
