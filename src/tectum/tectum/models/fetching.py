"""Finding a pretrained model's files."""

import os
from pathlib import Path

from tectum.errors import TectumError

DEFAULT_MODEL = "timm/mobilenetv3_small_100.lamb_in1k"
WEIGHTS_FILE = "model.safetensors"
REVISIONS = {
    DEFAULT_MODEL: "76b303ec28c466e9df37f4745dfb7aef20ab87ae",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
}
"""The commits that thresholds were calibrated with. Any other model is taken at its newest."""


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
