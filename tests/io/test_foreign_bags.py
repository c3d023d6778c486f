"""Bags as other people's drivers, simulators and power cuts leave them."""

import shutil
import sqlite3
import struct
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.convert import convert
from rosbags.typesys import Stores, get_typestore

from table import CAMERA, assert_no_3d, assert_right, captures, results, stored
from tectum import SourceOptions, TectumError, open_source
from tectum.geometry.registration import register_depth
from tectum.geometry.transforms import BODY_TO_OPTICAL, from_quaternion, rigid
from tectum.io.ros import sensors
from tectum.io.ros.recording import Recorded, record_capture, write_bag
from tectum.io.ros.topics import COMPRESSED, IMAGE, choose_topics
from tectum.io.ros.types import build, typestore
from tectum.records import Header, Object

TO_BODY = from_quaternion(BODY_TO_OPTICAL, (0, 0, 0))


def bag_of(path, frames=None, before=()):
    with write_bag(path) as bag:
        bag.write(before)
        for capture in frames or captures():
            bag.write(record_capture(capture, detections=bool(capture.detections)))
    return path


def static(parent, child, transform):
    header = Header(1, parent)
    return Recorded.of("/tf_static", header, sensors.encode_tf({child: transform}, header, build))


def stamped_with_the_body():
    return [
        replace(x, header=Header(x.header.stamp_ns, "camera_link"), pose=x.pose @ TO_BODY.T)
        for x in captures()
    ]


def test_images_stamped_with_the_body_are_placed_in_its_optical_frame(tmp_path):
    mount = static("camera_link", "camera_optical", TO_BODY)
    bag = bag_of(tmp_path / "bag", stamped_with_the_body(), [mount])
    assert_right(results(bag, target_frame="odom"), to_world=True)
    assert_right(found := results(bag))
    assert found[0].header.frame_id == "camera_optical"


def test_a_body_frame_without_an_optical_one_gives_no_3d(tmp_path, caplog):
    assert_no_3d(results(bag_of(tmp_path / "bag", stamped_with_the_body()), target_frame="odom"))
    assert "'camera_link' has x forward" in caplog.text


@pytest.mark.parametrize("frame", ["camera_link", "sim_camera"])
def test_a_cloud_with_x_forward_is_used_only_in_a_frame_that_says_so(tmp_path, caplog, frame):
    with write_bag(tmp_path / "bag") as bag:
        bag.write([static("camera_link", "sim_camera", TO_BODY)])
        for x in captures():
            rows, columns = np.indices(x.depth.shape)
            points = CAMERA.unproject(columns, rows, x.depth).reshape(-1, 3) @ TO_BODY[:3, :3].T
            cloud = sensors.encode_cloud(points, Header(x.header.stamp_ns, frame), build)
            cloud = replace(cloud, height=240, width=320, row_step=320 * 12)
            bag.write([Recorded.of("/points", x.header, cloud)])
            bag.write(record_capture(replace(x, depth=None, pose=None)))
    if frame == "camera_link":
        assert_right(results(tmp_path / "bag"))
    else:
        assert_no_3d(results(tmp_path / "bag"))
        assert "axes are not those of its frame" in caplog.text


def test_float_millimetres_need_their_scale(tmp_path, caplog):
    bag = bag_of(tmp_path / "bag", [replace(x, depth=1000 * x.depth) for x in captures()])
    assert_no_3d(results(bag))
    assert "read as metres" in caplog.text
    assert_right(results(bag, depth_scale=0.001))


@pytest.mark.parametrize("tf_first", [True, False])
def test_after_a_simulators_reset_the_new_poses_hold(tmp_path, tf_first):
    with write_bag(tmp_path / "bag") as bag:
        for number, x in enumerate(captures() * 2):
            pose = rigid(np.eye(3), (5 * (number // 4), 0, 0)) @ x.pose
            header = Header(10**9 * (1 + x.index), x.header.frame_id)
            tf, *images = record_capture(replace(x, header=header, pose=pose))
            messages = [tf, *images] if tf_first else [*images, tf]
            bag.write(y._replace(stamp_ns=100 * number + n) for n, y in enumerate(messages))
    places = [x.pose[0, 3] for x in open_source(tmp_path / "bag").captures()]
    assert np.subtract(places[4:], places[:4]) == pytest.approx([5] * 4)


def test_a_pose_in_the_map_is_not_passed_off_as_odometry(tmp_path):
    (first, *_) = results(
        bag_of(tmp_path / "bag", [replace(x, pose_frame="map") for x in captures()])
    )
    assert first.frame.transform_to("odom") is None
    assert first.frame.transform_to("map") == pytest.approx(captures()[0].pose)


@pytest.mark.parametrize(("lag_ms", "warned"), [(40, True), (0, False)])
def test_boxes_with_stamps_of_their_own_are_named_with_the_offset(tmp_path, caplog, lag_ms, warned):
    with write_bag(tmp_path / "bag") as bag:
        for x in captures():
            bag.write(record_capture(x))
            late = Header(x.header.stamp_ns + lag_ms * 10**6, x.header.frame_id)
            boxed = replace(x, header=late, pose=None, detections=(Object((1, 2, 30, 40), "cup"),))
            if x.index != 1:  # a slow detector leaves images out
                bag.write([next(record_capture(boxed, detections=True))])
    list(open_source(tmp_path / "bag", SourceOptions(detections="/detections")).captures())
    assert ("stamped +0.040 s" in caplog.text) == warned


@pytest.mark.parametrize(
    ("image", "depth", "others"),
    [
        ("/cam/color/image_compressed", "/cam/depth/image", []),
        ("/cam/color/image_raw", "/cam/depth/image", ["/cam/color/image_raw_compressed"]),
        ("/rgb/compressed", "/depth/compressedDepth", ["/depth/compressed"]),
        ("/rgb/image", "/depth_to_rgb/image", ["/rgb_to_depth/image", "/depth/image", "/ir/image"]),
        ("/color/image", "/aligned_depth_to_color/image", ["/aligned_depth_to_infra1/image"]),
    ],
)
def test_topics_that_cannot_be_meant_are_passed_over(image, depth, others):
    types = {x: COMPRESSED if "compressed" in x else IMAGE for x in (image, depth, *others)}
    assert choose_topics(types, {}) == {"image": image, "depth": depth}


def test_a_coloured_picture_of_depth_is_no_depth(tmp_path):
    first = captures()[0]
    picture = sensors.encode_image(first.image, first.header, build)
    shown = Recorded.of("/camera/depth/preview", first.header, picture)
    assert_right(results(bag_of(tmp_path / "bag", before=[shown])))


def rewritten(source, path, storage="MCAP", mode=None):
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if mode:
        writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    with writer:
        bag = open_source(source)
        topics = {
            topic: writer.add_connection(topic, kind, typestore=typestore())
            for topic, kind in bag.message_types().items()
        }
        for x in bag.recorded():
            writer.write(topics[x.topic], x.stamp_ns, x.data)
    return path


@pytest.mark.parametrize("metadata", [True, False])
@pytest.mark.parametrize(
    ("storage", "mode"), [("SQLITE3", "FILE"), ("MCAP", "FILE"), ("SQLITE3", "MESSAGE")]
)
def test_packed_bags(tmp_path, storage, mode, metadata):
    bag = rewritten(bag_of(tmp_path / "plain"), tmp_path / "bag", storage, mode)
    if not metadata:
        (bag / "metadata.yaml").unlink()
    assert_right(results(bag))


def test_an_empty_last_part_costs_nothing(tmp_path, caplog):
    bag = bag_of(tmp_path / "bag")
    (bag / "metadata.yaml").write_text("")
    (bag / "bag_1.mcap").touch()
    assert_right(results(bag))
    assert "bag_1.mcap is empty" in caplog.text


def as_ros1(tmp_path):
    """As a killed recorder leaves it: its header does not point to an index."""
    path = tmp_path / "run.bag"
    convert([bag_of(tmp_path / "bag")], path, None, None, None, "none", None, None, (), (), (), ())
    content = path.read_bytes()
    at = content.index(b"index_pos=") + len("index_pos=")
    path.write_bytes(content[:at] + bytes(8) + content[at + 8 :])
    return path.rename(tmp_path / "run.bag.active")


@pytest.mark.parametrize("killed", [lambda x: next(bag_of(x / "bag").glob("*.mcap")), as_ros1])
def test_a_killed_recorders_whole_chunks_are_read(tmp_path, caplog, killed):
    file = killed(tmp_path)
    content = file.read_bytes()
    file.write_bytes(cut := content[: len(content) * 7 // 8])
    found = results(file)
    assert_right(found[:2], frames=2)
    assert len(found) < 4
    assert "was cut short" in caplog.text
    assert file.read_bytes() == cut
    random = np.random.default_rng(0)
    for length in (*random.integers(0, 6000, 8), *random.integers(0, len(content), 4)):
        file.write_bytes(content[:length] + random.bytes(length % 50))
        with suppress(TectumError):
            assert len(list(open_source(file).captures())) <= 4


def test_messages_in_sqlites_log_are_read(tmp_path):
    (file,) = rewritten(bag_of(tmp_path / "plain"), tmp_path / "bag", "SQLITE3").glob("*.db3")
    recorder = sqlite3.connect(file, isolation_level=None)
    recorder.executescript(
        "CREATE TEMP TABLE held AS SELECT * FROM messages; DELETE FROM messages;"
        "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;"
        "INSERT INTO messages SELECT * FROM held"
    )
    killed = shutil.copytree(tmp_path / "bag", tmp_path / "killed")
    recorder.close()
    assert_right(results(killed))


def viewer_bag(path, direction):
    """Colour 5 cm beside a wider depth camera, each on its own clock, in quarter millimetres."""
    store, wide = get_typestore(Stores.ROS1_NOETIC), replace(CAMERA, fx=240.0, fy=240.0)

    def new(kind, *fields):
        return store.types[kind.replace("/", "/msg/")](*fields)

    def header(stamp):
        return new("std_msgs/Header", 0, new("builtin_interfaces/Time", *divmod(stamp, 10**9)), "1")

    with rosbag1.Writer(path) as writer:
        topics = {}

        def put(topic, at, message, extra=b""):
            kind = message.__msgtype__
            topics[topic] = topics.get(topic) or writer.add_connection(topic, kind, typestore=store)
            writer.write(topics[topic], at, bytes(store.serialize_ros1(message, kind)) + extra)

        depth, colour = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"
        put("/device_0/sensor_0/option/Depth_Units/value", 1, new("std_msgs/Float32", 0.00025))
        for stream, camera, x in ((depth, wide, 0.0), (colour, CAMERA, 0.05 * direction)):
            roi = new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
            lens = (np.zeros(5), camera.matrix.ravel(), np.zeros(9), np.zeros(12))
            info = (header(0), 240, 320, "Inverse Brown Conrady", *lens, 0, 0, roi)
            put(f"{stream}/info/camera_info", 1, new("sensor_msgs/CameraInfo", *info))
            parts = (
                new("geometry_msgs/Vector3", x, 0, 0),
                new("geometry_msgs/Quaternion", 0, 0, 0, 1),
            )
            put(f"{stream}/tf/0", 1, new("geometry_msgs/Transform", *parts))
        for x in captures():
            beside = register_depth(x.depth, CAMERA, wide, rigid(np.eye(3), (-0.05, 0, 0)))
            at, rgb = 10**8 * (1 + x.index), cv2.cvtColor(x.image, cv2.COLOR_BGR2RGB)
            for stream, pixels, encoding, clock in (
                (depth, stored(replace(x, depth=beside), 4000), "mono16", 7 * 10**9),
                (colour, rgb, "rgb8", 0),
            ):
                fields = (240, 320, encoding, 0, pixels[0].nbytes, pixels.view("u1").ravel())
                image = new("sensor_msgs/Image", header(at + clock), *fields)
                put(f"{stream}/image/data", at, image, struct.pack("<f", 0.00025))
    return path


@pytest.mark.parametrize("direction", [1, -1])
def test_a_realsense_viewer_bag_states_all_that_is_needed(tmp_path, direction):
    assert_right(results(viewer_bag(tmp_path / "viewer.bag", direction)))
    assert "/camera/depth/image_raw" in open_source(tmp_path / "viewer.bag").message_types()
