"""Finding a pretrained model's files."""

import json
import os
from pathlib import Path
from typing import Any

from tectum.errors import TectumError
from tectum.models.description import REVISIONS

WEIGHTS_FILE = "model.safetensors"
CONFIG_FILE = "config.json"
DETECTOR_FOLDER = "detr"
"""Inside the folder that `tectum models fetch --out` writes."""


def model_file(model: str, name: str = WEIGHTS_FILE) -> Path:
    """From a folder; or from the Hugging Face cache, or else from the hub into it."""
    path = Path(model).expanduser()
    if _is_local(model):
        if not (file := path / name if path.is_dir() else path).is_file():
            remedy = "check the path"
            if path.suffix != ".onnx":
                remedy += ", or run 'tectum models fetch --out DIR'"
            raise TectumError(f"{file} does not exist; {remedy}")
        return file
    import huggingface_hub as hub
    from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT

    try:
        revision = REVISIONS.get(model)
        if isinstance(cached := hub.try_to_load_from_cache(model, name, revision=revision), str):
            return Path(cached)
        # One question first, since the download would go on asking a silent hub for minutes.
        address = hub.hf_hub_url(model, name, revision=revision)
        hub.get_hf_file_metadata(address, timeout=HF_HUB_ETAG_TIMEOUT)
        return Path(hub.hf_hub_download(model, name, revision=revision))
    except Exception as error:  # the hub's client has many kinds of failure
        remedy = "check the name and the network"
        if model in REVISIONS:
            remedy = "run 'tectum models fetch' where there is a network"
        raise TectumError(
            f"cannot get the weights '{model}' ({type(error).__name__}); {remedy}, "
            "or give their folder as the model"
        ) from None


def needs_download(model: str) -> bool:
    if _is_local(model):
        return False
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(model, WEIGHTS_FILE, revision=REVISIONS.get(model))
    return cached is None and not hub.constants.HF_HUB_OFFLINE


def _is_local(model: str) -> bool:
    path = Path(model).expanduser()
    return path.exists() or path.suffix == ".onnx" or model.startswith((os.sep, ".", "~"))


def detector_folder(model: str) -> str:
    """The folder of `tectum models fetch --out` stands for the detector inside it."""
    path = Path(model).expanduser()
    inside = (path / DETECTOR_FOLDER).is_dir() and not (path / CONFIG_FILE).exists()
    return str(path / DETECTOR_FOLDER) if inside else model


def model_config(model: str) -> dict[str, Any]:
    return json.loads(model_file(model, CONFIG_FILE).read_bytes())
