"""Names for the objects that were taught."""

from pydantic import Field

from tectum.models.fetching import DEFAULT_MODEL
from tectum.records import UNKNOWN, Array, Depth, Frame, Object, ObjectArray, StrangerArray
from tectum.stages.base import DEPTH, FRAME, RECOGNIZED, TRACKS, Settings, Stage, Topic, fixed
from tectum.vision.recognition.cues import CueName, Describer
from tectum.vision.recognition.gallery import Learner
from tectum.vision.recognition.recognizer import Recognizer, TrackEvidence, verdict
from tectum.vision.recognition.strangers import Strangers
from tectum.vision.recognition.views import view_of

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
    """Tracks that are described again in one frame. A new track is always described."""

    def recognizer(self) -> Recognizer:
        return Recognizer(Describer(self.cues, self.model, self.providers), self.learner)


class RecognizerStage(Stage[RecognizerSettings]):
    """A taught name or `unknown` for each object that no detector named, from fused 2D and 3D
    cues."""

    kind = "recognizer"
    reads = (FRAME, DEPTH, TRACKS)  # teaching, in this stage's node, needs the depth
    writes = (RECOGNIZED, STRANGERS)

    def setup(self) -> None:
        self.recognizer, self.strangers = self.settings.recognizer(), Strangers()
        self._tracks: dict[int, TrackEvidence] = {}
        self._frame = 0

    def prepare(self) -> None:
        if not self.recognizer.catch_up(self.store.taught(), self.store.view):
            return
        # Old evidence was about other objects. Tracks are looked at afresh.
        for track in self._tracks.values():
            track.looks.clear()
        self.strangers.dismiss(lambda view: self.recognizer.recognize(view)[0] != UNKNOWN)

    def process(
        self, frame: Frame, _: Depth, tracks: ObjectArray
    ) -> tuple[ObjectArray, StrangerArray]:
        self.prepare()
        if frame.image is None:
            return tracks, StrangerArray(tracks.header)
        self._frame += 1
        self._tracks = {
            n: x for n, x in self._tracks.items() if self._frame - x.seen_at < FORGET_AFTER
        }
        nameless = {x.id: x for x in tracks.objects if x.label == UNKNOWN}
        for number in nameless:
            track = self._tracks.setdefault(number, TrackEvidence())
            track.seen_at, track.sightings = self._frame, track.sightings + 1
        if self.recognizer.gallery.names:
            self._look(frame.image, nameless)
        named = tuple(self._named(x) if x.id in nameless else x for x in tracks.objects)
        for found in (x for x in named if x.label == UNKNOWN):
            if self._tracks[found.id].sightings == (CONFIRMED if frame.follows else 1):
                self.strangers.meet(view_of(frame.image, found))
        return ObjectArray(tracks.header, named), StrangerArray(
            tracks.header, self.strangers.returning
        )

    def _look(self, image: Array, objects: dict[int, Object]) -> None:
        new = [n for n in objects if not self._tracks[n].looks]
        due = [n for n in objects if n not in new and self._tracks[n].due(self._frame)]
        due.sort(key=lambda n: self._tracks[n].looked_at)
        for number in new + due[: self.settings.second_looks]:
            track = self._tracks[number]
            description = self.recognizer.describe(view_of(image, objects[number]))
            track.looks.append(self.recognizer.gallery.identify(description))
            track.looked_at = self._frame

    def _named(self, found: Object) -> Object:
        label, probability = verdict(self._tracks[found.id].looks)
        return found if label == UNKNOWN else found.but(label=label, score=probability)
