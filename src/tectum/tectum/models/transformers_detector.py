"""Any object detector of the transformers library, in PyTorch."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES

from tectum.errors import TectumError
from tectum.models.description import ModelDescription, Normalisation, Predictions, is_quick
from tectum.models.fetching import model_config
from tectum.models.postprocessing import LOWEST_SCORE, predictions_of
from tectum.models.preprocessing import zoom_for
from tectum.records import Array

DEVICES = {"CPUExecutionProvider": "cpu", "CUDAExecutionProvider": "cuda"}


class TransformersDetector:
    """`model` is a hub name or a folder, as `save_pretrained` writes it for model and processor."""

    def __init__(self, model: str, size: int, providers: Sequence[str], threads: int) -> None:
        self._device = _device(providers)
        torch.set_num_threads(threads)
        self._load(model)
        own = {key: value for key, value in dict(self._processor.size).items() if value}
        self._fixed = "shortest_edge" not in own  # every image is stretched or padded to fit
        own_size = min(own.values())
        self._sides = {key: round(x * (size or own_size) / own_size) for key, x in own.items()}
        names, processor = self._network.config.id2label, self._processor
        weights = sum(part.nbytes for part in self._network.parameters())
        self.description = ModelDescription(
            model,
            "detect",
            size or own_size,
            Normalisation(tuple(processor.image_mean), tuple(processor.image_std))
            if processor.do_normalize
            else Normalisation(),
            classes=tuple(str(names[number]).lower() for number in range(len(names))),
            quick=is_quick(weights, math.prod(self._sides.values())),
        )

    def __call__(self, image: Array) -> Predictions:
        rgb, sides = cv2.cvtColor(image, cv2.COLOR_BGR2RGB), self._sides
        if not self._fixed:
            zoom = zoom_for(image, self.description.size)
            sides = sides | {"shortest_edge": max(round(min(image.shape[:2]) * zoom), 1)}
        inputs = self._processor(
            images=rgb, size=sides, input_data_format="channels_last", return_tensors="pt"
        )
        with torch.inference_mode():
            outputs = self._network(**inputs.to(self._device))
        (found,) = self._processor.post_process_object_detection(
            outputs, threshold=LOWEST_SCORE, target_sizes=[image.shape[:2]]
        )
        boxes, classes, scores = (found[x].cpu().numpy() for x in ("boxes", "labels", "scores"))
        return predictions_of(self.description, image, boxes, classes, scores)[0]

    def _load(self, model: str) -> None:
        kind = model_config(model).get("model_type")
        if kind not in MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
            raise TectumError(
                f"{model} is of type '{kind}', which transformers has no object detector for; "
                "choose another model"
            )
        try:
            self._processor = _pretrained(transformers.AutoImageProcessor, model)
            network, loading = _pretrained(
                transformers.AutoModelForObjectDetection,
                model,
                dtype=torch.float32,
                output_loading_info=True,
            )
        except ImportError as error:
            reason = " ".join(str(error).split()).partition(". ")[0]
            raise TectumError(f"{model} needs another package ({reason}); install it") from None
        except OSError as error:
            reason = " ".join(str(error).split())[:150]
            raise TectumError(
                f"cannot get the files of {model} ({reason}); check the network, or give a folder "
                "with the model and its image processor"
            ) from None
        if missing := sorted(loading["missing_keys"]):  # transformers would make them up
            raise TectumError(f"{model} lacks weights, such as {missing[0]}; give a trained one")
        self._network = network.to(self._device).eval()


def _pretrained(kind: Any, model: str, **options: Any) -> Any:
    """From the cache if it is there, so that a robot without a network does not wait for one."""
    source, options = str(Path(model).expanduser()), options | {"trust_remote_code": False}
    try:
        return kind.from_pretrained(source, local_files_only=True, **options)
    except OSError:
        return kind.from_pretrained(source, **options)


def _device(providers: Sequence[str]) -> str:
    device = DEVICES.get(providers[0])
    if device is None or (device == "cuda" and not torch.cuda.is_available()):
        raise TectumError(
            f"a transformers detector cannot use {providers[0]} here; choose CPUExecutionProvider, "
            "or CUDAExecutionProvider with a CUDA build of PyTorch"
        )
    return device
