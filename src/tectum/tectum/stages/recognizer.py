"""Names for the objects that were taught."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from pydantic import Field

from tectum._util.ids import lasting_ids
from tectum.errors import TectumError
from tectum.models.description import DEFAULT_MODEL
from tectum.records import UNKNOWN, Array, Depth, Frame, StrangerArray, Track, TrackArray
from tectum.stages.base import DEPTH, FRAME, RECOGNIZED, TRACKS, Settings, Stage, Topic, fixed
from tectum.vision.recognition.cues import CueName, Describer
from tectum.vision.recognition.evidence import TrackEvidence
from tectum.vision.recognition.gallery import Learner
from tectum.vision.recognition.recognizer import Recognizer
from tectum.vision.recognition.strangers import Strangers
from tectum.vision.recognition.views import full_view_of, view_of
from tectum.vision.tracking.signature import signature

STRANGERS = Topic("strangers", StrangerArray)
FORGET_AFTER = 300
"""Frames."""
CONFIRMED = 5
"""Sightings after which an unknown track is no flicker."""


class RecognizerSettings(Settings):
    cues: tuple[CueName, ...] = fixed(("network", "colour", "surflets", "size"), min_length=1)
    """Any of network, colour, sift, surflets and size. Only the network needs weights."""
    learner: Learner = fixed("propre")
    """`mlp` is the paper's perceptron, which is trained anew after each teaching."""
    model: str = fixed(DEFAULT_MODEL)
    """A hub name or a folder of MobileNetV3-small weights, or your own ONNX file."""
    providers: tuple[str, ...] = fixed(("CPUExecutionProvider",), min_length=1)
    """ONNX Runtime's execution providers, in order of preference."""
    second_looks: int = Field(1, ge=0, le=100)
    """Unchanged tracks that are described again in one frame. A new or changed one always is."""

    def recognizer(self) -> Recognizer:
        return Recognizer(Describer(self.cues, self.model, self.providers), self.learner)


class Recognized(NamedTuple):
    tracks: TrackArray
    strangers: StrangerArray


class RecognizerStage(Stage[RecognizerSettings]):
    """A taught name for each track that is like a taught object, from fused 2D and 3D cues."""

    kind = "recognizer"
    reads = (FRAME, DEPTH, TRACKS)
    writes = (RECOGNIZED, STRANGERS)

    def setup(self) -> None:
        self.recognizer = self.settings.recognizer()
        self.strangers = Strangers(lasting_ids("strangers") if self.jobs.live else count(1))
        self._evidence: dict[int, TrackEvidence] = {}
        self._frame = 0

    def prepare(self) -> None:
        if self.jobs.load(self.name, self.store.taught(), self._catch_up):
            for evidence in self._evidence.values():  # it was about other objects
                evidence.forget()

    def process(self, frame: Frame, depth: Depth, given: TrackArray) -> Recognized:
        self.prepare()
        if frame.image is None:
            return Recognized(given, StrangerArray(given.header))
        self._frame += 1
        kept = self._evidence.items() if frame.follows else ()
        self._evidence = {n: x for n, x in kept if self._frame - x.seen_at < FORGET_AFTER}
        seen = [x for x in given.tracks if not x.bridged and x.score >= x.threshold]
        for track in seen:
            self._evidence.setdefault(track.id, TrackEvidence())
        if self.recognizer.gallery.names:
            self._look(frame.image, seen)
        for track in seen:
            evidence = self._evidence[track.id]
            evidence.seen_at, evidence.sightings = self._frame, evidence.sightings + 1
            is_confirmed = evidence.sightings == (CONFIRMED if frame.follows else 1)
            if is_confirmed and not (evidence.match or track.category):
                self.strangers.meet(full_view_of(frame, depth, track.as_object()))
        named = TrackArray(given.header, tuple(map(self._named, given.tracks)))
        return Recognized(named, StrangerArray(given.header, self.strangers.returning))

    def _catch_up(self) -> bool:
        taught = self.store.taught()
        try:
            if taught:
                self.recognizer.describe.load()
        except TectumError as error:
            self.problems.report("model", f"taught objects are not recognised: {error}")
            return False
        self.problems.report("model", None)
        if changed := self.recognizer.catch_up(taught, self.store.view):
            self.strangers.dismiss(lambda view: self.recognizer.recognize(view)[0] != UNKNOWN)
        return changed

    def _look(self, image: Array, tracks: Sequence[Track]) -> None:
        signatures = {x.id: signature(image, x) for x in tracks}
        stale, due = [], []
        for track in tracks:
            if self._evidence[track.id].is_stale(self._frame, signatures[track.id]):
                stale.append(track)
            elif self._evidence[track.id].is_due(self._frame):
                due.append(track)
        due.sort(key=lambda track: self._evidence[track.id].looked_at)
        for track in stale + due[: self.settings.second_looks]:
            description = self.recognizer.describe(view_of(image, track.as_object()))
            look = self.recognizer.gallery.identify(description)
            self._evidence[track.id].add(look, self._frame, signatures[track.id])

    def _named(self, track: Track) -> Track:
        evidence = self._evidence.get(track.id)
        return track.but(name=evidence.match) if evidence and evidence.match else track
