"""Connected surfaces in a depth image."""

import numpy as np

from tectum._util.compiled import kernel
from tectum.records import Array, Depth

TOP, LEFT, BOTTOM, RIGHT, CELLS = range(5)
"""Columns of the table that `grow_surfaces` gives."""


def upright_cells(depth: Depth, raised: Array, height: float) -> Array:
    """Of the `raised` cells, those whose image column holds `height` metres at about their depth.

    Uneven ground, and the smear that stereo leaves between two objects, hold less.
    """
    assert depth.metres is not None and depth.camera
    upright = np.zeros_like(raised)
    cells_at_1m = height * depth.camera.fy
    _mark_upright(depth.metres, raised, cells_at_1m, 3 * height, 2 * depth.error, upright)
    return upright


@kernel("void(f4[:, ::1], b1[:, ::1], f8, f8, f8, b1[:, ::1])")
def _mark_upright(
    metres: Array, raised: Array, cells_at_1m: float, gap: float, error: float, upright: Array
) -> None:
    rows, columns = metres.shape
    # Slices of depth are as thick as the tolerance gap + error * z^2, divided by three.
    rate, bend = 3 / np.sqrt(gap * error), np.sqrt(error / gap)
    count = int(rate * np.pi / 2) + 1
    slices = np.zeros((rows, columns), np.int32)
    filled = np.zeros((columns + 2, count + 2), np.int16)
    for row in range(rows):
        for column in range(columns):
            if raised[row, column]:
                slices[row, column] = int(rate * np.arctan(bend * metres[row, column]))
                filled[column + 1, slices[row, column] + 1] += 1
    for row in range(rows):
        for column in range(columns):
            if raised[row, column]:
                k, near = slices[row, column], 0
                for c in range(column, column + 3):
                    near += filled[c, k] + filled[c, k + 1] + filled[c, k + 2]
                upright[row, column] = near / 3 * metres[row, column] >= cells_at_1m


@kernel("Tuple((i4[:, ::1], i8[:, ::1]))(f4[:, ::1], b1[:, ::1], f8, f8)")
def grow_surfaces(metres: Array, eligible: Array, gap: float, error: float) -> tuple[Array, Array]:
    """Label the eligible cells from 1, joining neighbours within gap + error * z^2 in depth."""
    rows, columns = metres.shape
    labels = np.zeros((rows, columns), np.int32)
    table = np.empty((eligible.size + 1, 5), np.int64)  # only the pages in use cost anything
    stack = np.empty((len(table), 2), np.int32)
    table[0], count = 0, 0
    for seed_row in range(rows):
        for seed_column in range(columns):
            if not eligible[seed_row, seed_column] or labels[seed_row, seed_column]:
                continue
            count += 1
            top, left, bottom, right, cells = seed_row, seed_column, seed_row, seed_column, 0
            labels[seed_row, seed_column] = count
            stack[0, 0], stack[0, 1], pending = seed_row, seed_column, 1
            while pending:
                pending -= 1
                row, column = stack[pending, 0], stack[pending, 1]
                left, right, bottom = min(left, column), max(right, column), max(bottom, row)
                cells += 1
                z = metres[row, column]
                tolerance = gap + error * z * z
                for dr, dc in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                    r, c = row + dr, column + dc
                    if not (0 <= r < rows and 0 <= c < columns):
                        continue
                    if eligible[r, c] and not labels[r, c] and abs(metres[r, c] - z) <= tolerance:
                        labels[r, c] = count
                        stack[pending, 0], stack[pending, 1] = r, c
                        pending += 1
            table[count, TOP], table[count, LEFT] = top, left
            table[count, BOTTOM], table[count, RIGHT] = bottom + 1, right + 1
            table[count, CELLS] = cells
    return labels, table[: count + 1].copy()


@kernel("f8(f4[:, ::1], i4[:, ::1], i8, i8[::1], f8, f8)")
def hidden_share(
    metres: Array, labels: Array, label: int, entry: Array, gap: float, error: float
) -> float:
    """The share of a surface's outline beyond which something nearer is seen."""
    rows, columns = metres.shape
    hidden = outline = 0
    for row in range(entry[TOP], entry[BOTTOM]):
        for column in range(entry[LEFT], entry[RIGHT]):
            if labels[row, column] != label:
                continue
            z = metres[row, column]
            for dr, dc in ((-1, 0), (0, -1), (0, 1)):  # what lies below is always nearer
                r, c = row + dr, column + dc
                while 0 <= r < rows and 0 <= c < columns and np.isnan(metres[r, c]):
                    r, c = r + dr, c + dc
                if 0 <= r < rows and 0 <= c < columns and labels[r, c] != label:
                    outline += 1
                    hidden += metres[r, c] < z - 2 * (gap + error * z * z)
    return hidden / max(outline, 1)


@kernel("i8[:, ::1](i4[:, ::1], i4[::1])")
def relabel(labels: Array, owners: Array) -> Array:
    """Replace each label by its owner's, and give the new table."""
    table = np.zeros((len(owners), 5), np.int64)
    table[:, TOP], table[:, LEFT] = labels.shape
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            if labels[row, column]:
                k = labels[row, column] = owners[labels[row, column]]
                if k:
                    table[k, TOP], table[k, BOTTOM] = min(table[k, TOP], row), row + 1
                    table[k, LEFT] = min(table[k, LEFT], column)
                    table[k, RIGHT] = max(table[k, RIGHT], column + 1)
                    table[k, CELLS] += 1
    return table


@kernel("Tuple((f4[::1], f8, f8, f8))(f4[:, ::1], optional(f4[:, ::1]), i4[:, ::1], i8, i8[::1])")
def survey(
    metres: Array, elevation: Array | None, labels: Array, label: int, entry: Array
) -> tuple[Array, float, float, float]:
    """Some 200 of a surface's depths; its least depth; and its least and greatest elevation."""
    step, count = 1 + entry[CELLS] // 200, 0
    depths, nearest, lowest, highest = np.empty(201, np.float32), np.inf, np.inf, -np.inf
    skipped = step
    for row in range(entry[TOP], entry[BOTTOM]):
        for column in range(entry[LEFT], entry[RIGHT]):
            if labels[row, column] == label:
                if skipped == step:
                    depths[count], count, skipped = metres[row, column], count + 1, 0
                skipped, nearest = skipped + 1, min(nearest, metres[row, column])
                if elevation is not None:
                    height = elevation[row, column]
                    lowest, highest = min(lowest, height), max(highest, height)
    return depths[:count], nearest, lowest, highest
