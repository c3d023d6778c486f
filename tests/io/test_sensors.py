"""Known answers for what drivers send."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import yaml

from tectum import SourceOptions, TectumError, open_source
from tectum.geometry.lenses import ideal_calibration, pinhole, rectify_pixels
from tectum.io.calibration import read_calibrations
from tectum.io.ros import sensors
from tectum.io.ros.recording import Recorded, write_bag
from tectum.io.ros.types import build
from tectum.records import Camera, Header

HEADER = Header(10**9, "optical")
CAMERA = Camera(40, 30, 50.0, 51.0, 19.5, 14.0)


def image(encoding, pixel, padding=0, big=False, width=4):
    row = np.frombuffer(bytes(pixel) * width + bytes(padding), "u1")
    return SimpleNamespace(
        encoding=encoding,
        width=width,
        height=4,
        step=len(row),
        is_bigendian=big,
        data=np.tile(row, 4),
    )


@pytest.mark.parametrize(
    ("message", "bgr"),
    [
        (image("rgb8", (255, 0, 0), padding=1, width=5), (0, 0, 255)),
        (image("bgr8", (0, 0, 255), big=True), (0, 0, 255)),
        (image("bgra8", (0, 0, 255, 255)), (0, 0, 255)),
        (image("mono8", (7,)), (7, 7, 7)),
        (image("mono16", (128, 128)), (128, 128, 128)),
    ],
)
def test_colour_encodings(message, bgr):
    assert (sensors.decode_image(message) == bgr).all()


@pytest.mark.parametrize(
    ("encoding", "two_pixels"),
    [
        *((name, (90, 81, 240, 81)) for name in ("yuv422", "uyvy")),
        *((name, (81, 90, 81, 240)) for name in ("yuv422_yuy2", "yuyv")),
    ],
)
def test_yuv_red_is_red(encoding, two_pixels):
    message = image(encoding, two_pixels)
    message.width *= 2
    assert np.abs(sensors.decode_image(message) - np.array([0, 0, 255])).max() < 3


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_red_is_red(pattern):
    message = image(f"bayer_{pattern}8", (0,))
    message.data = np.tile(np.reshape([255 * (x == "r") for x in pattern], (2, 2)), (2, 2))
    message.data = message.data.astype("u1").ravel()
    assert (sensors.decode_image(message) == (0, 0, 255)).all()


@pytest.mark.parametrize(
    "message",
    [
        image("16UC1", b"\xdc\x05"),
        image("16UC1", b"\x05\xdc", big=True),
        image("mono16", b"\xdc\x05"),
        image("32FC1", np.float32(1.5).tobytes()),
    ],
)
def test_depth_encodings(message):
    assert (sensors.decode_depth(message) == 1.5).all()


def test_a_short_image_is_refused():
    message = image("rgb8", (1, 2, 3))
    message.data = message.data[:-1]
    with pytest.raises(TectumError, match="holds 47 bytes"):
        sensors.decode_image(message)


def compressed(form, suffix, pixels, header=b""):
    return SimpleNamespace(format=form, data=header + cv2.imencode(suffix, pixels)[1].tobytes())


@pytest.mark.parametrize("form", ["jpeg", "png", "", "rgb8; jpeg compressed bgr8"])
def test_compressed_red_is_red(form):
    red = np.full((8, 8, 3), (0, 0, 255), "u1")
    message = compressed(form, ".png" if form == "png" else ".jpg", red)
    assert np.abs(sensors.decode_image(message) - red.astype(int)).max() < 3


def test_compressed_grey_is_no_yuv():
    message = compressed("yuv422_yuy2; jpeg compressed mono8", ".jpg", np.full((8, 8), 90, "u1"))
    assert (sensors.decode_image(message) == 90).all()


@pytest.mark.parametrize(
    ("form", "metres"),
    [
        ("16UC1; compressedDepth png", 4.041),
        ("16UC1; compressedDepth", 4.041),
        ("32FC1; compressedDepth png", 2),
    ],
)
def test_compressed_depth(form, metres):
    header = np.array([0, 10100, -1009], "<f4").tobytes()
    message = compressed(form, ".png", np.array([[4041, 0]], "u2"), header)
    np.testing.assert_allclose(sensors.decode_depth(message), [[metres, np.nan]], rtol=1e-6)


def test_depth_as_jpeg_is_refused():
    with pytest.raises(TectumError, match="8 bits; use compressedDepth"):
        sensors.decode_depth(compressed("16UC1; jpeg compressed", ".jpg", np.ones((8, 8), "u1")))


def test_binning_and_zeros_in_camera_info():
    lens = ideal_calibration(Camera(640, 480, 600, 600, 320, 240))
    info = sensors.encode_calibration(lens, HEADER, build)
    assert pinhole(sensors.decode_calibration(info)) == pinhole(lens)
    binned = sensors.decode_calibration(replace(info, binning_x=2, binning_y=2))
    assert pinhole(binned) == Camera(320, 240, 300, 300, 160, 120)
    only_p = sensors.decode_calibration(replace(info, k=np.zeros(9)))
    assert (pinhole(only_p), only_p.intrinsics) == (pinhole(lens), None)
    assert sensors.decode_calibration(replace(info, k=np.zeros(9), p=np.zeros(12))) is None


def test_an_unknown_distortion_model_is_refused_by_name():
    info = sensors.encode_calibration(ideal_calibration(CAMERA), HEADER, build)
    lens = sensors.decode_calibration(replace(info, distortion_model="fov", d=np.ones(1)))
    with pytest.raises(TectumError, match="'fov' is not supported"):
        rectify_pixels(np.zeros((1, 2)), lens)


def organised_cloud(order="<", step=32, colour_at=16):
    rows, columns = np.indices((CAMERA.height, CAMERA.width))
    depth = (1 + columns / 100).astype("f4")
    depth[3, 5] = np.nan
    offsets = {"x": 0, "y": 4, "z": 8, "rgb": colour_at}
    layout = {"formats": [f"{order}3f4", f"{order}u4"], "offsets": [0, colour_at], "itemsize": step}
    points = np.zeros((CAMERA.height, CAMERA.width + 1), {"names": ["xyz", "rgb"], **layout})
    points["xyz"][:, :-1], points["rgb"] = CAMERA.unproject(columns, rows, depth), 0x00FF8000
    return depth, build(
        "sensor_msgs/PointCloud2",
        header=sensors.encode_header(HEADER, build),
        height=CAMERA.height,
        width=CAMERA.width,
        fields=[
            build("sensor_msgs/PointField", name=n, offset=x, datatype=7, count=1)
            for n, x in offsets.items()
        ],
        is_bigendian=order == ">",
        point_step=step,
        row_step=points[0].nbytes,
        data=points.view("u1").ravel(),
    )


def captured(folder, messages, **topics):
    with write_bag(folder / "bag") as bag:
        bag.write([Recorded.of(topic, HEADER, x) for topic, x in messages.items()])
    (capture,) = open_source(folder / "bag", SourceOptions(topics=topics)).captures()
    return capture


@pytest.mark.parametrize("layout", [("<", 32, 16), (">", 32, 16), ("<", 16, 12)])
def test_a_coloured_cloud_alone_is_a_camera(tmp_path, layout):
    depth, cloud = organised_cloud(*layout)
    capture = captured(tmp_path, {"/points": cloud}, image="/points")
    assert (capture.image == (0, 128, 255)).all()
    assert np.array_equal(capture.depth, depth, equal_nan=True)
    assert pinhole(capture.calibration) == CAMERA


@pytest.mark.parametrize("organised", [True, False])
def test_only_an_organised_cloud_is_indexed_by_pixel(tmp_path, organised):
    depth, cloud = organised_cloud()
    if not organised:
        cloud = sensors.encode_cloud(sensors.decode_cloud(cloud).reshape(-1, 3), HEADER, build)
    picture = sensors.encode_image(np.zeros((30, 40, 3), "u1"), HEADER, build)
    capture = captured(tmp_path, {"/points": cloud, "/image": picture})
    if organised:
        assert np.array_equal(capture.depth, depth, equal_nan=True)
    else:
        assert (capture.depth, len(capture.points)) == (None, 30 * 40 - 1)


@pytest.mark.parametrize(
    ("name", "fx", "coefficients"),
    [
        ("usb_cam/camera_info.yaml", 393.6538, 5),
        ("image_common/test_calibration.yaml", 1168.68, 5),
        ("image_common/calib5.ini", 262.927429, 5),
        ("image_common/calib8.ini", 262.927429, 8),
        ("image_pipeline/calibration_file.ini", 262.927429, 5),
        ("oak_14_coefficients/right.yaml", 852.1042688421006, 14),
    ],
)
def test_calibration_files(data, name, fx, coefficients):
    (lens,) = read_calibrations(data / "calibration" / name)
    assert (pinhole(lens).fx, len(lens.distortion)) == (fx, coefficients)
    assert np.isfinite(rectify_pixels(np.array([(300.0, 200.0)]), lens)).all()


def test_a_baseline_is_in_metres_or_refused(data):
    names = ("oak_stereo/left", "oak_stereo/right", "oak_14_coefficients/right")
    left, right, other = (read_calibrations(data / f"calibration/{x}.yaml")[0] for x in names)
    assert pinhole(left, right).baseline == pytest.approx(242.47655 / 833.04045)
    with pytest.raises(TectumError, match="another unit"):
        pinhole(left, other)


def test_a_kalibr_pair_is_rectified_to_equal_rows_and_true_depth(data):
    path = data / "calibration/tum_vi_fisheye/kalibr_imucam_chain.yaml"
    lenses, chain = read_calibrations(path), yaml.safe_load(path.read_text().partition("\n")[2])
    points = np.random.default_rng(0).uniform((-1, -3, -1, 1), (1, -1, 1, 1), (20, 4))
    seen, pixels = [points @ np.array(chain[x]["T_cam_imu"])[:3].T for x in ("cam0", "cam1")], []
    for lens, xyz in zip(lenses, seen, strict=True):
        K, D = np.reshape(lens.intrinsics, (3, 3)), np.array(lens.distortion)
        raw = cv2.fisheye.projectPoints(xyz[None], np.zeros(3), np.zeros(3), K, D)[0]
        pixels.append(rectify_pixels(raw, lens))
    camera, (disparity, rise) = pinhole(*lenses), (pixels[0] - pixels[1]).T
    assert np.abs(rise).max() < 0.01
    found = camera.unproject(*pixels[0].T, camera.fx * camera.baseline / disparity)
    assert np.linalg.norm(found, axis=1) == pytest.approx(np.linalg.norm(seen[0], axis=1), 1e-3)
