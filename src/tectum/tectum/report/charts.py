"""The report's charts, as PNG files."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tectum.evaluate.ranking import Ranking
from tectum.learn.codes import ScalarCode
from tectum.records import NeuralMap
from tectum.report.digest import Sample

MOST_LABELS = 8


def png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()


def plain(text: str) -> str:
    """A user's text, safe from Matplotlib's formula syntax."""
    return text.replace("$", r"\$")


def distance_chart(samples: Sequence[Sample]) -> bytes | None:
    """Learnt against measured distance, and how the gap closed."""
    pairs = sorted(sample for sample in samples if sample.measured is not None)
    if not pairs:
        return None
    frames, labels, measured, learnt = map(np.array, zip(*pairs, strict=True))
    figure = Figure((10, 3.8), layout="constrained")
    scatter, curve = figure.subplots(1, 2)
    names, counts = np.unique(labels, return_counts=True)
    shown = names[np.argsort(-counts)][:MOST_LABELS]
    dots = [
        scatter.scatter(measured[labels == x], learnt[labels == x], 8, alpha=0.6) for x in shown
    ]
    scatter.legend(dots, [plain(name) for name in shown], frameon=False)
    scatter.axline((measured.min(),) * 2, slope=1, color="grey", linewidth=0.8)
    scatter.set(xlabel="measured (m)", ylabel="learnt, before measuring (m)")

    error = 100 * np.abs(learnt / measured - 1)
    parts = np.array_split(np.arange(len(pairs)), min(20, 1 + len(pairs) // 10))
    curve.plot([frames[p].mean() for p in parts], [np.median(error[p]) for p in parts], "o-")
    curve.set(xlabel="frame", ylabel="median gap (%)", ylim=(0, None))
    for axes in (scatter, curve):
        axes.spines[["top", "right"]].set_visible(False)
    return png(figure)


def roc_chart(runs: Mapping[str, Mapping[str, Ranking]]) -> bytes:
    """For each run and class: misses against false positives, and precision against recall."""
    figure = Figure((10, 4), layout="constrained")
    misses, precision = figure.subplots(1, 2)
    misses.set(xscale="log", xlim=(0.01, 10), ylim=(0, 100))
    lines, names = [], []
    for run, classes in runs.items():
        for label, ranking in list(classes.items())[:MOST_LABELS]:
            _, right, wrong = ranking.curve()
            lines += misses.plot(wrong / ranking.frames, 100 - 100 * right / ranking.true)
            precision.plot(100 * right / ranking.true, 100 * right / (right + wrong))
            name = f"{label} in {run}" if len(runs) > 1 else label
            names.append(plain(f"{name}: AP {ranking.average_precision():.1f}"))
    misses.set(xlabel="false positives an image", ylabel="missed (%)")
    precision.set(xlim=(0, 100), ylim=(0, 101), xlabel="recall (%)", ylabel="precision (%)")
    precision.legend(lines, names, frameon=False, loc="lower left")
    for axes in (misses, precision):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
    return png(figure)


def traces_chart(traces: Mapping[str, Mapping[int, tuple[float, float]]]) -> bytes | None:
    if not (shown := list(traces.items())[:16]):
        return None
    figure = Figure((10, 0.4 + 1.1 * len(shown)), layout="constrained")
    panels = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
    for axes, (name, trace) in zip(panels, shown, strict=True):
        axes.plot(np.repeat(list(trace), 2), np.ravel(list(trace.values())), linewidth=1)
        axes.set_title(name, fontsize=9, loc="left", pad=2)
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("frame")
    return png(figure)


def maps_chart(maps: Mapping[str, NeuralMap]) -> bytes | None:
    active = {name: x for name, x in maps.items() if x.activity.size}
    if not active:
        return None
    rows = -(-len(active) // 3)
    figure = Figure((10, 2.0 * rows), layout="constrained")
    for place, (name, neural_map) in enumerate(active.items(), start=1):
        _draw_map(figure.add_subplot(rows, 3, place), name, neural_map)
    return png(figure)


def _draw_map(axes: Axes, name: str, neural_map: NeuralMap) -> None:
    activity, axis = neural_map.activity, neural_map.axis
    axes.set_title(name, fontsize=10)
    axes.tick_params(labelsize=8)
    if axis.kind == "sheet":
        axes.imshow(activity.max(axis=0), cmap="inferno", vmin=0, vmax=1)
        axes.set(xticks=[], yticks=[])
        return
    axes.imshow(activity[:10, 0], cmap="inferno", vmin=0, vmax=1, aspect="auto")
    axes.set_yticks(range(len(activity[:10])), [f"#{number}" for number in neural_map.ids[:10]])
    if axis.kind == "classes":
        labels = [plain(label[:12]) for label in axis.labels[:MOST_LABELS]]
        axes.set_xticks(range(len(labels)), labels)
    else:
        places, neurons = np.linspace(0, 1, 5), activity.shape[2]
        values = ScalarCode.along(axis, neurons).value(places)
        axes.set_xticks(places * (neurons - 1), [f"{value:.3g}" for value in values])
