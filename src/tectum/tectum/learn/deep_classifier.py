"""The deep PROPRE classifier, as a scikit-learn estimator."""

from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.learn.deep import Deep, DeepAnswers
from tectum.learn.device import Device
from tectum.learn.estimator import check_shape
from tectum.learn.patches import PatchLayer
from tectum.learn.propre import Design
from tectum.learn.supervised import Classifier
from tectum.records import Array


class DeepPropreClassifier(Classifier):
    """Small maps on the patches of grey images (n, height, width), under a read-out.

    - `shape`: of each patch map. `patch`: the side of its receptive field, in pixels.
    - `shared`: one map for all patches, pooled on `pooling` cells a side; or one for each field.
    - `top_shape`: puts a flat PROPRE map on top, where `search` applies. None reads out linearly.
    """

    ANSWERS = DeepAnswers
    image_shape_: Array

    def __init__(
        self,
        shape: tuple[int, int] = (12, 12),
        *,
        patch: int = 5,
        shared: bool = True,
        pooling: int = 4,
        top_shape: tuple[int, int] | None = None,
        search: str = "full",
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.shape = shape
        self.patch = patch
        self.shared = shared
        self.pooling = pooling
        self.top_shape = top_shape
        self.search = search
        self.device = device
        self.random_state = random_state

    @property
    def weights_(self) -> Array:
        """The patch prototypes, as (maps, rows, columns, pixels)."""
        prototypes = self._answers.learner.layer.prototypes
        return prototypes.reshape(len(prototypes), *self.shape, -1)

    @property
    def weight_count_(self) -> int:
        """The numbers that prediction needs."""
        learner = self._answers.learner
        above = learner.top.layer.weights.size + learner.top.weights.size if learner.top else 0
        return int(learner.layer.filters.size + learner.sums.moments.size + above)

    def _inputs(self, X: Any, *, learning: bool = False) -> Array:
        """Rows (n, width) are taken as images one pixel high."""
        if not hasattr(X, "shape"):
            X = np.asarray(X)
        shape = tuple(X.shape)
        size = shape[1:] if len(shape) == 3 else (1, *shape[1:])
        if len(shape) == 3:
            if self._has_learnt and size != tuple(self.image_shape_):
                raise TectumError(
                    f"the images are {size}; give {tuple(self.image_shape_.tolist())}"
                )
            X = np.reshape(X, (shape[0], shape[1] * shape[2]))
        inputs = super()._inputs(X, learning=learning)
        if learning and not self._has_learnt:
            self.image_shape_ = np.array(size)
        return inputs

    def _new_core(self) -> Deep:
        top = None
        if self.top_shape is not None:
            check_shape(self.top_shape)
            top = Design(self.top_shape, seed=self.seed_, device=self.device)
        size = tuple(self.image_shape_.tolist())
        layer = PatchLayer(
            size, self.patch, self.shape, self.shared, self.pooling, Device(self.device)
        )
        return Deep(layer, self.n_features_in_, self.seed_, top)
