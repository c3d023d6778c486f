"""What all of Tectum's scikit-learn estimators share."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, validate_data

from tectum._util.writing import whole
from tectum.errors import TectumError
from tectum.learn import state
from tectum.records import Array

FILE_VERSION = 1
DTYPES = [np.float64, np.float32]
MAX_UNITS = 10_000
MAX_MAGNITUDE = 1e15

Self = TypeVar("Self", bound="Learner")


class Learner(BaseEstimator):  # type: ignore[misc]
    """It answers before it has learnt, bad input leaves it as it was, and it saves without pickle.

    The learnt state is `core_`. Subclasses build it in `_new_core` and feed it in `_learn`.
    """

    core_: Any
    shape: tuple[int, int]
    random_state: Any

    def fit(self: Self, X: ArrayLike, y: Any = None) -> Self:
        """Start afresh, and learn the samples once, in order."""
        with self._undone_on_error():
            self._reset()
            return self.partial_fit(X, y)

    def partial_fit(self: Self, X: ArrayLike, y: Any = None, classes: Any = None) -> Self:
        """Learn the samples in order. `classes` is not needed: any may appear at any time."""
        with self._undone_on_error():
            self._learn(self._inputs(X, learning=True), y)
        return self

    def save(self, path: str | Path) -> None:
        """Write the settings and all that was learnt, as plain arrays in one .npz file."""
        settings = self.get_params(deep=False)
        if not isinstance(settings["random_state"], Integral):
            settings["random_state"] = None
        about = {"version": FILE_VERSION, "class": type(self).__name__, "settings": settings}
        learnt = {
            k: np.asarray(v) for k, v in vars(self).items() if k.endswith("_") and k != "core_"
        }
        arrays = {k: np.array(v.tolist()) if v.dtype == object else v for k, v in learnt.items()}
        arrays |= state.flatten(self.core_, "core.") if self._has_learnt else {}
        with whole(Path(path)) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, about=json.dumps(about, default=lambda x: x.item()), **arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls: type[Self], path: str | Path) -> Self:
        try:
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            about = json.loads(str(arrays.pop("about")))
            if (about["class"], about["version"]) != (cls.__name__, FILE_VERSION):
                raise ValueError(f"it holds a {about['class']} of format {about['version']}")
            settings = about["settings"].items()
            learner = cls(**{k: tuple(v) if isinstance(v, list) else v for k, v in settings})
            for name in (name for name in arrays if name.endswith("_")):
                setattr(learner, name, arrays[name] if arrays[name].ndim else arrays[name].item())
            if hasattr(learner, "seed_"):
                learner.core_ = learner._new_core()
                state.restore(learner.core_, arrays, "core.")
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise TectumError(f"{path} is no saved {cls.__name__}: {error}") from None
        return learner

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    @property
    def _has_learnt(self) -> bool:
        return hasattr(self, "core_")

    def _new_core(self) -> Any:
        raise NotImplementedError

    def _learn(self, inputs: Array, y: Any) -> None:
        raise NotImplementedError

    def _reset(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _begin(self) -> None:
        """Check the settings and make the core, if this is the first batch."""
        if not self._has_learnt:
            self._validate_params()
            check_shape(self.shape)
            self.seed_ = int(check_random_state(self.random_state).randint(2**31))
            self.core_ = self._new_core()

    def _inputs(self, X: Any, *, learning: bool = False) -> Array:
        usual = self._has_learnt and type(X) is np.ndarray and X.dtype in DTYPES and X.size
        # scikit-learn's checks take far longer than learning one sample does.
        if (
            usual
            and X.shape[1:] == (self.n_features_in_,)
            and not hasattr(self, "feature_names_in_")
        ):
            inputs = np.asarray(X)
        elif self._has_learnt or learning:
            inputs = validate_data(self, X, dtype=DTYPES, reset=not self._has_learnt)
        else:
            inputs = check_array(X, dtype=DTYPES)
        if not -MAX_MAGNITUDE < inputs.min() <= inputs.max() < MAX_MAGNITUDE:
            raise TectumError(
                f"X contains NaN, infinity or a value beyond {MAX_MAGNITUDE:g}; clean it"
            )
        return inputs

    @contextmanager
    def _undone_on_error(self) -> Iterator[None]:
        """Input is checked before a core is touched, so putting the attributes back is enough."""
        before = dict(vars(self))
        try:
            yield
        except Exception:
            self.__dict__ = before
            raise


def check_shape(shape: Any) -> None:
    sides = np.asarray(shape)
    if (
        sides.shape != (2,)
        or sides.dtype.kind not in "iu"
        or sides.min() < 1
        or sides.prod() > MAX_UNITS
    ):
        raise TectumError(f"shape is {shape}; give (rows, columns) with 1 to {MAX_UNITS:,} units")
