"""Disparity from a rectified pair: matched coarsely, then refined on the full images."""

import math

import cv2
import numpy as np

from tectum._util.compiled import kernel
from tectum.records import FILLED, Array

BLOCK = 3
FAR_DISPARITIES = 32
NEAR_COLUMNS = 160
NEAR_SHARE = 0.01
"""Of the image, that a thing beyond the limit must fill."""
MATCHED_SHARE = 0.85
"""Of a surface within the limit, the search matches more than this."""
SKY_GREY = 180
REFINE_WINDOW = (5, 5)
GRADIENT_FLOOR = 4.0
"""Squared grey levels a pixel, under which texture is mostly sensor noise."""


def match(left: Array, right: Array, size: tuple[int, int], limit: float) -> tuple[Array, Array]:
    """Disparity (NaN where invalid) and confidence of two grey images, on a grid of `size`.

    The disparity is in pixels of the full images. Beyond `limit`, only large things are matched.
    """
    scale = left.shape[1] / size[0]
    count = 16 * math.ceil(min(limit / scale, size[0] / 2) / 16)
    disparity = _semi_global(_shrink(left, size), _shrink(right, size), count) * np.float32(scale)
    _match_near(left, right, disparity, count * scale)
    matched = disparity > 0
    _fill_rows(disparity, matched, count)
    if scale > 1:
        _rematch_far(left, right, disparity, matched)
    disparity, quality, texture = _refine(left, right, disparity)
    matched &= quality > 0
    confidence = np.where(matched, np.maximum(quality, FILLED + 1), np.uint8(FILLED))
    # The matcher would lend the sky the distance of whatever stands before it.
    blank = (_shrink(left, size) > SKY_GREY) & (texture < 2 * GRADIENT_FLOOR)
    confidence[np.logical_and.accumulate(blank) | ~(disparity > 0)] = 0
    disparity[confidence == 0] = np.nan
    return disparity, confidence


def _semi_global(left: Array, right: Array, count: int) -> Array:
    """OpenCV's three-way matcher, over the whole width. Zero or less is no match."""
    matcher = cv2.StereoSGBM_create(
        numDisparities=count,
        blockSize=BLOCK,
        P1=8 * BLOCK**2,
        P2=32 * BLOCK**2,
        disp12MaxDiff=1,
        uniquenessRatio=10,
        speckleWindowSize=50,
        speckleRange=2,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    # It gives up on the first `count` columns; padding hands it columns that do not matter.
    padded = (cv2.copyMakeBorder(x, 0, 0, count, 0, cv2.BORDER_REPLICATE) for x in (left, right))
    disparity = matcher.compute(*padded)[:, count:] * np.float32(1 / 16)
    border = disparity[:, :count]
    border[border >= np.arange(border.shape[1]) - 1] = 0
    return disparity


def _match_near(left: Array, right: Array, disparity: Array, limit: float) -> None:
    """What is too near for the search is large, so tiny images show it. It replaces what the
    search made of it, which is chance matches between holes."""
    size = (NEAR_COLUMNS, max(round(NEAR_COLUMNS * left.shape[0] / left.shape[1]), 8))
    scale = left.shape[1] / NEAR_COLUMNS
    if limit >= 0.9 * scale * NEAR_COLUMNS / 2:
        return
    small = (_shrink(_shrink(image, disparity.shape[::-1]), size) for image in (left, right))
    coarse = _semi_global(next(small), next(small), NEAR_COLUMNS // 2) * np.float32(scale)
    _, patches, stats, _ = cv2.connectedComponentsWithStats((coarse > limit).view(np.uint8))
    large = np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > NEAR_SHARE * coarse.size) + 1
    if not len(large):
        return
    patches, coarse = (
        cv2.resize(x, disparity.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for x in (patches, coarse)
    )
    for patch in (patches == number for number in large):
        if np.mean(disparity[patch] > 0) < MATCHED_SHARE:
            disparity[patch] = coarse[patch]


def _rematch_far(left: Array, right: Array, disparity: Array, matched: Array) -> None:
    """Match distant things again at twice the width, where a cyclist parts from a wall."""
    rows, columns = disparity.shape
    shrink = left.shape[1] / (2 * columns)
    far = disparity < (FAR_DISPARITIES - 4) * shrink
    far_rows = np.flatnonzero(np.count_nonzero(far & matched, axis=1) > columns // 10)
    if len(far_rows) < 8:
        return
    band = slice(far_rows[0], far_rows[-1] + 1)
    wide = (_shrink(image, (2 * columns, rows))[band] for image in (left, right))
    fine = _semi_global(next(wide), next(wide), FAR_DISPARITIES)[:, ::2] * np.float32(shrink)
    better = far[band] & (fine > 0) & (np.abs(fine - disparity[band]) < 4 * shrink)
    np.copyto(disparity[band], fine, where=better)
    matched[band] |= better


def _shrink(image: Array, size: tuple[int, int]) -> Array:
    # At up to half size, bilinear sampling averages as the far slower area filter does.
    halving = image.shape[1] <= 2.01 * size[0]
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR if halving else cv2.INTER_AREA)


@kernel("void(f4[:, ::1], b1[:, ::1], i8)")
def _fill_rows(disparity: Array, matched: Array, widest: int) -> None:
    """Give each short gap its farther side: one camera alone sees it, so it is background."""
    rows, columns = disparity.shape
    for row in range(rows):
        start = 0
        for end in range(columns + 1):
            if end < columns and not matched[row, end]:
                continue
            if end > start:
                before = disparity[row, start - 1] if start > 0 else np.inf
                after = disparity[row, end] if end < columns else np.inf
                short = end - start <= widest and end - start < columns
                disparity[row, start:end] = min(before, after) if short else np.nan
            start = end + 1


def _refine(left: Array, right: Array, disparity: Array) -> tuple[Array, Array, Array]:
    """One Lucas-Kanade step against the pull towards whole pixels; its quality, and the texture."""
    # The filter's running sums would carry a NaN to the end of the image.
    start = cv2.patchNaNs(disparity.copy(), 0)
    smooth = cv2.blur(start, (3, 3))
    start = np.where(np.abs(smooth - start) < 0.5, smooth, disparity)
    sums = np.zeros((5, *disparity.shape), np.float32)
    _sum_gradients(left, right, start, sums)
    g, e, gg, ge, ee = (cv2.blur(plane, REFINE_WINDOW) for plane in sums)
    # Taking the means out makes the step blind to a difference in exposure.
    texture, pull, mismatch = gg - g * g + GRADIENT_FLOOR, ge - g * e, ee - e * e
    step = np.clip(pull / texture, -0.5, 0.5)
    quality = (texture - GRADIENT_FLOOR) / (texture + np.maximum(mismatch - step * pull, 0))
    return start + step, cv2.convertScaleAbs(quality, alpha=255), texture


@kernel("void(u1[:, ::1], u1[:, ::1], f4[:, ::1], f4[:, :, ::1])")
def _sum_gradients(left: Array, right: Array, disparity: Array, sums: Array) -> None:
    """Mean gradient g and brightness error e of each cell's full-size pixels, and products."""
    rows, columns = disparity.shape
    height, width = left.shape
    share, half, one = np.float32(0.25), np.float32(0.5), np.uint32(1)
    # Unsigned indices spare Numba a test for negative ones.
    firsts = ((np.arange(columns) + 0.5) * width / columns - 0.5).astype(np.uint32)
    for row in range(rows):
        top = max(int((row + 0.5) * height / rows - 0.5), 0)
        both = (np.uint32(top), np.uint32(min(top + 1, height - 1)))
        for column in range(columns):
            first = firsts[column]
            seen_at = np.float32(first) - disparity[row, column]
            if not (1 <= seen_at <= first < width - 3):
                continue
            whole = np.uint32(seen_at)
            part = seen_at - np.float32(whole)
            sg = se = sgg = sge = see = np.float32(0)
            for y in both:
                for k in (np.uint32(0), one):
                    x, near = first + k, np.float32(right[y, whole + k])
                    g = (np.float32(left[y, x + one]) - np.float32(left[y, x - one])) * half
                    e = near + part * (np.float32(right[y, whole + k + one]) - near)
                    e -= np.float32(left[y, x])
                    sg, se, sgg, sge, see = sg + g, se + e, sgg + g * g, sge + g * e, see + e * e
            sums[0, row, column], sums[1, row, column] = sg * share, se * share
            sums[2, row, column], sums[3, row, column] = sgg * share, sge * share
            sums[4, row, column] = see * share
