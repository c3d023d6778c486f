"""Image features from a pretrained network, in ONNX Runtime."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError, suggest
from tectum.records import Array

DEFAULT_MODEL = "timm/mobilenetv3_small_100.lamb_in1k"
WEIGHTS_FILE = "model.safetensors"
SIDE = 224
LAYER_GAINS = (0.91, *[1.65] * 4, *[0.58] * 4)
TAPS = ("last", *(f"{x} wide" for x in ("0.0", "1.0", "1.1", "2.0", "2.1", "2.2", "3.0", "3.1")))
"""The last layer, and the first eight blocks, whose texture tells look-alikes apart."""
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406], "f4"), np.array([0.229, 0.224, 0.225], "f4")
WITHOUT = "or do without the network: --set recognizer.cues=colour,sift,surflets,size"


def model_file(model: str, name: str = WEIGHTS_FILE) -> Path:
    """From a folder; or from the Hugging Face cache, or else from the hub into it."""
    path = Path(model).expanduser()
    if path.exists() or path.suffix == ".onnx" or model.startswith((os.sep, ".", "~")):
        if not (file := path / name if path.is_dir() else path).is_file():
            raise TectumError(f"{file} does not exist; run 'tectum models fetch --out DIR'")
        return file
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name))
    except Exception as error:  # the hub's client has many kinds of failure, and one remedy
        raise TectumError(
            f"cannot get the weights '{model}' ({type(error).__name__}); run 'tectum models fetch' "
            f"where there is a network, or give their folder as the model"
        ) from None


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
        image = (picture[..., ::-1] * np.float32(1 / 255) - MEAN) / DEVIATION
        outputs = self._session.run(
            self._outputs, {self._input: image.transpose(2, 0, 1)[None].copy()}
        )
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


def open_session(graph: bytes | str, providers: Sequence[str]) -> Any:
    import onnxruntime

    available = onnxruntime.get_available_providers()
    for provider in set(providers) - set(available):
        raise TectumError(f"ONNX Runtime has no '{provider}' here; {suggest(provider, available)}")
    options = onnxruntime.SessionOptions()
    # A second thread would spin on the core that OpenCV needs.
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(graph, options, providers=providers)


@contextmanager
def reporting(model: str) -> Iterator[None]:
    try:
        yield
    except TectumError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no base class
        reason = str(error).partition("\n")[0][:150]
        raise TectumError(f"{model} is no usable image network ({reason}); replace it") from None


def network_graph(model: str, taps: Sequence[str]) -> bytes | str:
    if (file := model_file(model)).suffix == ".onnx":
        return str(file)
    from safetensors.numpy import load_file

    from tectum.vision.mobilenet import build_graph

    return build_graph(load_file(file), taps)
