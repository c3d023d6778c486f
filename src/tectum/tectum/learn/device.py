"""Where the large products run, so that the learners are written once for NumPy and PyTorch."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.records import Array

Tensor = Any


@dataclass(frozen=True)
class Device:
    """`cpu` is NumPy; `cuda` and `cuda:N` are PyTorch, and `torch` is PyTorch on the CPU."""

    name: str = "cpu"

    def __post_init__(self) -> None:
        if self.name.partition(":")[0] not in ("cpu", "cuda", "torch"):
            raise TectumError(f"there is no device '{self.name}'; choose cpu or cuda")
        if self.name.startswith("cuda") and not self.xp.cuda.is_available():
            raise TectumError("PyTorch finds no CUDA device; use device='cpu'")

    @property
    def xp(self) -> Any:
        """The array library."""
        try:
            return np if self.name == "cpu" else import_module("torch")
        except ImportError:
            raise TectumError(
                f"device='{self.name}' needs PyTorch; install Tectum with the extra 'train'"
            ) from None

    def put(self, array: Array) -> Tensor:
        if self.name == "cpu":
            return array
        return self.xp.tensor(array, device="cpu" if self.name == "torch" else self.name)

    def put_inputs(self, inputs: Array) -> Tensor:
        """NumPy answers in the inputs' precision. PyTorch mixes none, and a GPU wants float32."""
        return inputs if self.name == "cpu" else self.put(inputs.astype("f4", copy=False))

    def get(self, tensor: Tensor) -> Array:
        return tensor if self.name == "cpu" else tensor.cpu().numpy()

    def products(self, left: Array, right: Array) -> Array:
        """left.T @ right."""
        first = self.put(left)
        return self.get(first.T @ (first if right is left else self.put(right)))

    def solve(self, matrix: Array, right: Array) -> Array:
        return self.get(self.xp.linalg.solve(self.put(matrix), self.put(right)))


def squared_distances(samples: Tensor, prototypes: Tensor, norms: Tensor | None = None) -> Tensor:
    """From each sample to each prototype, whose squared `norms` may be known already."""
    distances = (-2 * samples) @ prototypes.T
    distances += (prototypes * prototypes).sum(1) if norms is None else norms
    distances += (samples * samples).sum(1)[:, None]
    return abs(distances)  # rounding can leave a zero just below zero
