"""PCD and PLY files."""

from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.geometry.lenses import ideal_calibration
from tectum.records import Array, Camera, Capture, Header

CLOUD_SUFFIXES = (".pcd", ".ply")
MAX_BYTES = 500_000_000


def read_cloud(path: Path) -> tuple[Array, Array | None]:
    """Points (rows, columns, 3) and BGR colours, if any. An unorganised cloud has one row."""
    if path.stat().st_size > MAX_BYTES:
        raise TectumError(f"{path} is over {MAX_BYTES // 10**6} MB; cut the object out of it")
    try:
        if path.suffix.lower() == ".pcd":
            from pypcd4 import PointCloud

            cloud = PointCloud.from_path(path)
            table, rows = cloud.pc_data, cloud.metadata.height
        else:
            from trimesh.exchange.ply import load_ply

            with path.open("rb") as file:
                content = load_ply(file)
            colours = content.get("vertex_colors")
            if colours is not None:
                full = 255 if colours.dtype.kind == "f" and colours.max() <= 1 else 1
                colours = (colours[None, :, 2::-1] * full).astype("u1")
            return content["vertices"][None].astype("f4"), colours
        points = np.stack([table[axis] for axis in "xyz"], axis=-1).reshape(rows, -1, 3)
    except Exception as error:  # either parser fails in many ways on a damaged file
        raise TectumError(f"{path} is damaged or no cloud ({error}); save it again") from None
    packed = next((table[name] for name in ("rgb", "rgba") if name in table.dtype.names), None)
    if packed is None:
        return points.astype("f4"), None
    colours = np.ascontiguousarray(packed).view(np.uint8).reshape(rows, -1, 4)
    return points.astype("f4"), colours[..., :3]


def as_capture(points: Array, colours: Array | None) -> Capture:
    """An organised cloud as the images of the camera that took it."""
    height, width = points.shape[:2]
    rows, columns = np.nonzero(np.isfinite(points).all(axis=2) & (points[..., 2] > 0))
    if len(rows) < 100 or not (np.ptp(rows) and np.ptp(columns)):
        raise TectumError("the cloud has next to no points ahead; save it in the optical frame")
    rays = points[rows, columns, :2] / points[rows, columns, 2:]
    (fx, cx), (fy, cy) = np.polyfit(rays[:, 0], columns, 1), np.polyfit(rays[:, 1], rows, 1)
    if min(fx, fy) <= 0 or np.std(fx * rays[:, 0] + cx - columns) > 2:
        raise TectumError("the cloud fits no pinhole camera; save it in the optical frame")
    image = np.zeros((height, width, 3), np.uint8) if colours is None else colours.copy()
    lens = ideal_calibration(Camera(width, height, fx, fy, cx, cy))
    return Capture(Header(0, "camera"), image, lens, depth=points[..., 2].copy())
