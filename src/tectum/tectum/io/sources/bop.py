"""The sets of the BOP benchmark: a scene, or all scenes of a split one after the other."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, PositiveFloat

from tectum.errors import TectumError, naming
from tectum.geometry.transforms import rigid
from tectum.io.calibration import calibration_from
from tectum.io.labels.boxes import Annotation, Annotations
from tectum.io.pictures import numbered_pictures
from tectum.io.sources.base import SourceOptions, choose_sequence, usual_rate
from tectum.io.sources.folder import Folder, FrameFiles
from tectum.io.text import read_json_as
from tectum.records import NANOSECONDS, Array, Object

CAMERAS = "scene_camera.json"
RATE = 30.0
"""At which images are taken to be numbered."""
LEAST_VISIBLE = 0.5
Matrix = Annotated[list[FiniteFloat], Field(min_length=9, max_length=9)]


class _Camera(BaseModel):
    """Lengths are in millimetres."""

    matrix: Matrix = Field(alias="cam_K")
    depth_scale: PositiveFloat | None = None
    rotation: Matrix | None = Field(None, alias="cam_R_w2c")
    shift: tuple[FiniteFloat, FiniteFloat, FiniteFloat] | None = Field(None, alias="cam_t_w2c")
    stamp_ns: int | None = None

    @property
    def pose(self) -> Array | None:
        if self.rotation is None or self.shift is None:
            return None
        back = np.reshape(self.rotation, (3, 3)).T
        return rigid(back, -back @ self.shift / 1000)


class _Instance(BaseModel):
    obj_id: int


class _Visibility(BaseModel):
    bbox_visib: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    visib_fract: float = 1.0


class _Image(NamedTuple):
    scene: Path
    number: int
    camera: _Camera
    depth: Path | None


def find_scenes(path: Path) -> list[Path]:
    """Of a scene, a split or a whole set, whose test split is meant."""
    for pattern in ("", "*/", "test*/*/", "val*/*/", "*/*/"):
        if files := sorted(path.glob(pattern + CAMERAS)):
            return [file.parent for file in files if file.parents[1] == files[0].parents[1]]
    return []


class BopScenes(Folder):
    kind = "BOP set"

    def __init__(self, path: Path, options: SourceOptions) -> None:
        scenes = {scene.resolve().name: scene for scene in find_scenes(path)}
        names = list(scenes)
        if options.sequence:
            names = [choose_sequence(path, names, options.sequence)]
        found = [entry for name in names for entry in _images_of(scenes[name])]
        self._images = [image for _, image in found]
        super().__init__(path, options, usual_rate([_stamp(x) for x in self._images], RATE))
        self.pictures = {index: picture for index, (picture, _) in enumerate(found)}

    def files(self, index: int) -> FrameFiles:
        image = self._images[index]
        with naming(image.scene / CAMERAS):
            lens = calibration_from((0, 0), image.camera.matrix)
        return FrameFiles(
            self.pictures[index],
            lens and replace(lens, cropped=True),  # as T-LESS's are, each in its own way
            _stamp(image),
            image.camera.pose,
            image.depth,
            image.camera.depth_scale and image.camera.depth_scale / 1000,
            follows=self._images[index - 1].scene == image.scene,
        )

    def annotations(self) -> Annotations:
        """The visible part's box. An object that is less than half visible is not scored."""
        scenes = {scene: _read_truth(scene) for scene in {image.scene for image in self._images}}
        return {n: scenes[x.scene].get(x.number, []) for n, x in enumerate(self._images)}


def _stamp(image: _Image) -> int:
    return image.camera.stamp_ns or round(image.number * NANOSECONDS / RATE)


def _images_of(scene: Path) -> list[tuple[Path, _Image]]:
    cameras = read_json_as(dict[int, _Camera], scene / CAMERAS)
    pictures = numbered_pictures(scene / "rgb", 0) or numbered_pictures(scene / "gray", 0)
    depths = numbered_pictures(scene / "depth", 0)
    for number in pictures.keys() - cameras.keys():
        raise TectumError(f"{scene / CAMERAS} has no image {number}; download the scene again")
    return [(x, _Image(scene, n, cameras[n], depths.get(n))) for n, x in pictures.items()]


def _read_truth(scene: Path) -> Annotations:
    instances = read_json_as(dict[int, list[_Instance]], scene / "scene_gt.json")
    visibilities = read_json_as(dict[int, list[_Visibility]], scene / "scene_gt_info.json")
    frames: Annotations = {number: [] for number in instances}
    for number, shown in instances.items():
        for place, (instance, seen) in enumerate(
            zip(shown, visibilities.get(number, []), strict=False)
        ):
            left, top, width, height = seen.bbox_visib
            if min(width, height) > 0:
                box = (left, top, left + width, top + height)
                found = Object(box, f"obj_{instance.obj_id:06d}", id=place)
                frames[number].append(Annotation(found, seen.visib_fract >= LEAST_VISIBLE))
    return frames
