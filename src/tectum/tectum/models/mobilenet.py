"""MobileNetV3-small as an ONNX graph, assembled from its published weights."""

from collections.abc import Mapping, Sequence

from tectum.models.onnx_graph import Graph, fold_batch_norm
from tectum.records import Array

BLOCKS = (1, 2, 3, 2, 3)
"""In each stage."""
HALVING = ("0.0", "1.0", "2.0", "4.0")


def build_graph(weights: Mapping[str, Array], taps: Sequence[str]) -> bytes:
    """From normalised RGB (n, 3, height, width) to the feature maps named in `taps`.

    `2.1` is what the second block of stage 2 gives, `2.1 wide` is the map inside it, and `last`
    is the network's last map.
    """
    graph = _MobileNet(weights)
    x = graph.node("HardSwish", graph.layer("image", "conv_stem", "bn1", stride=2))
    for stage, count in enumerate(BLOCKS):
        for block in range(count):
            x = graph.block(x, f"{stage}.{block}", "Relu" if stage < 2 else "HardSwish")
    graph.taps["last"] = graph.node(
        "HardSwish", graph.layer(x, "blocks.5.0.conv", "blocks.5.0.bn1")
    )
    return graph.finished({"image": 3}, [graph.taps[name] for name in taps])


class _MobileNet(Graph):
    def __init__(self, weights: Mapping[str, Array]) -> None:
        super().__init__()
        self.weights = weights
        self.taps: dict[str, str] = {}

    def block(self, given: str, number: str, activation: str) -> str:
        name, x = f"blocks.{number}", given
        expands = f"{name}.conv_pwl.weight" in self.weights
        norms = iter((f"{name}.bn1", f"{name}.bn2", f"{name}.bn3"))
        if expands:
            x = self.node(activation, self.layer(x, f"{name}.conv_pw", next(norms)))
        stride = 2 if number in HALVING else 1
        x = self.node(activation, self.layer(x, f"{name}.conv_dw", next(norms), stride))
        self.taps[f"{number} wide"] = x
        if f"{name}.se.conv_reduce.weight" in self.weights:
            gate = self.layer(self.node("GlobalAveragePool", x), f"{name}.se.conv_reduce")
            gate = self.layer(self.node("Relu", gate), f"{name}.se.conv_expand")
            x = self.node("Mul", x, self.node("HardSigmoid", gate, alpha=1 / 6))
        x = self.layer(x, f"{name}.conv_pwl" if expands else f"{name}.conv_pw", next(norms))
        self.taps[number] = x if number.endswith(".0") else self.node("Add", x, given)
        return self.taps[number]

    def layer(self, x: str, name: str, norm: str | None = None, stride: int = 1) -> str:
        """A convolution, with its batch normalisation folded in."""
        kernel = self.weights[f"{name}.weight"]
        if norm is None:
            bias = self.weights[f"{name}.bias"]
        else:
            kernel, bias = fold_batch_norm(kernel, self.weights, norm)
        return self.conv(x, kernel, bias, stride, len(kernel) if name.endswith("_dw") else 1)
