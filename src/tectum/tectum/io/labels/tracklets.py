"""The 3D tracklets of a KITTI raw drive, as image boxes with the laser's distance."""

from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from tectum.errors import TectumError
from tectum.geometry.boxes import UNIT_CORNERS, side_of
from tectum.geometry.lenses import pinhole
from tectum.geometry.transforms import rigid, to_quaternion, transform_points
from tectum.io.kitti import Rig, read_scan
from tectum.io.labels.boxes import Annotation, Annotations
from tectum.io.text import read_text
from tectum.records import Array, Object

SCORED_RANGE = 35.0


def read_tracklets(path: Path) -> Annotations:
    """Unhidden, untruncated boxes within 35 m are scored. The file must lie in its drive."""
    drive = path.absolute().parent
    rig = Rig.of_day(drive.parent)
    frames: Annotations = defaultdict(list)
    try:
        tracklets = ElementTree.fromstring(read_text(path)).findall("tracklets/item")
        for track, tracklet in enumerate(tracklets):
            (first,) = _numbers(tracklet, "first_frame")
            for frame, pose in enumerate(tracklet.findall("poses/item"), start=int(first)):
                scan = drive / "velodyne_points" / "data" / f"{frame:010d}.bin"
                if annotation := _annotate(track, tracklet, pose, rig, scan):
                    frames[frame].append(annotation)
    except (ElementTree.ParseError, ValueError) as error:
        raise TectumError(f"{path} is no KITTI tracklet file ({error}); use the original") from None
    return dict(frames)


def _numbers(element: ElementTree.Element, *names: str) -> Array:
    return np.array([float(element.findtext(name, "")) for name in names])


def _annotate(
    track: int, tracklet: ElementTree.Element, pose: ElementTree.Element, rig: Rig, scan: Path
) -> Annotation | None:
    size = _numbers(tracklet, "l", "w", "h")
    yaw, occlusion, truncation = _numbers(pose, "rz", "occlusion", "truncation")
    centre = _numbers(pose, "tx", "ty", "tz") + np.array([0, 0, size[2] / 2])
    to_laser = rigid(Rotation.from_euler("z", yaw).as_matrix(), centre)
    to_camera = rig.from_laser @ to_laser
    corners = transform_points(to_camera, UNIT_CORNERS * size)
    if corners[:, 2].min() <= 0:
        return None
    camera = pinhole(rig.left)
    pixels = np.clip(camera.project(corners), 0, (camera.width, camera.height))
    if not np.ptp(pixels, axis=0).all():
        return None
    found = Object(
        box=(*pixels.min(axis=0).tolist(), *pixels.max(axis=0).tolist()),
        label=tracklet.findtext("objectType", "").lower(),
        id=track,
        position=tuple(to_camera[:3, 3].tolist()),
        size=tuple(size.tolist()),
        orientation=to_quaternion(to_camera),
        facing=side_of(
            np.arctan2(to_camera[0, 3], to_camera[2, 3])
            - np.arctan2(to_camera[0, 0], to_camera[2, 0])
        ),
        distance=_laser_distance(scan, to_laser, size, rig),
    )
    near = to_camera[2, 3] <= SCORED_RANGE
    return Annotation(found, scored=bool(occlusion == truncation == 0 and near))


def _laser_distance(scan: Path, to_laser: Array, size: Array, rig: Rig) -> float | None:
    if not scan.exists():
        return None
    points = read_scan(scan)
    inside = (np.abs(transform_points(np.linalg.inv(to_laser), points)) <= size / 2).all(axis=1)
    depths = transform_points(rig.from_laser, points[inside])[:, 2]
    return float(np.median(depths)) if depths.size else None
