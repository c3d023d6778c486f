"""What TF says of a camera at an image's stamp."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tectum.geometry.transforms import TransformTree
from tectum.io.ros import sensors
from tectum.io.ros.types import Message
from tectum.records import STILL_FRAME, Array, Header, Link

LEVEL = 0.3
"""An axis with less of a vertical part counts as level."""


@dataclass(frozen=True)
class Placement:
    """A transform is None where TF does not give it."""

    frame: str
    """The camera's optical frame."""
    pose: Array | None
    pose_frame: str
    target_frame: str | None
    to_target: Array | None
    links: tuple[Link, ...]
    from_cloud: Array | None
    from_depth: Array | None
    missing: frozenset[str]
    """What is wanted, and may yet come."""
    fault: str | None


class CameraFrames:
    """Listens to TF for one camera."""

    def __init__(self, target_frame: str | None, links: Sequence[str]) -> None:
        self.tree = TransformTree()
        self._target_frame, self._links = target_frame, links
        self._proven_optical: set[str] = set()

    def add(self, message: Message, *, static: bool) -> None:
        for link in message.transforms:
            parent, move = sensors.decode_header(link), link.transform
            pose = sensors.components(move.translation) + sensors.components(move.rotation, "xyzw")
            child = sensors.frame_name(link.child_frame_id)
            self.tree.add(parent.frame_id, child, None if static else parent.stamp_ns, pose)

    def jumps_back(self, message: Message, camera: str) -> bool:
        """Whether a TF message shows that the clock of the camera's own chain was reset."""
        return any(
            self.tree.jumps_back(child, sensors.stamp_of(link))
            and child in self.tree.ancestors(camera)
            for link in message.transforms
            if (child := sensors.frame_name(link.child_frame_id))
        )

    def place(self, image: Header, partners: Mapping[str, str], *, wants_pose: bool) -> Placement:
        """`partners` holds the frames of the `depth` image and the `cloud`, if there are any."""
        tree, stamp, camera = self.tree, image.stamp_ns, self._optical(image.frame_id)
        still = tree.still_frame(camera)
        pose = tree.lookup(still, camera, stamp) if still else None
        found = {"pose": pose} if wants_pose else {}
        if self._target_frame:
            found["target"] = tree.lookup(self._target_frame, camera, stamp)
        links = {name: tree.lookup(name, camera, stamp) for name in self._links}
        found |= {f"link {name}": transform for name, transform in links.items()}
        if "cloud" in partners:
            found["cloud frame"] = tree.lookup(camera, partners["cloud"], stamp)
        if partners.get("depth"):
            found["depth frame"] = tree.lookup(camera, self._optical(partners["depth"]), stamp)
        return Placement(
            camera,
            pose,
            still or STILL_FRAME,
            self._target_frame,
            found.get("target"),
            tuple(Link(name, x) for name, x in links.items() if x is not None),
            found.get("cloud frame"),
            found.get("depth frame", np.eye(4)),
            frozenset(name for name, transform in found.items() if transform is None),
            _not_optical(camera) if self._is_body_frame(camera, stamp) else None,
        )

    def _optical(self, frame: str) -> str:
        """Simulators stamp images with the camera's body. Its optical frame is at the same spot."""
        for child in self.tree.optical_children(frame):
            turn = self.tree.lookup(frame, child, 0)
            if turn is not None and np.abs(turn[:3, 3]).max() < 1e-3:
                return child
        return frame

    def _is_body_frame(self, frame: str, stamp_ns: int) -> bool:
        """Whether it stands as a body does, with y to the side, where an image has y down."""
        if "optical" in frame.lower() or frame in self._proven_optical:
            return False
        if self.tree.optical_children(frame):
            return True
        # A lone camera's tree may be rooted in an optical frame; a robot's has z up.
        bases = (name for name in self.tree.ancestors(frame)[:0:-1] if "base" in name)
        upright = self.tree.still_frame(frame) or next(bases, None)
        if not upright or (pose := self.tree.lookup(upright, frame, stamp_ns)) is None:
            return False
        x_rises, y_rises, z_rises = pose[2, :3]
        if abs(y_rises) > LEVEL:
            self._proven_optical.add(frame)
            return False
        # Looking straight down, a body differs from a camera on its side by its name alone.
        return bool(z_rises > LEVEL or (x_rises < -LEVEL and frame.endswith("link")))


def _not_optical(frame: str) -> str:
    return (
        f"the images' frame '{frame}' has x forward and z up; stamp them with an optical frame "
        "(z forward, y down) that has 'optical' in its name"
    )
