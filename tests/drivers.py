"""Publishers that imitate camera drivers: their topics, encodings, frames and QoS."""

import time
from functools import cache
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np
from rclpy.qos import qos_profile_sensor_data

from tectum.io.depth import depth_in_millimetres
from tectum.io.ros import sensors
from tectum.records import Header
from tectum.simulate.scenes import Simulation
from tectum_ros.messages import build

ENCODERS = {
    "bgr8": lambda x: x,
    "rgb8": lambda x: x[..., ::-1],
    "bgra8": lambda x: cv2.cvtColor(x, cv2.COLOR_BGR2BGRA),
    "yuv422_yuy2": lambda x: cv2.cvtColor(x, cv2.COLOR_BGR2YUV_YUY2),
    "16UC1": depth_in_millimetres,
    "32FC1": lambda x: np.where(np.isnan(x), np.float32(np.inf), x),
}


class Stream(NamedTuple):
    role: str
    topic: str
    encoding: str
    info: str | None = "camera_info"
    frame: str = "optical"
    late_ms: int = 0


DRIVERS = {
    "realsense": [
        Stream("image", "/camera/camera/color/image_raw", "rgb8"),
        Stream("depth", "/camera/camera/aligned_depth_to_color/image_raw", "16UC1"),
        Stream("depth", "/camera/camera/depth/image_rect_raw", "16UC1", frame="depth_optical"),
    ],
    "zed": [
        Stream("image", "/zed/zed_node/rgb/color/rect/image", "bgra8"),
        Stream("depth", "/zed/zed_node/depth/depth_registered", "32FC1"),
    ],
    "oak": [
        Stream("image", "/oak/rgb/image_raw", "bgr8"),
        Stream("depth", "/oak/stereo/image_raw", "16UC1", late_ms=8),
    ],
    "orbbec": [
        Stream("image", "/camera/color/image_raw", "rgb8"),
        Stream("depth", "/camera/depth/image_raw", "16UC1"),
    ],
    "usb_cam": [Stream("image", "/image_raw", "yuv422_yuy2")],
    "gazebo": [
        Stream("image", "/rgbd_camera/image", "rgb8"),
        Stream("depth", "/rgbd_camera/depth_image", "32FC1", info=None),
    ],
    "kitti": [
        Stream("image", "/kitti/camera_color_left/image_raw", "bgr8"),
        Stream("right", "/kitti/camera_color_right/image_raw", "bgr8"),
    ],
}


@cache
def still(scene, scale=0.5):
    return next(Simulation(scene, 1, scale).captures())


def image_message(pixels, encoding, header):
    pixels = np.ascontiguousarray(ENCODERS[encoding](pixels))
    message = sensors.encode_image(pixels.view("u1").reshape(len(pixels), -1), header, build)
    message.width, message.encoding = pixels.shape[1], encoding
    return message


class Driver:
    """Publishes a capture, or a list of them, over and over while the graph's probe spins."""

    def __init__(self, graph, streams, capture, hertz=10, best_effort=False, silent=()):
        self._probe, self._outputs, self.sent = graph.probe, [], {}
        qos = qos_profile_sensor_data if best_effort else 10
        captures = capture if isinstance(capture, list) else [capture]
        capture = captures[0]
        for stream in streams:
            header = Header(0, stream.frame)
            images = (getattr(x, stream.role) for x in captures)
            made = {stream.topic: [image_message(x, stream.encoding, header) for x in images]}
            if stream.info:
                lens = capture.right_calibration if stream.role == "right" else capture.calibration
                topic = f"{stream.topic.rpartition('/')[0]}/{stream.info}"
                made = {topic: [sensors.encode_calibration(lens, header, build)]} | made
            for topic, messages in made.items():
                publisher = self._probe.create_publisher(type(messages[0]), topic, qos)
                self._outputs.append(
                    (publisher, cycle(messages), stream.late_ms, topic not in silent)
                )
        self._timer = self._probe.create_timer(1 / hertz, self._publish)

    def close(self):
        self._probe.destroy_timer(self._timer)
        for publisher, *_ in self._outputs:
            self._probe.destroy_publisher(publisher)

    def _publish(self):
        stamp = time.time_ns()
        for publisher, messages, late_ms, speaks in self._outputs:
            message = next(messages)
            message.header.stamp = sensors.encode_time(stamp + late_ms * 10**6, build)
            if speaks:
                publisher.publish(message)
        self.sent[stamp] = time.monotonic()
