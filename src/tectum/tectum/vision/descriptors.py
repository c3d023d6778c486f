"""Descriptions of an object's look."""

import cv2
import numpy as np

from tectum.records import Array, Object

HUES = 18
GREYS = 4


def crop(image: Array, found: Object) -> tuple[Array, Array]:
    """An object's picture, and its mask on the same grid."""
    height, width = image.shape[:2]
    left, top, right, bottom = np.rint(found.box).astype(int).tolist()
    left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
    picture = image[top : max(bottom, top + 1), left : max(right, left + 1)]
    mask = np.full((1, 1), 255, np.uint8) if found.mask is None else found.mask
    return picture, cv2.resize(mask, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def colour_histogram(picture: Array, mask: Array) -> Array:
    """Square roots of the shares of each hue and grey, so that a dot product is a similarity."""
    step = 1 + max(mask.shape) // 48
    hsv = cv2.cvtColor(picture[::step, ::step], cv2.COLOR_BGR2HSV)[mask[::step, ::step] > 0]
    hue, saturation, value = hsv.T.astype(float)
    colourful = np.clip((saturation * value / 255 - 10) / 30, 0, 1)
    # Each hue votes for its two nearest bins, so a slight tint moves the histogram slightly.
    lower, part = np.divmod(hue * HUES / 180, 1)
    hues = np.bincount(lower.astype(int), colourful * (1 - part), HUES)
    hues = hues + np.bincount((lower.astype(int) + 1) % HUES, colourful * part, HUES)
    greys = np.bincount((value * GREYS / 256).astype(int), 1 - colourful, GREYS)
    return np.sqrt(np.concatenate([hues, greys]) / max(len(hsv), 1))
