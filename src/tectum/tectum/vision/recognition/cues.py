"""The cues of a view, each scaled so that different things lie about 1 apart, squared."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from tectum.records import Array, View
from tectum.vision.recognition import descriptors
from tectum.vision.recognition.embedding import shared_network
from tectum.vision.recognition.views import on_plain_ground

CueName = Literal["network", "colour", "sift", "surflets", "size"]
Description = dict[str, Array]
"""A cue that a view cannot give, such as a photo's size, is left out."""


class Cue(NamedTuple):
    usual_gap: float
    """Squared distance between the raw descriptors of two different household things."""
    trust: float
    """Its weight before the taught views have shown how reliable it is."""


CUES = {
    "network": Cue(1.0, 1.0),
    "colour": Cue(0.9, 0.07),
    "sift": Cue(0.22, 0.15),
    "surflets": Cue(0.52, 0.3),
    "size": Cue(0.38, 0.2),
}


class Describer:
    """The network is loaded when the first view needs it."""

    def __init__(
        self, cues: Sequence[str], model: str = "", providers: tuple[str, ...] = ()
    ) -> None:
        self._cues, self._model, self._providers = cues, model, providers

    def load(self) -> None:
        if "network" in self._cues:
            shared_network(self._model, self._providers)

    def __call__(self, view: View) -> Description:
        methods: dict[str, Callable[[View], Array | None]] = {
            "network": self._network,
            "colour": descriptors.colour_histogram,
            "sift": descriptors.sift_words,
            "surflets": descriptors.surflet_pairs,
            "size": descriptors.metric_size,
        }
        raw = {cue: methods[cue](view) for cue in self._cues}
        scaled = {cue: x / CUES[cue].usual_gap ** 0.5 for cue, x in raw.items() if x is not None}
        return {cue: x.astype(np.float32) for cue, x in scaled.items()}

    def _network(self, view: View) -> Array | None:
        if not view.picture.any():
            return None
        network = shared_network(self._model, self._providers)
        return network.describe(on_plain_ground(view, network.side))


def gap(one: Description, other: Description) -> float:
    """The fused squared distance over the cues that both have."""
    shared = [
        (CUES[cue].trust, ((one[cue] - other[cue]) ** 2).sum()) for cue in one.keys() & other.keys()
    ]
    return (
        float(sum(w * d for w, d in sorted(shared)) / sum(w for w, _ in sorted(shared)))
        if shared
        else np.inf
    )
