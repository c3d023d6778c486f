"""Users read Tectum's images with cv_bridge, so it is the reference for reading any."""

import cv2
import numpy as np
import pytest
from cv_bridge import CvBridge
from sensor_msgs.msg import CompressedImage, Image

from tectum import Pipeline
from tectum.io.ros import sensors
from tectum.io.ros.publishers import publishers_of
from tectum.simulate.hand import HandSimulation
from tectum.simulate.scenes import Simulation
from tectum_ros.messages import build

BRIDGE = CvBridge()
RANDOM = np.random.default_rng(0)


def image(pixels, encoding):
    height, width, step = *pixels.shape[:2], pixels[0].nbytes
    return Image(height=height, width=width, encoding=encoding, step=step, data=pixels.tobytes())


@pytest.mark.parametrize(
    ("encoding", "channels"),
    [("bgr8", 3), ("rgb8", 3), ("bgra8", 4), ("rgba8", 4), ("mono8", 1)]
    + [(f"bayer_{pattern}8", 1) for pattern in ("rggb", "bggr", "gbrg")],
)
def test_colour_is_decoded_as_cv_bridge_does(encoding, channels):
    pixels = RANDOM.integers(0, 256, (6, 8, channels), "u1").squeeze()
    message = image(pixels, encoding)
    assert np.array_equal(sensors.decode_image(message), BRIDGE.imgmsg_to_cv2(message, "bgr8"))


@pytest.mark.parametrize(
    ("dtype", "encoding", "unit"), [("u2", "mono16", 1e-3), ("f4", "32FC1", 1)]
)
def test_depth_is_decoded_as_cv_bridge_does(dtype, encoding, unit):
    message = image(RANDOM.integers(1, 5000, (6, 8)).astype(dtype), encoding)
    assert sensors.decode_depth(message) == pytest.approx(BRIDGE.imgmsg_to_cv2(message) * unit)


@pytest.mark.parametrize("form", ["jpg", "png"])
def test_compressed_images_are_decoded_as_cv_bridge_does(form):
    packed = cv2.imencode(f".{form}", RANDOM.integers(0, 256, (16, 16, 3), "u1"))[1]
    message = CompressedImage(format=form, data=packed.tobytes())
    assert np.array_equal(sensors.decode_image(message), BRIDGE.compressed_imgmsg_to_cv2(message))


@pytest.mark.parametrize("source", [Simulation("table", 2, 0.5), HandSimulation()])
def test_every_published_image_opens_in_cv_bridge(source):
    pipeline = Pipeline(source.profile)
    *_, result = map(pipeline.process, source.captures(0, 2))
    published = (x for topic in pipeline.outputs for x in publishers_of(topic.name, topic.record))
    made = {
        x.topic: x.make(result.records, build) for x in published if x.type == "sensor_msgs/Image"
    }
    images = {topic: BRIDGE.imgmsg_to_cv2(x) for topic, x in made.items() if x}
    assert len(images) > 1
    for topic, pixels in images.items():
        assert np.array_equal(pixels, sensors.decode_pixels(made[topic]), equal_nan=True)
    rgb = BRIDGE.imgmsg_to_cv2(made["frame/image"], "rgb8")
    assert np.array_equal(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), result.frame.image)
    if "depth" in result.records:
        assert np.array_equal(images["depth/image"], result.records["depth"].metres, equal_nan=True)
        for found in result.objects:
            mask = BRIDGE.imgmsg_to_cv2(sensors.encode_image(found.mask, result.header, build))
            assert np.array_equal(mask, found.mask)
