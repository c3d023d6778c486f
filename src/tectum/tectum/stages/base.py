"""What a stage is. Its options, node, parameters and topics all follow from what it declares."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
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
    DetectionArray,
    Forecast,
    Frame,
    Header,
    NeuralMap,
    ObjectArray,
    Priors,
    Ranging,
    Readings,
    RegionArray,
    Signal,
    TrackArray,
    View,
)

R = TypeVar("R")
State = Mapping[str, Array]
Side = Annotated[int, Field(ge=1, le=100)]
NAME_PATTERN = r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$"
"""Legal as part of a ROS node, topic or parameter name."""


@dataclass(frozen=True)
class Topic(Generic[R]):
    """A named stream of records, one for each frame."""

    name: str
    record: type[R]
    feedback: bool = False

    def previous(self) -> "Topic[R]":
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
REGIONS = Topic("regions", RegionArray)
DETECTIONS = Topic("detected", DetectionArray)
CATEGORIZED = Topic("categorized", DetectionArray)
TRACKS = Topic("tracks", TrackArray)
FORECAST = Topic("forecast", Forecast)
PRIORS = Topic("priors", Priors)
RECOGNIZED = Topic("recognized", TrackArray)
OBJECTS = Topic("objects", ObjectArray)


def map_topic(name: str) -> Topic[NeuralMap]:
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


@dataclass(frozen=True)
class Job(Generic[R]):
    """Background work. Its result belongs to the frame with this header, however late it comes."""

    header: Header
    future: Future[R] = field(default_factory=Future)


class Jobs(Protocol):
    """How a stage does work that must not hold up a frame."""

    live: bool
    """Whether frames come from a camera, and not from a recording that can wait."""

    def may_start(self, name: str) -> bool:
        """Ask on each frame that could be a key frame, until it is this stage's turn."""

    def submit(
        self, name: str, work: Callable[[], R], header: Header, other_cpu: Callable[[], float] = ...
    ) -> Job[R]:
        """Run `work` in a thread. `other_cpu` reads the seconds of a process that it calls on."""

    def is_due(self, job: Job[Any], now: Header) -> bool:
        """Whether its result is there, and is to be applied in this frame."""

    def load(self, name: str, version: object, work: Callable[[], R]) -> R | None:
        """Run `work` at once whenever `version` is another object. Ask on each frame: the result
        is given once, offline in the same call."""


S = TypeVar("S", bound=Settings)


class Stage(ABC, Generic[S]):
    """One step of the pipeline. A subclass in a file of `tectum.stages` is found by itself, and
    one in another package by its entry point."""

    kind: ClassVar[str]
    standard: ClassVar[bool] = True
    """Whether every camera pipeline has one, named after its kind."""
    works_ahead: ClassVar[bool] = False
    """Whether an offline run may give it frames before the earlier ones are finished. It then
    reads only from other such stages."""
    settings_type: ClassVar[type[Settings]]
    reads: tuple[Topic[Any], ...]
    writes: tuple[Topic[Any], ...]
    links: tuple[str, ...] = ()
    """The TF frames that it wants in `Frame.links`."""
    signals: tuple[Signal, ...] = ()
    """What it wants in `READINGS`."""

    def __init_subclass__(cls) -> None:
        (cls.settings_type,) = get_args(cls.__orig_bases__[0])  # type: ignore[attr-defined]

    def __init__(self, name: str, settings: S, store: Store, jobs: Jobs) -> None:
        self.name, self.settings, self.store, self.jobs = name, settings, store, jobs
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
        """Take one record for each of `reads`, and give one for each of `writes`. A subclass
        names and types them; a pipeline checks those types against the topics."""

    def learnt(self) -> Mapping[str, State]:
        """What to save, by the keys under which `store.recall` will be asked for it."""
        return {}
