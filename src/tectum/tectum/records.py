"""The frozen values that stages hand to each other.

Units are metres, radians and pixels, in the camera's optical frame unless a header names another.
An unmeasured value is None (NaN inside an array). The `tectum_msgs` definitions derive from these
classes, comments included: run `make generate` after changing one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Picture: TypeAlias = Annotated[Array, "picture"]
Tensor: TypeAlias = Annotated[Array, "tensor"]
Transform: TypeAlias = Annotated[Array, "transform"]
Box: TypeAlias = Annotated[tuple[float, ...], "box"]
Point: TypeAlias = Annotated[tuple[float, ...], "point"]
Vector: TypeAlias = Annotated[tuple[float, ...], "vector"]
Quaternion: TypeAlias = Annotated[tuple[float, ...], "quaternion"]
Covariance: TypeAlias = Annotated[tuple[float, ...], "covariance"]

UNKNOWN = "unknown"
STILL_FRAME = "odom"
"""The frame of a recording's own poses."""
SIDES = ("back", "left", "front", "right")
"""Of `Object.facing`, a quarter turn anticlockwise apart."""
NANOSECONDS = 1_000_000_000
FILLED = 1
"""The confidence of a depth that was filled in from its neighbours."""


@dataclass(frozen=True)
class Header:
    """When a record's image was taken, and the frame that its coordinates use."""

    stamp_ns: int
    frame_id: str

    @property
    def seconds(self) -> float:
        return self.stamp_ns / NANOSECONDS


@dataclass(frozen=True)
class Camera:
    """A rectified pinhole camera. Pixel centres lie at whole coordinates."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    baseline: float | None = None
    """Metres to the right camera of a stereo pair."""

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def intrinsics(self) -> Array:
        """fx, fy, cx and cy, for a kernel."""
        return np.array((self.fx, self.fy, self.cx, self.cy), float)

    def resized(self, width: int, height: int) -> Camera:
        """The camera of the same view, resampled to another size."""
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return Camera(width, height, self.fx * sx, self.fy * sy, cx, cy, self.baseline)

    def rays(self, columns: Any, rows: Any) -> tuple[Array, Array]:
        """Of these columns, x over z; and of these rows, y over z."""
        return (columns - self.cx) / self.fx, (rows - self.cy) / self.fy

    def unproject(self, column: Any, row: Any, depth: Any) -> Array:
        """The points (..., 3) seen at these pixels and depths."""
        x, y = self.rays(column, row)
        return np.stack(np.broadcast_arrays(x * depth, y * depth, depth), axis=-1)

    def project(self, points: Array) -> Array:
        """The pixels (..., 2) at which points in front of the camera are seen."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)


@dataclass(frozen=True)
class Calibration:
    """A camera as its driver describes it, in the terms of `sensor_msgs/CameraInfo`."""

    width: int
    height: int
    projection: tuple[float, ...]
    """P, 3 x 4 by rows: the rectified camera."""
    intrinsics: tuple[float, ...] | None = None
    """K, 3 x 3 by rows. None says that the images are rectified already."""
    distortion: tuple[float, ...] = ()
    model: str = "plumb_bob"
    rotation: tuple[float, ...] = (1, 0, 0, 0, 1, 0, 0, 0, 1)
    cropped: bool = False
    """Whether its source says that the images are cut out, so that the centre may lie anywhere."""


@dataclass(frozen=True)
class Object:
    """A thing in view: a region, a detection or a track. Unmeasured numbers are NaN."""

    box: Box
    """Left, top, right and bottom, in pixels from the image's top left corner."""
    label: str = UNKNOWN
    score: float = 1.0
    """From 0 to 1."""
    id: int = -1
    """Stays the same while the object is tracked; -1 before the tracker."""
    position: Point | None = None
    """Centre of the 3D box."""
    size: Vector | None = None
    """Along the object's own axes: x is its long side and z is up."""
    orientation: Quaternion | None = None
    velocity: Vector | None = None
    """Over the ground where the camera's pose is known, or else relative to the camera."""
    covariance: Covariance | None = None
    """Of the position, 3 x 3 by rows."""
    bridged: bool = False
    """True for a box that was predicted and not seen."""
    raw_score: float | None = None
    """What the detector made of it without any context."""
    threshold: float = 0.0
    """The score from which its detector would report it."""
    facing: str | None = None
    """The side that it shows the camera, front or back, or the way it faces: left or right."""
    distance: float | None = None
    """Median depth (optical z) of the visible surface."""
    distance_source: str | None = None
    """stereo, depth or lidar; support, if it has no readings and stands on one; or learned."""
    learned_distance: float | None = None
    """Predicted from the neural maps, before this frame's measurement is learnt."""
    learned_spread: float | None = None
    """Standard deviation of learned_distance, in metres."""
    mask: Picture | None = None
    """Non-zero on the object; stretch it over the box."""
    points: Tensor | None = None
    """Up to 1,000 points (n, 3) of its visible surface."""

    def but(self, **changes: Any) -> Object:
        """What `dataclasses.replace` gives, five times as fast: each stage copies every object."""
        twin = object.__new__(Object)
        twin.__dict__.update(self.__dict__, **changes)
        return twin


@dataclass(frozen=True)
class ObjectArray:
    """The objects of one frame."""

    header: Header
    objects: tuple[Object, ...] = ()


@dataclass(frozen=True, eq=False)
class Link:
    """Where a TF frame is at an image's stamp."""

    name: str
    from_camera: Transform


@dataclass(frozen=True, eq=False)
class Capture:
    """What a recording or a driver gives for one instant: decoded and paired, not yet rectified."""

    header: Header
    image: Picture | None
    """8-bit BGR. None in a recording of boxes alone, or while only a second sensor works."""
    calibration: Calibration | None = None
    right: Picture | None = None
    right_calibration: Calibration | None = None
    depth: Picture | None = None
    """Float32 metres along optical z, on the image's pixel grid."""
    points: Tensor | None = None
    """Laser points (n, 3) in the camera's frame."""
    pose: Transform | None = None
    """4 x 4, from the camera to a frame that stands still."""
    target_frame: str | None = None
    to_target: Transform | None = None
    links: tuple[Link, ...] = ()
    detections: tuple[Object, ...] = ()
    """Another detector's boxes."""
    second: Picture | None = None
    """Another depth sensor's metres, for hands."""
    second_calibration: Calibration | None = None
    index: int = 0
    name: str | None = None
    pose_frame: str = STILL_FRAME
    """The frame that `pose` leads to."""
    assumed_depth_unit: float | None = 1.0
    """Metres for each stored unit of depth, by convention. None where the source states it."""
    fault: str | None = None
    """Why nothing in it may be placed in 3D, and the remedy."""
    follows: bool = True
    """False where a recording starts another scene."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One instant of the camera, rectified. An image that is absent has no pixels."""

    header: Header
    image: Picture | None
    camera: Camera | None = None
    """Absent while the camera is uncalibrated."""
    pose: Transform | None = None
    """From the camera to a frame that stands still."""
    target_frame: str | None = None
    """The frame in which 3D results are wanted."""
    to_target: Transform | None = None
    links: tuple[Link, ...] = ()
    """The frames that stages have asked for, as far as TF knows them."""
    follows: bool = True
    """False when this frame does not continue the last: a still, or a jump back in time."""
    pose_frame: str = STILL_FRAME
    """The frame that `pose` leads to."""

    def transform_to(self, name: str) -> Transform | None:
        """From the camera to its own frame, the target frame, the pose's or one of the links."""
        known = {self.pose_frame: self.pose, self.target_frame: self.to_target}
        known |= {x.name: x.from_camera for x in self.links}
        return np.eye(4) if name in ("", self.header.frame_id) else known.get(name)


@dataclass(frozen=True, eq=False)
class Ranging:
    """What a frame has to measure depth with. It travels apart, as only one stage needs it."""

    header: Header
    right: Picture | None = None
    """The other image of a stereo pair."""
    depth: Picture | None = None
    """A depth camera's metres along optical z."""
    points: Tensor | None = None
    """Laser points (n, 3)."""
    second: Picture | None = None
    """Another depth sensor's metres, for hands."""
    second_camera: Camera | None = None

    def sources(self) -> list[str]:
        """The sources of depth on offer, the best first."""
        streams = {"depth": self.depth, "stereo": self.right, "lidar": self.points}
        return [name for name, stream in streams.items() if stream is not None]


@dataclass(frozen=True)
class Support:
    """A level surface that things stand on. A point p lies normal . p + offset above it."""

    normal: Vector
    offset: float


@dataclass(frozen=True, eq=False)
class Depth:
    """Measured depth and the lie of the land. All images share the grid of `camera`."""

    header: Header
    source: str | None = None
    """stereo, depth or lidar; empty when nothing was measured."""
    camera: Camera | None = None
    metres: Picture | None = None
    """Along optical z; NaN where invalid."""
    confidence: Picture | None = None
    """0 is invalid, 1 is filled in from neighbours, and 2 to 255 are measured."""
    error: float = 0.0
    """Standard deviation of a measurement at 1 m. It grows with the square of the distance."""
    supports: tuple[Support, ...] = ()
    """The lowest first."""
    elevation: Picture | None = None
    """Height over the support below; NaN where unknown."""
    free: Picture | None = None
    """Non-zero on the lowest support, up to the first obstacle."""


@dataclass(frozen=True, eq=False)
class Saliency:
    """Where a frame draws attention."""

    header: Header
    map: Picture | None = None
    """From 0 to 1, over the whole image at a reduced size."""
    points: Tensor | None = None
    """Points of interest (n, 2) as column and row of the full image, in the order visited."""


@dataclass(frozen=True)
class Expectation:
    """Where a track should be seen, and how sure of it the detector has been."""

    label: str
    box: Box
    drift: Box
    """Pixels a second of each edge."""
    odds: float
    """The mean log-odds of its latest sightings, without any context."""
    presence: float
    """The share of the latest moments in which it was seen."""
    seconds_left: float
    """After which it is expected no more, unless the detector itself sees it again."""
    seen: bool
    """Whether the last frame showed it."""


@dataclass(frozen=True)
class Forecast:
    """What the tracks of one frame expect."""

    header: Header
    expectations: tuple[Expectation, ...] = ()


@dataclass(frozen=True, eq=False)
class StaticPrior:
    """Where a class is usually found."""

    label: str
    perspective: tuple[float, ...]
    """A box's usual height is linear in its foot's row and column, and 1; over the focal length."""
    gains: Tensor
    """Log-odds to add, for each quantity and each neuron of its code."""


@dataclass(frozen=True, eq=False)
class Priors:
    """What context expects of a frame, before a detector has looked."""

    header: Header
    lens: Camera
    """The camera, or a nominal one if it is uncalibrated."""
    learnt: tuple[StaticPrior, ...] = ()
    expectations: tuple[Expectation, ...] = ()
    strength: float = 0.0
    """Of the expectations."""
    late: bool = False
    """Whether they act after selection, and not before."""


@dataclass(frozen=True, eq=False)
class Confidence:
    """The cells of all confidence maps that are not next to zero."""

    header: Header
    lens: Camera
    boxes: Tensor
    """What each cell (n, 4) stands for."""
    before: Tensor
    """Its probability without the priors."""
    after: Tensor


@dataclass(frozen=True)
class Axis:
    """What the place of a neuron in a map stands for."""

    kind: str
    """linear, log, angle, classes, or sheet for a self-organised map."""
    low: float = 0.0
    """Value of the first neuron of a linear or log axis."""
    high: float = 1.0
    labels: tuple[str, ...] = ()
    """Class of each neuron."""


@dataclass(frozen=True, eq=False)
class NeuralMap:
    """Population codes of one quantity: activity's place is the value, its height the trust."""

    header: Header
    axis: Axis
    ids: tuple[int, ...]
    """The object that each code describes."""
    activity: Tensor
    """Shape (len(ids), rows, columns). All zero says nothing."""
    values: tuple[float, ...] = ()
    """What each code on a linear or log axis reads as; NaN where it says nothing."""
    spreads: tuple[float, ...] = ()
    """Standard deviation of each predicted value."""
    origin: str = ""
    """The camera that it comes from. What is learnt from the map is filed under this."""


@dataclass(frozen=True, eq=False)
class View:
    """One look at a taught object."""

    label: str
    picture: Picture
    mask: Picture
    points: Tensor | None = None


@dataclass(frozen=True)
class Signal:
    """Where a few numbers are found: a field of a topic, perhaps as it was a while ago."""

    topic: str
    field: str
    """Such as `linear.x`, `position`, `position[2]` or, in a JointState, `position[elbow]`."""
    delay: float = 0.0
    max_age: float = 1.0
    """Seconds for which the topic's last message stands."""


@dataclass(frozen=True)
class Reading:
    """The numbers of one signal. There are none if it is silent or stale."""

    signal: Signal
    values: tuple[float, ...] = ()


@dataclass(frozen=True)
class Readings:
    """All signals at one instant."""

    header: Header
    readings: tuple[Reading, ...]


@dataclass(frozen=True, eq=False)
class Stranger:
    """An unknown object that has been met several times. The Teach action can name it by its id."""

    id: int
    visits: int
    picture: Picture


@dataclass(frozen=True, eq=False)
class StrangerArray:
    """The unknown objects that keep coming back, the most frequent first."""

    header: Header
    strangers: tuple[Stranger, ...] = ()


@dataclass(frozen=True)
class Zone:
    """A box along the axes of a TF frame."""

    frame: str
    centre: Point
    size: Vector


@dataclass(frozen=True, eq=False)
class Hand:
    """A hand as one sensor sees it, in that sensor's pixels and optical frame."""

    sensor: int
    """0 or 1."""
    box: Box
    position: Point
    relief: Picture
    """Metres behind its middle, on a grid of fixed pitch whatever its distance; NaN beside it."""


@dataclass(frozen=True)
class HandEvent:
    """A sign that was made, told once."""

    header: Header
    kind: str
    """posture or gesture."""
    label: str
    score: float


@dataclass(frozen=True, eq=False)
class Hands:
    """The hand in the volume of interest, if there is one."""

    header: Header
    volume: Zone
    hands: tuple[Hand, ...] = ()
    """One for each sensor that sees it."""
    posture: str | None = None
    """A taught one or unknown; empty without a hand."""
    score: float = 0.0
    event: HandEvent | None = None
