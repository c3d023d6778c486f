"""Boxes on photos that EXIF turns. Tectum sees them upright; a labelling tool may not have."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from tectum.errors import TectumError
from tectum.io.labels.boxes import Annotation, Annotations
from tectum.records import Box

Size = tuple[float, float]
MIRRORED_X, MIRRORED_Y = (2, 3, 6, 7), (3, 4, 7, 8)
"""The EXIF orientations that mirror an axis, once those from 5 on have swapped the two."""


class Photo:
    """As far as its header tells."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with Image.open(path) as image:
                self.stored_size: Size = image.size
                orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        except (OSError, Image.DecompressionBombError):
            raise TectumError(f"{path} is damaged or too large; replace it") from None
        self._orientation: int = orientation if orientation in range(1, 9) else 1
        self.size = self.stored_size[::-1] if self._orientation > 4 else self.stored_size
        """Width and height when upright."""

    def is_on_its_side(self, labelled: Size) -> bool:
        """Whether labels that state this size were drawn on it as stored, a quarter turn off."""
        crossed = (labelled[0] - labelled[1]) * (self.size[0] - self.size[1]) < 0
        if crossed and self._orientation <= 4:
            raise TectumError(
                f"{self._path} is {self.size[0]} x {self.size[1]} but was labelled as "
                f"{labelled[0]:g} x {labelled[1]:g}; turn it back, or label it again"
            )
        return crossed

    def placed(self, box: Box, labelled: Size, *, as_stored: bool) -> Box:
        """A box that was drawn at another size, and perhaps without regard to EXIF."""
        shares = np.reshape(box, (2, 2)) / labelled
        if as_stored:
            shares = shares[:, ::-1] if self._orientation > 4 else shares
            mirrored = (self._orientation in MIRRORED_X, self._orientation in MIRRORED_Y)
            shares = np.sort(np.where(mirrored, 1 - shares, shares), axis=0)
        return tuple((shares * self.size).round(9).ravel().tolist())


def set_upright(
    frames: Annotations, sizes: Mapping[int, Size], pictures: Mapping[int, Path]
) -> Annotations:
    """`sizes` are those that the labels state. One photo on its side shows that the tool ignored
    EXIF, which the size of a photo that is upside down cannot show."""
    photos = {n: Photo(pictures[n]) for n in frames if n in pictures and all(sizes.get(n, (0,)))}
    sideways = {n for n, photo in photos.items() if photo.is_on_its_side(sizes[n])}

    def placed(frame: int, entry: Annotation) -> Annotation:
        photo = photos[frame]
        as_stored = frame in sideways or (bool(sideways) and photo.size == photo.stored_size)
        box = photo.placed(entry.object.box, sizes[frame], as_stored=as_stored)
        return replace(entry, object=entry.object.but(box=box))

    return frames | {n: [placed(n, entry) for entry in frames[n]] for n in photos}
