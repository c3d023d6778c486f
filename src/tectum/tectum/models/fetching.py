"""Finding a pretrained model's files."""

import json
import os
from pathlib import Path
from typing import Any

from tectum.errors import TectumError
from tectum.models.description import DEFAULT_MODEL as DEFAULT_MODEL
from tectum.models.description import REVISIONS

WEIGHTS_FILE = "model.safetensors"
CONFIG_FILE = "config.json"
DETECTOR_FOLDER = "detr"
"""Inside the folder that `tectum models fetch --out` writes."""


def model_file(model: str, name: str = WEIGHTS_FILE) -> Path:
    """From a folder; or from the Hugging Face cache, or else from the hub into it."""
    path = Path(model).expanduser()
    if path.exists() or path.suffix == ".onnx" or model.startswith((os.sep, ".", "~")):
        if not (file := path / name if path.is_dir() else path).is_file():
            raise TectumError(f"{file} does not exist; run 'tectum models fetch --out DIR'")
        return file
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        revision = REVISIONS.get(model)
        if isinstance(cached := try_to_load_from_cache(model, name, revision=revision), str):
            return Path(cached)
        return Path(hf_hub_download(model, name, revision=revision))
    except Exception as error:  # the hub's client has many kinds of failure, and one remedy
        raise TectumError(
            f"cannot get the weights '{model}' ({type(error).__name__}); run 'tectum models fetch' "
            f"where there is a network, or give their folder as the model"
        ) from None


def model_config(model: str) -> dict[str, Any]:
    return json.loads(model_file(model, CONFIG_FILE).read_bytes())
