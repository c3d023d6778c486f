"""Pictures of a learner. Each function gives a Matplotlib figure."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from tectum.records import Array
from tectum.report.charts import plain


def prototypes(learner: Any, image_shape: tuple[int, int] | None = None) -> Figure:
    """Every prototype as a small image, at its place on the map. They are square unless told."""
    weights = learner.weights_[0] if learner.weights_.ndim == 4 else learner.weights_
    rows, columns, features = weights.shape
    side = round(features**0.5)
    height, width = image_shape or ((side, side) if side * side == features else (1, features))
    tiles = weights.reshape(rows, columns, height, width)
    tiles = np.pad(tiles, ((0, 0), (0, 0), (0, 1), (0, 1)), constant_values=np.nan)
    return _grid(tiles.swapaxes(1, 2).reshape(rows * (height + 1), -1), "Prototypes", cmap="gray_r")


def u_matrix(learner: Any) -> Figure:
    figure = _grid(learner.u_matrix(), "Distance to neighbouring prototypes", cmap="bone_r")
    figure.colorbar(figure.axes[0].images[0])
    return figure


def selectivity(learner: Any, X: ArrayLike, y: ArrayLike) -> Figure:
    """The class that each unit stands for."""
    labels, classes = learner.selectivity(X, y), np.unique(y).tolist()
    palette = colormaps["tab10" if len(classes) <= 10 else "tab20"]
    colours = {label: palette(n % palette.N) for n, label in enumerate(classes)}
    cells = [[colours.get(label, (1, 1, 1, 1)) for label in row] for row in labels]
    figure = _grid(np.array(cells), "Class selectivity")
    handles = [Patch(color=colour) for colour in colours.values()]
    figure.legend(handles[:20], [plain(str(x)) for x in classes[:20]], loc="outside right center")
    return figure


def learning_curves(
    samples: Sequence[int], curves: Mapping[str, Sequence[float]], measure: str = "accuracy"
) -> Figure:
    """Named scores against the number of samples learnt."""
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(samples, scores)[0] for scores in curves.values()]
    axes.legend(lines, map(plain, curves), frameon=False)
    axes.set(xlabel="samples learnt", ylabel=plain(measure))
    return figure


def _grid(cells: Array, title: str, **style: Any) -> Figure:
    figure = Figure((7, 6), layout="constrained")
    axes = figure.subplots()
    axes.imshow(cells, **style)
    axes.set(title=title, xticks=[], yticks=[])
    return figure
