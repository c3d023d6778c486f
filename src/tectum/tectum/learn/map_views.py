"""What researchers look at, for any estimator with prototypes on a grid."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tectum.learn import topology
from tectum.learn.answers import in_chunks
from tectum.learn.estimator import Learner
from tectum.records import Array


class MapLearner(Learner):
    """Cells are numbered row * columns + column. One that holds no prototype yet is NaN."""

    search: str
    toroidal = False

    @property
    def weights_(self) -> Array:
        """The prototypes, as (rows, columns, features)."""
        prototypes, cells = self._laid_out()
        grid = np.full((np.prod(self.shape), prototypes.shape[1]), np.nan, prototypes.dtype)
        grid[cells] = prototypes
        return grid.reshape(*self.shape, -1)

    def winners(self, X: ArrayLike) -> Array:
        """The cell of each sample's nearest prototype; -1 before any learning."""
        inputs = self._inputs(X)
        if not self._has_learnt:
            return np.full(len(inputs), -1)
        if self.search == "cascade":
            return self._laid_out()[1][in_chunks(self._cascade().winners, inputs, 256)]
        return self._laid_out()[1][in_chunks(lambda x: self._distances(x).argmin(axis=1), inputs)]

    def u_matrix(self) -> Array:
        """Each prototype's mean distance to its neighbours; ridges part clusters."""
        return topology.u_matrix(self.weights_, self.toroidal)

    def quantization_error(self, X: ArrayLike) -> float:
        """The mean distance from a sample to its winner."""
        return float(
            np.sqrt(in_chunks(lambda x: self._distances(x).min(axis=1), self._inputs(X))).mean()
        )

    def topographic_error(self, X: ArrayLike) -> float:
        """The share of samples whose two nearest prototypes are no neighbours on the grid."""
        distances, cells = self._distances(self._inputs(X)), self._laid_out()[1]
        return topology.topographic_error(distances, cells, self.shape, self.toroidal)

    def selectivity(self, X: ArrayLike, y: ArrayLike) -> Any:
        """The class of each prototype's nearest sample, as (rows, columns); None in empty cells."""
        grid = np.full(np.prod(self.shape), None)
        grid[self._laid_out()[1]] = np.asarray(y)[self._distances(self._inputs(X)).argmin(axis=0)]
        return grid.reshape(self.shape)

    def _laid_out(self) -> tuple[Array, Array]:
        """The prototypes, and the cell of each."""
        raise NotImplementedError

    def _distances(self, inputs: Array) -> Array:
        raise NotImplementedError

    def _cascade(self) -> topology.Cascade:
        return topology.Cascade(*self._laid_out(), self.shape)
