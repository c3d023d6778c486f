"""The grid of a map: laying prototypes out on it, its measures, and searching by it."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from tectum.learn.device import squared_distances
from tectum.learn.kohonen import Sheet
from tectum.records import Array

TILE = 5
EPOCHS = 8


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
    """Compares a sample with the mean of each tile of the grid, then with the best tiles' units."""

    def __init__(self, prototypes: Array, cells: Array, shape: tuple[int, int]) -> None:
        rows, columns = np.unravel_index(cells, shape)
        tiles = rows // TILE * shape[1] + columns // TILE
        self._members = [np.flatnonzero(tiles == tile) for tile in np.unique(tiles)]
        self._centre = prototypes.mean(axis=0)
        self._tiles = [prototypes[members] - self._centre for members in self._members]
        self._means = np.array([tile.mean(axis=0) for tile in self._tiles])
        self._searched = min(max(round(0.8 * len(self._tiles) ** 0.5), 3), len(self._tiles))

    def candidates(self, samples: Array) -> tuple[Array, Array]:
        """Units (samples, candidates) and their squared distances, which are infinite for padding."""
        samples = samples - self._centre
        best = np.argpartition(squared_distances(samples, self._means), self._searched - 1)
        best = best[:, : self._searched]
        units = np.zeros((*best.shape, TILE * TILE), np.intp)
        distances = np.full(units.shape, np.inf, samples.dtype)
        for number, (members, tile) in enumerate(zip(self._members, self._tiles, strict=True)):
            rows, ranks = np.nonzero(best == number)
            units[rows, ranks, : len(tile)] = members
            distances[rows, ranks, : len(tile)] = (tile**2).sum(axis=1) - 2 * (
                samples[rows] @ tile.T
            )
        distances += np.einsum("ij,ij->i", samples, samples)[:, None, None]
        return units.reshape(len(samples), -1), distances.reshape(len(samples), -1)

    def winners(self, samples: Array) -> Array:
        units, distances = self.candidates(samples)
        return units[np.arange(len(samples)), distances.argmin(axis=1)]
