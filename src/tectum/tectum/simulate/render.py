"""Ray tracing of textured boxes and cylinders on a floor. The world has z up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from tectum._util.compiled import kernel
from tectum.geometry.transforms import rigid
from tectum.records import Array, Camera

FLOOR, SKY = -1, -2


@dataclass(frozen=True)
class Body:
    """An upright box, or a cylinder inside that box."""

    label: str | None
    """None for scenery, which is no object."""
    size: tuple[float, float, float]
    foot: tuple[float, float, float]
    """The middle of its bottom face."""
    colour: tuple[float, float, float]
    """BGR."""
    yaw: float = 0.0
    round: bool = False
    grain: float = 0.02
    """Metres between the spots of its texture."""
    parts: tuple["Body", ...] = ()
    """What is drawn in its place."""

    @property
    def pose(self) -> Array:
        centre = np.add(self.foot, (0, 0, self.size[2] / 2))
        return rigid(Rotation.from_euler("z", self.yaw).as_matrix(), centre)


def camera_pose(position: Sequence[float], yaw: float = 0.0, pitch: float = 0.0) -> Array:
    """An optical frame that looks along the world's x, turned left by yaw and down by pitch."""
    optical = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
    return rigid(Rotation.from_euler("ZY", (yaw, pitch)).as_matrix() @ optical, position)


def render(
    bodies: Sequence[Body], camera: Camera, pose: Array, floor_grain: float
) -> tuple[Array, Array, Array]:
    """Colour, true depth (NaN in the sky), and the index of the body that each pixel shows."""
    shape = (camera.height, camera.width)
    depth, owner = np.full(shape, np.inf, np.float32), np.full(shape, SKY, np.int32)
    image = np.full((*shape, 3), (235, 222, 205), np.uint8)
    lens = np.array([camera.fx, camera.fy, camera.cx, camera.cy])
    floor = Body(None, (2e3, 2e3, 1.0), (0, 0, -1.0), (140, 143, 146), grain=floor_grain)
    drawn = [(index, part) for index, body in enumerate(bodies) for part in body.parts or (body,)]
    for index, body in [*drawn, (FLOOR, floor)]:
        view = np.linalg.solve(body.pose, pose)
        half, colour = np.divide(body.size, 2), np.array(body.colour, float)
        _trace(lens, view, half, body.round, colour, body.grain, index, image, depth, owner)
    return image, np.where(owner == SKY, np.float32(np.nan), depth), owner


@kernel("f8(i8, i8, i8)")
def _spot(i: int, j: int, k: int) -> float:
    mixed = (i * 73856093 ^ j * 19349663 ^ k * 83492791) & 0xFFFFFFF
    return (((mixed ^ mixed >> 13) * 1274126177 >> 11) & 1023) / 1023


@kernel("f8(f8, f8, i8)")
def _noise(u: float, v: float, layer: int) -> float:
    """Smooth value noise from 0 to 1."""
    i, j = int(np.floor(u)), int(np.floor(v))
    s, t = u - i, v - j
    low = (1 - s) * _spot(i, j, layer) + s * _spot(i + 1, j, layer)
    high = (1 - s) * _spot(i, j + 1, layer) + s * _spot(i + 1, j + 1, layer)
    return (1 - t) * low + t * high


@kernel("UniTuple(f8, 2)(f8, f8, f8)")
def _slab(origin: float, ray: float, half: float) -> tuple[float, float]:
    one, other = (-half - origin) / ray, (half - origin) / ray
    return min(one, other), max(one, other)


@kernel(
    "void(f8[::1], f8[:, ::1], f8[::1], b1, f8[::1], f8, i8, u1[:, :, ::1], f4[:, ::1], i4[:, ::1])"
)
def _trace(
    lens: Array,
    view: Array,
    half: Array,
    round_: bool,
    colour: Array,
    grain: float,
    index: int,
    image: Array,
    depth: Array,
    owner: Array,
) -> None:
    """Draw one body wherever it is nearest. `view` is the camera's pose in the body's frame."""
    ox, oy, oz = view[0, 3], view[1, 3], view[2, 3]
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            x, y = (column - lens[2]) / lens[0], (row - lens[3]) / lens[1]
            dx = view[0, 0] * x + view[0, 1] * y + view[0, 2]
            dy = view[1, 0] * x + view[1, 1] * y + view[1, 2]
            dz = view[2, 0] * x + view[2, 1] * y + view[2, 2]
            near_z, far_z = _slab(oz, dz, half[2])
            if round_:
                a, b = dx * dx + dy * dy, ox * dx + oy * dy
                root = b * b - a * (ox * ox + oy * oy - half[0] ** 2)
                if root < 0:
                    continue
                near_x, far_x = (-b - np.sqrt(root)) / a, (-b + np.sqrt(root)) / a
                near_y, far_y = near_x, far_x
            else:
                near_x, far_x = _slab(ox, dx, half[0])
                near_y, far_y = _slab(oy, dy, half[1])
            z = max(near_x, near_y, near_z)
            if not 0 < z <= min(far_x, far_y, far_z, depth[row, column]):
                continue
            px, py, pz = ox + z * dx, oy + z * dy, oz + z * dz
            if z == near_z:
                u, v, light = px, py, 1.0
            elif round_:
                u, v, light = np.arctan2(py, px) * half[0], pz, 0.85 + 0.1 * py / half[0]
            else:
                u, v, light = (py, pz, 0.9) if z == near_x else (px, pz, 0.78)
            texture = 0.5
            for octave in range(3):
                # Spots finer than a pixel fade, as they do through a lens.
                spacing = grain * 4.0**octave
                visible = min(spacing * lens[0] / z / 2, 1.0) ** 2
                texture += 0.4 * visible * (_noise(u / spacing, v / spacing, index + octave) - 0.5)
            for channel in range(3):
                image[row, column, channel] = min(
                    colour[channel] * light * (0.7 + 0.6 * texture), 255
                )
            depth[row, column], owner[row, column] = z, index
