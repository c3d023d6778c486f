"""Neural maps as the vectors that a learner measures distances between, and back."""

import numpy as np

from tectum.learn.codes import ScalarCode
from tectum.records import Array, NeuralMap


def as_vectors(given: NeuralMap, labels: tuple[str, ...] = ()) -> Array:
    """One row for each id, with NaN where the map is silent. Classes take the order of `labels`.

    A number becomes its place on the axis, not its bump: two bumps that do not overlap are equally
    far apart, however near their values.
    """
    kind, activity = given.axis.kind, given.activity
    if kind == "classes":
        order = np.array(given.axis.labels, object)[:, None] == np.array(labels, object)
        activity = activity @ order.astype(np.float32)
    if kind in ("classes", "sheet"):
        rows = activity.reshape(len(activity), activity.shape[1] * activity.shape[2])
        return np.where(given.activity.sum(axis=(1, 2))[:, None] > 0, rows, np.nan)
    places = ScalarCode.along(given.axis, activity.shape[2]).peak(activity)[0]
    if kind == "angle":
        return np.hstack([np.cos(2 * np.pi * places), np.sin(2 * np.pi * places)]) / 4
    return places


def as_places(vectors: Array, spreads: Array, kind: str) -> tuple[Array, Array]:
    """Undo `as_vectors` for a numeric map, and for its standard deviations."""
    if kind != "angle":
        return vectors, spreads
    (cosine, sine), (along, across) = np.split(vectors, 2, axis=1), np.split(spreads, 2, axis=1)
    return np.arctan2(sine, cosine) / (2 * np.pi) % 1, np.hypot(along, across) * 4 / (2 * np.pi)
