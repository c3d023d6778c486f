"""Image features from a pretrained network, in ONNX Runtime."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from tectum.errors import TectumError
from tectum.models.fetching import model_file
from tectum.models.runtime import as_batch, network_graph, open_session, reporting
from tectum.records import Array

SIDE = 224
LAYER_GAINS = (0.91, *[1.65] * 4, *[0.58] * 4)
TAPS = ("last", *(f"{x} wide" for x in ("0.0", "1.0", "1.1", "2.0", "2.1", "2.2", "3.0", "3.1")))
"""The last layer, and the first eight blocks, whose texture tells look-alikes apart."""
WITHOUT = "or do without the network: --set recognizer.cues=colour,sift,surflets,size"


class Network:
    """`model` is a hub name or a folder of MobileNetV3-small weights, or any ONNX file that takes
    RGB images (n, 3, height, width) with ImageNet's normalisation."""

    def __init__(self, model: str, providers: Sequence[str]) -> None:
        try:
            model_file(model)
        except TectumError as error:
            raise TectumError(f"{error}, {WITHOUT}") from None
        with reporting(model):
            self._session = open_session(network_graph(model, TAPS), providers)
            given = self._session.get_inputs()[0]
            self._input = given.name
            self._gains = (1.3,) if model.endswith(".onnx") else LAYER_GAINS
            self._outputs = [x.name for x in self._session.get_outputs()[: len(self._gains)]]
            self.side = given.shape[3] if isinstance(given.shape[3], int) else SIDE
            self.describe(np.zeros((self.side, self.side, 3), np.uint8))

    def describe(self, picture: Array) -> Array:
        """Of a square BGR picture: outputs averaged over their positions, as square roots."""
        outputs = self._session.run(self._outputs, {self._input: as_batch([picture])})
        parts = []
        for (output,), gain in zip(outputs, self._gains, strict=True):
            mean = (
                output.mean(axis=(1, 2)) if output.ndim == 3 else np.atleast_2d(output).mean(axis=0)
            )
            roots = np.sign(mean) * np.sqrt(np.abs(mean))
            parts.append(gain * roots / max(np.linalg.norm(roots), 1e-9))
        return np.concatenate(parts)


@cache
def shared_network(model: str, providers: tuple[str, ...]) -> Network:
    return Network(model, providers)
