"""The first layer of deep PROPRE: small maps that each see one patch of an image."""

from dataclasses import replace

import numpy as np

from tectum.learn.device import Device, Tensor
from tectum.learn.kohonen import Sheet
from tectum.records import Array

TRAINING_STEPS = 40_000
"""Patches that the maps learn from, in all."""
THRESHOLD = 0.25
CONTRAST_FLOOR = 0.3
WHITENING_FLOOR = 0.1
CHUNK_RESPONSES = 600_000


class PatchLayer:
    """Prototypes of contrast patterns. Each answers to its pattern and, apart, to its negative.

    `shared` prototypes are laid over every patch and pooled on a grid of `pooling` cells a side.
    Otherwise the image is tiled with overlapping fields, and each has a map of its own.
    """

    SAVED = ("filters", "prototypes", "scale")

    def __init__(
        self,
        size: tuple[int, int],
        patch: int,
        shape: tuple[int, int],
        shared: bool,
        pooling: int,
        device: Device,
    ) -> None:
        self.shape, self.shared, self.device = shape, shared, device
        rows, columns = self._sides = (min(patch, size[0]), min(patch, size[1]))
        starts = [
            np.arange(n - side + 1)
            if shared
            else np.linspace(0, n - side, 2 * n // side - 1).round()
            for n, side in zip(size, self._sides, strict=True)
        ]
        corners = (starts[0][:, None] * size[1] + starts[1]).astype(int).ravel()
        self._index = (
            corners[:, None] + (np.arange(rows)[:, None] * size[1] + np.arange(columns)).ravel()
        )
        self._pool = np.kron(*(_tents(len(x), pooling) for x in starts)).astype("f4")
        maps, units = 1 if shared else len(corners), shape[0] * shape[1]
        self.prototypes = np.zeros((maps, units, rows * columns), "f4")
        self.filters, self.scale = np.zeros((maps, rows * columns, units), "f4"), 0.0
        self.features = (len(self._pool) if shared else maps) * (2 * units + 1)

    def learn(self, images: Array, seed: int) -> None:
        """Once, from the first images: the read-out above needs the layer to stand still."""
        random = np.random.default_rng(seed)
        self.scale = float(images.std()) or 1.0
        draws = max(TRAINING_STEPS // len(self.filters), 20 * self.filters.shape[2])
        for number in range(len(self.filters)):
            places = random.integers(len(self._index), size=draws) if self.shared else number
            raw = images[random.integers(len(images), size=draws)[:, None], self._index[places]]
            patches = _turned(self._contrast(raw)[0], self._sides, random)
            spread, axes = np.linalg.eigh(patches.T.astype(float) @ patches / draws)
            whiten = axes / np.sqrt(spread + WHITENING_FLOOR * spread.mean() + 1e-12) @ axes.T
            white = (patches @ whiten).astype("f4")
            strength = np.linalg.norm(white, axis=1, keepdims=True)
            lively = strength[:, 0] >= 0.5 * strength.mean()
            directions = white[lively] / np.maximum(strength[lively], 1e-6)
            sheet = Sheet.around(directions[0], self.shape, seed, half_life=len(directions) / 16)
            sheet.radius = replace(sheet.radius, floor=0.2)
            sheet.learn(directions)
            lengths = np.maximum(np.linalg.norm(sheet.weights, axis=1, keepdims=True), 1e-6)
            self.prototypes[number] = sheet.weights / lengths
            self.filters[number] = whiten @ self.prototypes[number].T

    def describe(self, images: Array) -> Tensor:
        """The features of flattened images, on the device."""
        xp, put = self.device.xp, self.device.put
        filters, pool, index = put(self.filters), put(self._pool), put(self._index)
        # A CPU wants the responses to stay in its cache; a GPU wants few calls.
        budget = CHUNK_RESPONSES * (200 if self.device.name.startswith("cuda") else 1)
        step, parts = max(budget // (len(index) * filters.shape[2]), 1), []
        for start in range(0, len(images), step):
            patches, brightness = self._contrast(
                self.device.put_inputs(images[start : start + step])[:, index]
            )
            if self.shared:
                response = (patches.reshape(-1, patches.shape[2]) @ filters[0]).reshape(
                    *patches.shape[:2], -1
                )
            else:
                response = (patches.swapaxes(0, 1) @ filters).swapaxes(0, 1)
            cues = (response.clip(THRESHOLD, None), response.clip(None, -THRESHOLD), brightness)
            on, off, light = (pool @ cue if self.shared else cue for cue in cues)
            features = xp.concatenate(
                [abs(on - THRESHOLD) ** 0.5, abs(off + THRESHOLD) ** 0.5, light], axis=2
            )
            parts.append(features.reshape(len(features), -1))
        return xp.concatenate(parts)

    def _contrast(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Patches of unit contrast (faint ones stay faint), and their brightness."""
        patches = patches / self.scale
        brightness = patches.mean(-1)[..., None]
        patches = patches - brightness
        return patches / (
            (patches * patches).mean(-1)[..., None] + CONTRAST_FLOOR**2
        ) ** 0.5, brightness


def _tents(length: int, cells: int) -> Array:
    """Weights (cells, length) of overlapping pools along one axis."""
    cells = min(cells, length)
    apart = np.abs((np.arange(length) + 0.5) * cells / length - (np.arange(cells)[:, None] + 0.5))
    weights = np.maximum(1 - apart, 0)
    return weights / weights.sum(axis=1, keepdims=True)


def _turned(patches: Array, sides: tuple[int, int], random: np.random.Generator) -> Array:
    """Mirrored and transposed at random, so that the first class's strokes serve all later ones."""
    squares = patches.reshape(-1, *sides)
    for change in (np.s_[:, ::-1], np.s_[:, :, ::-1], *[None] * (sides[0] == sides[1])):
        changed = squares.swapaxes(1, 2) if change is None else squares[change]
        squares = np.where(random.random((len(squares), 1, 1)) < 0.5, changed, squares)
    return squares.reshape(patches.shape)
