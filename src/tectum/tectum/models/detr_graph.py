"""DETR (Carion and others, 2020) as an ONNX graph, assembled from its published weights."""

from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np

from tectum.models.onnx_graph import Graph, fold_batch_norm
from tectum.records import Array

RESNET = "model.backbone.conv_encoder.model"
STRIDE = 32


def build_graph(weights: Mapping[str, Array], config: Mapping[str, Any]) -> bytes:
    """From one normalised RGB `image` and its `positions` to each query's box and probabilities.

    A box is centre and size, as shares of the image. The last probability is that of no object.
    """
    graph = _Detr(weights, config)
    positions = graph.tokens("positions")
    memory = graph.encoder(graph.tokens(graph.resnet("image")), positions)
    found = graph.decoder(memory, positions)
    probabilities = graph.node("Softmax", graph.linear(found, "class_labels_classifier"))
    for layer, activation in enumerate(("Relu", "Relu", "Sigmoid")):
        found = graph.node(activation, graph.linear(found, f"bbox_predictor.layers.{layer}"))
    return graph.finished({"image": 3, "positions": config["d_model"]}, [found, probabilities])


def position_encoding(channels: int, height: int, width: int) -> Array:
    """For an image of this size: sines and cosines of each cell's row, then of its column."""
    rows, columns = -(-height // STRIDE), -(-width // STRIDE)
    periods = 10_000 ** (np.arange(channels // 4) * 4 / channels)
    turns = (np.indices((rows, columns)) + 1) / np.reshape((rows, columns), (2, 1, 1))
    angles = 2 * np.pi * turns[:, None] / periods[:, None, None]
    waves = np.stack([np.sin(angles), np.cos(angles)], axis=2)
    return waves.reshape(1, channels, rows, columns).astype(np.float32)


class _Detr(Graph):
    def __init__(self, weights: Mapping[str, Array], config: Mapping[str, Any]) -> None:
        super().__init__()
        self.weights, self.config = weights, config

    def resnet(self, image: str) -> str:
        x = self.node("Relu", self.layer(image, "conv1", "bn1", stride=2))
        x = self.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage in range(1, 5):
            names = (f"layer{stage}.{block}" for block in count())
            blocks = takewhile(lambda name: f"{RESNET}.{name}.conv1.weight" in self.weights, names)
            for block, name in enumerate(blocks):
                x = self.bottleneck(x, name, stride=2 if stage > 1 and block == 0 else 1)
        return self.conv(x, *self.weight_and_bias("model.input_projection"))

    def bottleneck(self, x: str, name: str, stride: int) -> str:
        y = self.node("Relu", self.layer(x, f"{name}.conv1", f"{name}.bn1"))
        y = self.node("Relu", self.layer(y, f"{name}.conv2", f"{name}.bn2", stride))
        if name.endswith(".0"):
            x = self.layer(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.node("Relu", self.node("Add", self.layer(y, f"{name}.conv3", f"{name}.bn3"), x))

    def layer(self, x: str, name: str, norm: str, stride: int = 1) -> str:
        kernel = self.weights[f"{RESNET}.{name}.weight"]
        return self.conv(x, *fold_batch_norm(kernel, self.weights, f"{RESNET}.{norm}"), stride)

    def encoder(self, x: str, positions: str) -> str:
        heads = self.config["encoder_attention_heads"]
        for layer in range(self.config["encoder_layers"]):
            name, placed = f"model.encoder.layers.{layer}", self.node("Add", x, positions)
            x = self.attention(f"{name}.self_attn", heads, x, query=placed, key=placed, value=x)
            x = self.feed_forward(name, x)
        return x

    def decoder(self, memory: str, positions: str) -> str:
        heads = self.config["decoder_attention_heads"]
        embeddings = self.weights["model.query_position_embeddings.weight"]
        queries, x = self.constant(embeddings), self.constant(np.zeros_like(embeddings))
        keys = self.node("Add", memory, positions)
        for layer in range(self.config["decoder_layers"]):
            name, placed = f"model.decoder.layers.{layer}", self.node("Add", x, queries)
            x = self.attention(f"{name}.self_attn", heads, x, query=placed, key=placed, value=x)
            placed = self.node("Add", x, queries)
            x = self.attention(
                f"{name}.encoder_attn", heads, x, query=placed, key=keys, value=memory
            )
            x = self.feed_forward(name, x)
        return self.layer_norm(x, "model.decoder.layernorm")

    def attention(self, name: str, heads: int, x: str, query: str, key: str, value: str) -> str:
        """Multi-head attention, added to `x` and normalised."""
        channels = self.config["d_model"]

        def split(tokens: str, projection: str, axes: list[int], gain: float = 1.0) -> str:
            projected = self.linear(tokens, f"{name}.{projection}", gain)
            by_head = self.reshape(projected, -1, heads, channels // heads)
            return self.node("Transpose", by_head, perm=axes)

        query = split(query, "q_proj", [1, 0, 2], gain=(channels // heads) ** -0.5)
        shares = self.node("Softmax", self.node("MatMul", query, split(key, "k_proj", [1, 2, 0])))
        mixed = self.node("MatMul", shares, split(value, "v_proj", [1, 0, 2]))
        joined = self.reshape(self.node("Transpose", mixed, perm=[1, 0, 2]), -1, channels)
        change = self.linear(joined, f"{name}.out_proj")
        return self.layer_norm(self.node("Add", x, change), f"{name}_layer_norm")

    def feed_forward(self, name: str, x: str) -> str:
        change = self.linear(self.node("Relu", self.linear(x, f"{name}.fc1")), f"{name}.fc2")
        return self.layer_norm(self.node("Add", x, change), f"{name}.final_layer_norm")

    def tokens(self, maps: str) -> str:
        """From (1, channels, rows, columns) to (cells, channels)."""
        return self.node("Transpose", self.reshape(maps, self.config["d_model"], -1), perm=[1, 0])

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, self.constant(np.array(shape, np.int64)))

    def linear(self, x: str, name: str, gain: float = 1.0) -> str:
        weight, bias = map(self.constant, self.weight_and_bias(name))
        return self.node("Gemm", x, weight, bias, alpha=gain, beta=gain, transB=1)

    def layer_norm(self, x: str, name: str) -> str:
        return self.node("LayerNormalization", x, *map(self.constant, self.weight_and_bias(name)))

    def weight_and_bias(self, name: str) -> tuple[Array, Array]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
