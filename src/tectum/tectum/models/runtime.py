"""Opening networks in ONNX Runtime."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np

from tectum.errors import TectumError, suggest
from tectum.models.description import IMAGENET
from tectum.models.fetching import model_file
from tectum.records import Array

CPU = ("CPUExecutionProvider",)
MEAN, DEVIATION = np.array(IMAGENET, "f4")


def as_batch(images: Sequence[Array], mean: Array = MEAN, deviation: Array = DEVIATION) -> Array:
    """BGR images of one size as normalised RGB (n, 3, height, width)."""
    batch = np.empty((len(images), 3, *images[0].shape[:2]), np.float32)
    for planes, image in zip(batch, images, strict=True):
        for k, levels in enumerate(cv2.split(image)[::-1]):
            np.multiply(levels, 1 / (255 * deviation[k]), planes[k], dtype=np.float32)
            planes[k] -= mean[k] / deviation[k]
    return batch


def open_session(graph: bytes | str, providers: Sequence[str], threads: int = 1) -> Any:
    import onnxruntime

    available = onnxruntime.get_available_providers()
    for provider in set(providers) - set(available):
        raise TectumError(f"ONNX Runtime has no '{provider}' here; {suggest(provider, available)}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(threads, cv2.getNumThreads())  # one limit for both
    options.log_severity_level = 4
    # An idle thread would spin on the core that OpenCV needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(graph, options, providers=providers)
    # The session keeps a copy of the weights, only to change provider after a failure.
    session.disable_fallback()
    session._model_bytes = None
    return session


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

    from tectum.models.mobilenet import build_graph

    return build_graph(load_file(file), taps)
