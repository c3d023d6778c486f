"""DETR with a ResNet (Carion and others), run in PyTorch from its published weights."""

import json
import math

import cv2
import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from tectum.errors import TectumError
from tectum.models.fetching import WEIGHTS_FILE, model_file
from tectum.models.runtime import as_batch
from tectum.records import Array

SHORT_SIDE, LONG_SIDE = 800, 1333
RESNET = "model.backbone.conv_encoder.model"


class Detr:
    """`model` is a hub name or a folder, with config.json and model.safetensors."""

    def __init__(self, model: str) -> None:
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        weights, settings = (model_file(model, name) for name in (WEIGHTS_FILE, "config.json"))
        try:
            config = json.loads(settings.read_bytes())
            self._weights = load_file(weights, self._device)
            if config["dilation"] or f"{RESNET}.layer1.0.conv3.weight" not in self._weights:
                raise ValueError("another backbone")
            self.classes = {str(name): int(n) for n, name in config["id2label"].items()}
            self._heads = config["encoder_attention_heads"]
            self._depths = config["encoder_layers"], config["decoder_layers"]
        except (KeyError, ValueError, TypeError, SafetensorError):
            raise TectumError(
                f"{model} is no DETR on ResNet-50 or -101; give one of those"
            ) from None

    @torch.inference_mode()
    def __call__(self, image: Array) -> tuple[Array, Array]:
        """For each of its queries, a box and the probability of each class."""
        height, width = image.shape[:2]
        zoom = min(SHORT_SIDE / min(height, width), LONG_SIDE / max(height, width))
        batch = torch.from_numpy(as_batch([cv2.resize(image, None, fx=zoom, fy=zoom)]))
        pixels = batch.to(self._device, memory_format=torch.channels_last)
        found = self._transformer(self._resnet(pixels))
        probabilities = self._linear(found, "class_labels_classifier").softmax(-1)
        for layer in range(3):
            found = self._linear(found.relu() if layer else found, f"bbox_predictor.layers.{layer}")
        middle, size = np.split(found.sigmoid().cpu().numpy() * ((width, height) * 2), 2, axis=1)
        return np.hstack([middle - size / 2, middle + size / 2]), probabilities.cpu().numpy()

    def _resnet(self, x: Tensor) -> Tensor:
        x = functional.max_pool2d(self._conv(x, "conv1", "bn1", 2).relu_(), 3, 2, 1)
        for stage, block in np.ndindex(4, 36):
            name, stride = f"layer{stage + 1}.{block}", 2 if stage and not block else 1
            if f"{RESNET}.{name}.conv1.weight" in self._weights:
                y = self._conv(x, f"{name}.conv1", f"{name}.bn1").relu_()
                y = self._conv(y, f"{name}.conv2", f"{name}.bn2", stride).relu_()
                if not block:
                    x = self._conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
                x = self._conv(y, f"{name}.conv3", f"{name}.bn3").add_(x).relu_()
        return functional.conv2d(x, *self._pair("model.input_projection"))

    def _transformer(self, features: Tensor) -> Tensor:
        memory = features[0].flatten(1).T
        places = _position_code(*features.shape[1:]).to(self._device)
        for layer in range(self._depths[0]):
            name = f"model.encoder.layers.{layer}"
            memory = self._attend(f"{name}.self_attn", memory, places, memory, places)
            memory = self._feed(name, memory)
        queries = self._weights["model.query_position_embeddings.weight"]
        found = torch.zeros_like(queries)
        for layer in range(self._depths[1]):
            name = f"model.decoder.layers.{layer}"
            found = self._attend(f"{name}.self_attn", found, queries, found, queries)
            found = self._attend(f"{name}.encoder_attn", found, queries, memory, places)
            found = self._feed(name, found)
        return self._norm(found, "model.decoder.layernorm")

    def _attend(
        self, name: str, x: Tensor, code: Tensor, other: Tensor, other_code: Tensor
    ) -> Tensor:
        given = {"q": x + code, "k": other + other_code, "v": other}
        heads = [
            self._linear(y, f"{name}.{role}_proj")
            .view(len(y), self._heads, -1)
            .transpose(0, 1)[None]
            for role, y in given.items()
        ]
        mixed = functional.scaled_dot_product_attention(heads[0], heads[1], heads[2])[0]
        mixed = self._linear(mixed.transpose(0, 1).flatten(1), f"{name}.out_proj")
        return self._norm(x + mixed, f"{name}_layer_norm")

    def _feed(self, name: str, x: Tensor) -> Tensor:
        change = self._linear(self._linear(x, f"{name}.fc1").relu_(), f"{name}.fc2")
        return self._norm(x + change, f"{name}.final_layer_norm")

    def _conv(self, x: Tensor, name: str, norm: str, stride: int = 1) -> Tensor:
        kernel = self._weights[f"{RESNET}.{name}.weight"]
        mean, variance = (self._weights[f"{RESNET}.{norm}.running_{y}"] for y in ("mean", "var"))
        x = functional.conv2d(x, kernel, None, stride, kernel.shape[2] // 2)
        return functional.batch_norm(x, mean, variance, *self._pair(f"{RESNET}.{norm}"))

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, *self._pair(name))

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], *self._pair(name))

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def _position_code(channels: int, rows: int, columns: int) -> Tensor:
    """Sines and cosines of each cell's row, then of its column."""
    periods = 10_000 ** (torch.arange(channels // 4) * 4 / channels)
    y, x = (torch.arange(1, n + 1) / n * 2 * math.pi for n in (rows, columns))
    angles = torch.cartesian_prod(y, x)[..., None] / periods
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
