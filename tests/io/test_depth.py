from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from tectum import TectumError, open_source
from tectum.geometry.lenses import ideal_calibration
from tectum.geometry.transforms import rigid
from tectum.io.ros import sensors
from tectum.io.ros.recording import Recorded, write_bag
from tectum.io.ros.types import build
from tectum.records import Camera, Header

COLOUR = Camera(320, 240, 300, 300, 160, 120)
DEPTH = Camera(212, 160, 130, 130, 104, 82)
DEPTH_TO_COLOUR = rigid(cv2.Rodrigues(np.array([0.02, -0.03, 0.01]))[0], (0.05, 0.01, -0.02))


def card_before_a_wall(rays, pose):
    """Depth along rays of z = 1, of a card 30 cm wide at 1 m and a wall at 2 m."""
    directions, origin = rays @ pose[:3, :3].T, pose[:3, 3]
    card, wall = ((z - origin[2]) / directions[..., 2] for z in (1, 2))
    on_card = (np.abs(origin + card[..., None] * directions)[..., :2] < 0.15).all(axis=-1)
    return np.where(on_card, card, wall).astype("f4")


def rays_of(camera, distortion=None):
    pixels = np.dstack(np.indices((camera.height, camera.width), float)[::-1])
    rays = cv2.undistortPoints(pixels.reshape(-1, 1, 2), matrix_of(camera), distortion)
    return np.dstack([rays.reshape(pixels.shape), np.ones(pixels.shape[:2])])


def matrix_of(camera):
    return np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]], float)


def unaligned_bag(path, distortion=(0.0,) * 5, without=None):
    """What a RealSense records by default, with the transform last."""
    colour, depth = Header(10**9, "colour_optical"), Header(10**9, "depth_optical")
    lens = replace(
        ideal_calibration(COLOUR), intrinsics=tuple(matrix_of(COLOUR).flat), distortion=distortion
    )
    readings = card_before_a_wall(rays_of(DEPTH), DEPTH_TO_COLOUR)
    messages = {
        "/color/camera_info": sensors.encode_calibration(lens, colour, build),
        "/depth/camera_info": sensors.encode_calibration(ideal_calibration(DEPTH), depth, build),
        "/depth/image_rect_raw": sensors.encode_image(readings, depth, build),
        "/color/image_raw": sensors.encode_image(np.zeros((240, 320, 3), "u1"), colour, build),
        "/tf_static": sensors.encode_tf({depth.frame_id: DEPTH_TO_COLOUR}, colour, build),
    }
    with write_bag(path) as bag:
        bag.write(
            [Recorded.of(topic, colour, x) for topic, x in messages.items() if topic != without]
        )
    return path


@pytest.mark.parametrize("distortion", [(0.0,) * 5, (0.3, 0.0, 0.0, 0.0, 0.0)])
def test_unaligned_depth_is_registered_to_the_image(tmp_path, distortion):
    (capture,) = open_source(unaligned_bag(tmp_path / "bag", distortion)).captures()
    true = card_before_a_wall(rays_of(COLOUR, np.array(distortion)), np.eye(4))
    off_the_edge = cv2.morphologyEx(true, cv2.MORPH_GRADIENT, np.ones((5, 5))) == 0
    seen = np.isfinite(capture.depth)
    assert capture.depth[seen & off_the_edge] == pytest.approx(true[seen & off_the_edge], abs=1e-4)
    assert seen[off_the_edge & (true < 1.5)].all()
    # The card hides a strip of the wall from the depth camera, and nothing is invented there.
    assert 0.002 < 1 - seen.mean() < 0.02


@pytest.mark.parametrize(
    ("without", "cause"), [("/tf_static", "TF does not join"), ("/depth/camera_info", "no calib")]
)
def test_depth_that_cannot_be_registered_names_the_cause(tmp_path, without, cause):
    with pytest.raises(TectumError, match=f"{cause}.*align_depth.enable"):
        list(open_source(unaligned_bag(tmp_path / "bag", without=without)).captures())


def rvl(width, height, payload, encoding="16UC1"):
    header = (
        np.array([0, 10100, -1009], "<f4").tobytes() + np.array([width, height], "<u4").tobytes()
    )
    return SimpleNamespace(format=f"{encoding}; compressedDepth rvl", data=header + payload)


def rvl_payload(pixels):
    """One run for each pixel: wasteful, but valid."""
    digits, last = "", 0
    for pixel in map(int, pixels.flat):
        step = 2 * (pixel - last) if pixel >= last else 2 * (last - pixel) - 1
        for number in (0, 1, step) if pixel else (1, 0):
            *lower, highest = reversed(f"{number:o}")
            digits += "".join(f"{int(digit) + 8:x}" for digit in lower) + highest
        last = pixel or last
    return (
        np.frombuffer(bytes.fromhex(digits + "0" * (-len(digits) % 8)), ">u4")
        .astype("<u4")
        .tobytes()
    )


def test_rvl_known_answers():
    depth = sensors.decode_depth(rvl(2, 2, bytes.fromhex("21F38A1200000000")))
    np.testing.assert_allclose(depth, [[np.nan, 1], [1.001, np.nan]])
    inverse = rvl(2, 1, rvl_payload(np.array([4041, 0])), "32FC1")
    np.testing.assert_allclose(sensors.decode_depth(inverse), [[2, np.nan]])


@pytest.mark.parametrize("seed", range(5))
def test_rvl_round_trip_and_damage(seed):
    random = np.random.default_rng(seed)
    pixels = random.integers(1, 65535, (6, 9)) * (random.random((6, 9)) < 0.7)
    whole = rvl(9, 6, rvl_payload(pixels))
    assert np.array_equal(np.rint(np.nan_to_num(sensors.decode_depth(whole)) * 1000), pixels)
    for length in range(len(whole.data) - 4):
        with pytest.raises(TectumError, match="damaged"):
            sensors.decode_depth(SimpleNamespace(format=whole.format, data=whole.data[:length]))
    for _ in range(200):
        try:
            depth = sensors.decode_depth(rvl(9, 6, random.bytes(120)))
        except TectumError:
            continue
        assert depth.shape == (6, 9)
    with pytest.raises(TectumError, match="megapixels"):
        sensors.decode_depth(rvl(2**31, 2**31, bytes(8)))
