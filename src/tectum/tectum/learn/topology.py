"""The grid of a map: laying prototypes out on it, its measures, and searching by it."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from tectum._util.compiled import kernel
from tectum.learn.device import squared_distances
from tectum.learn.kohonen import Sheet
from tectum.records import Array

TILE = 5
EPOCHS = 8
SPAN = 64
FINALISTS = 3


def lay_out(prototypes: Array, shape: tuple[int, int]) -> Array:
    """The cell of each prototype, such that a SOM would have put it there."""
    centred = prototypes - prototypes.mean(axis=0)
    sheet = Sheet.around(centred[0], shape, seed=0, half_life=max(len(centred), 50))
    order = np.random.default_rng(0).integers(len(centred), size=EPOCHS * max(len(centred), 50))
    sheet.learn(centred[order])
    return linear_sum_assignment(sheet.distances(centred))[1]


def u_matrix(weights: Array, toroidal: bool = False) -> Array:
    """Of prototypes (rows, columns, features): each one's mean distance to its four neighbours."""
    edges = ((1, 1), (1, 1), (0, 0))
    padded = (
        np.pad(weights, edges, "wrap")
        if toroidal
        else np.pad(weights, edges, constant_values=np.nan)
    )
    beside = (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])
    gaps = np.ma.masked_invalid([np.linalg.norm(other - weights, axis=2) for other in beside])
    return gaps.mean(axis=0).filled(np.nan)


def topographic_error(
    distances: Array, cells: Array, shape: tuple[int, int], toroidal: bool
) -> float:
    """The share of samples whose two nearest units do not touch, even at a corner."""
    if distances.shape[1] < 2:
        return 0.0
    nearest = np.stack(
        np.unravel_index(cells[np.argpartition(distances, 1)[:, :2]], shape), axis=-1
    )
    apart = np.abs(nearest[:, 0] - nearest[:, 1])
    apart = np.minimum(apart, shape - apart) if toroidal else apart
    return float((apart.max(axis=1) > 1).mean())


class Cascade:
    """Compares a sample with the mean of each tile of the grid, then with the best tiles' units.

    Both steps run along the map's main directions; only the finalists are compared in full.
    """

    def __init__(self, prototypes: Array, cells: Array, shape: tuple[int, int]) -> None:
        rows, columns = np.unravel_index(cells, shape)
        tiles = np.unique(rows // TILE * shape[1] + columns // TILE, return_inverse=True)[1]
        self._prototypes, self._centre = prototypes, prototypes.mean(axis=0)
        self._order = np.argsort(tiles, kind="stable")
        self._starts = np.searchsorted(tiles[self._order], np.arange(tiles.max() + 2))
        centred = (prototypes - self._centre)[self._order]
        means = np.add.reduceat(centred, self._starts[:-1]) / np.diff(self._starts)[:, None]
        spanning = np.vstack([means, centred[:: max(len(centred) // SPAN, 1)]])
        basis = np.linalg.svd(spanning, full_matrices=False)[2][:SPAN].T
        self._basis = np.ascontiguousarray(basis, prototypes.dtype)
        self._means, self._units = ((x @ basis).astype("f4") for x in (means, centred))
        self._searched = min(max(round(len(means) ** 0.5), 4), len(means))

    def nearest(self, samples: Array, count: int) -> tuple[Array, Array]:
        """Each sample's `count` nearest units, with their squared distances within the span."""
        projected = (samples @ self._basis - self._centre @ self._basis).astype("f4")
        to_tiles = squared_distances(projected, self._means)
        found, distances = _search(
            projected, to_tiles, self._searched, self._starts, self._units, count
        )
        return self._order[found], distances

    def winners(self, samples: Array) -> Array:
        units = self.nearest(samples, FINALISTS)[0]
        gaps = (samples - self._prototypes[column] for column in units.T)
        exact = [np.einsum("ij,ij->i", gap, gap) for gap in gaps]
        return units[np.arange(len(samples)), np.argmin(exact, axis=0)]


@kernel("(f4[:, ::1], f4[:, ::1], i8, i8[::1], f4[:, ::1], i8)", fastmath=True)
def _search(
    samples: Array, to_tiles: Array, searched: int, starts: Array, units: Array, count: int
) -> tuple[Array, Array]:
    far = np.float32(1e38)
    found = np.zeros((len(samples), count), np.int64)
    distances = np.full((len(samples), count), far)
    for row in range(len(samples)):
        for _ in range(searched):
            tile = np.argmin(to_tiles[row])
            to_tiles[row, tile] = far
            for unit in range(starts[tile], starts[tile + 1]):
                distance, place = np.float32(0), count - 1
                for k in range(samples.shape[1]):
                    gap = samples[row, k] - units[unit, k]
                    distance += gap * gap
                if distance < distances[row, place]:
                    while place and distance < distances[row, place - 1]:
                        found[row, place] = found[row, place - 1]
                        distances[row, place] = distances[row, place - 1]
                        place -= 1
                    found[row, place], distances[row, place] = unit, distance
    return found, distances
