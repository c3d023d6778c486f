import shutil
from dataclasses import replace

import numpy as np
import pytest
import yaml
from rosbags.convert import convert

from tectum import Pipeline, SourceOptions, TectumError, open_source
from tectum.io.ros import sensors, wire
from tectum.io.ros.recording import Recorded, record_capture, write_bag
from tectum.io.ros.synchronizer import Synchronizer
from tectum.io.ros.topics import CLOUD, COMPRESSED, IMAGE, INFO, choose_topics
from tectum.io.ros.types import build, serialize, typestore
from tectum.records import Header, Object
from tectum.simulate.scenes import Simulation

MS = 1_000_000


def graph(prefix, *names):
    kinds = {"camera_info": INFO, "compressed": COMPRESSED, "points": CLOUD}
    return {prefix + name: kinds.get(name.rpartition("/")[2], IMAGE) for name in names}


@pytest.mark.parametrize(
    ("prefix", "chosen", "others"),
    [
        (
            "/camera/camera/",
            {
                "image": "color/image_raw",
                "info": "color/camera_info",
                "depth": "aligned_depth_to_color/image_raw",
                "depth_info": "aligned_depth_to_color/camera_info",
            },
            [
                "depth/image_rect_raw",
                "depth/camera_info",
                "depth/color/points",
                "color/image_raw/compressed",
                "infra1/image_rect_raw",
            ],
        ),
        (
            "/oak/",
            {"image": "rgb/image_raw", "info": "rgb/camera_info", "depth": "stereo/image_raw"},
            [],
        ),
        (
            "/rgbd_camera/",
            {
                "image": "image",
                "info": "camera_info",
                "depth": "depth_image",
                "depth_info": "camera_info",
            },
            ["points"],
        ),
        (
            "/kitti/",
            {
                "image": "camera_color_left/image_raw",
                "right": "camera_color_right/image_raw",
                "cloud": "velo/points",
            },
            ["camera_gray_left/image_raw", "camera_gray_right/image_raw"],
        ),
        (
            "/cam/",
            {"image": "image_rect_color", "info": "camera_info"},
            ["image_raw", "image_rect", "image_color"],
        ),
    ],
)
def test_topics_are_found(prefix, chosen, others):
    found = choose_topics(graph(prefix, *chosen.values(), *others), {})
    assert found == {role: prefix + name for role, name in chosen.items()}


def test_an_open_choice_is_listed_ready_to_paste_and_can_be_made():
    types = graph("/", "front/image_raw", "rear/image_raw", "front/depth/image", "rear/depth/image")
    with pytest.raises(
        TectumError, match="--topic image=/front/image_raw, --topic image=/rear/image_raw"
    ):
        choose_topics(types, {})
    assert choose_topics(types, {"image": "rear/image_raw"})["depth"] == "/rear/depth/image"
    assert "depth" not in choose_topics(types, {"image": "/rear/image_raw", "depth": "none"})


def stamped(ms):
    return sensors.encode_image(np.zeros((2, 2), "u1"), Header(ms * MS, "camera"), build)


def pairs(events):
    synchronizer = Synchronizer({"image": "/image", "depth": "/depth"}, patience=0.2)
    for role, ms in events:
        for bundle in synchronizer.add(role, stamped(ms)):
            stamps = {role: sensors.stamp_of(x) // MS for role, x in bundle.messages.items()}
            yield stamps["image"], stamps.get("depth"), ms


@pytest.mark.parametrize("offset", [-8, 0, 8])
@pytest.mark.parametrize("order", [1, -1])
def test_streams_pair_at_once_in_either_order(offset, order):
    events = [
        e for ms in range(100, 400, 33) for e in [("image", ms), ("depth", ms + offset)][::order]
    ]
    assert [x[:2] for x in pairs(events)] == [(ms, ms + offset) for ms in range(100, 400, 33)]


def test_failed_depth_costs_one_wait(caplog):
    events = [
        ("depth", 0),
        *(("image", ms) for ms in range(0, 700, 100)),
        ("depth", 700),
        ("image", 700),
    ]
    assert list(pairs(events)) == [
        (0, 0, 0),
        *((ms, None, max(ms, 400)) for ms in range(100, 700, 100)),
        (700, 700, 700),
    ]
    assert "no depth" in caplog.text


def test_pairing_goes_on_after_a_loop():
    stamps = [60000, 60100, 0, 100]
    events = [(role, ms) for ms in stamps for role in ("image", "depth")]
    assert [x[:2] for x in pairs(events)] == [(ms, ms) for ms in stamps]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1", "bare"])
def test_every_kind_of_bag_gives_back_the_frames(tmp_path, storage):
    box = Object((1.0, 2.0, 30.0, 40.0), "cup", 0.5)
    captures = [replace(x, detections=(box,)) for x in Simulation("table", 3, 0.2).captures()]
    path = tmp_path / "bag"
    with write_bag(path) as bag:
        for capture in captures:
            bag.write(record_capture(capture, detections=True))
    if storage == "bare":
        (path / "metadata.yaml").unlink()
    elif storage != "mcap":
        source, path = path, tmp_path / ("old.bag" if storage == "ros1" else "other")
        convert([source], path, "sqlite3", 8, None, "none", None, None, (), (), (), ())
    read = list(open_source(path, SourceOptions(detections="/detections")).captures())
    for found, true in zip(read, captures, strict=True):
        assert (found.header, found.detections) == (true.header, true.detections)
        assert found.calibration.projection == true.calibration.projection
        assert np.array_equal(found.image, true.image)
        assert np.array_equal(found.depth, true.depth, equal_nan=True)
        assert found.pose == pytest.approx(true.pose)


def test_a_ros1_bag_plays_as_ros2(data):
    source = open_source(data / "bags/ros1/aruco_images.bag")
    info = next(x for x in source.recorded() if x.type == INFO)
    played = sensors.decode_calibration(typestore().deserialize_cdr(info.data, info.type))
    assert played == next(source.captures()).calibration


def test_one_bad_image_costs_one_frame(tmp_path, caplog):
    with write_bag(tmp_path / "bag") as bag:
        for index in range(4):
            header = Header(index * 100 * MS, "camera")
            image = sensors.encode_image(np.zeros((20, 20, 3), "u1"), header, build)
            bag.write(
                [Recorded.of("/image", header, replace(image, height=99) if index == 2 else image)]
            )
    assert [x.index for x in open_source(tmp_path / "bag").captures()] == [0, 1, 3]
    assert "frame 2 is skipped" in caplog.text


def test_a_bag_that_was_cut_short_names_the_remedy(tmp_path, table_bag):
    file = shutil.copy(table_bag / "table.mcap", tmp_path)
    with open(file, "r+b") as mcap:  # noqa: PTH123
        mcap.truncate(100_000)
    with pytest.raises(TectumError, match="holds no messages"):
        open_source(file)


@pytest.mark.parametrize("scene", ["table", "street"])
def test_every_record_survives_the_wire(scene):
    pipeline = Pipeline(Simulation(scene).profile)
    *_, result = map(pipeline.process, Simulation(scene, 4, 0.5).captures())
    assert result.objects
    for topic in pipeline.outputs:
        wire.register(topic.record)
        message = wire.to_message(result.records[topic.name], build)
        received = typestore().deserialize_cdr(serialize(message), message.__msgtype__)
        assert_same(wire.from_message(topic.record, received), result.records[topic.name])


def assert_same(found, true):
    if hasattr(true, "__dataclass_fields__"):
        assert_same(tuple(vars(found).values()), tuple(vars(true).values()))
    elif isinstance(true, tuple):
        for pair in zip(found, true, strict=True):
            assert_same(*pair)
    elif isinstance(true, float | np.ndarray):
        np.testing.assert_allclose(found, true, atol=1e-12)
    else:
        assert found == true


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("Detection2DArray", "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"),
        ("Detection3DArray", "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"),
    ],
)
def test_vision_msgs_are_upstreams(name, digest):
    assert typestore().hash_rihs01(f"vision_msgs/msg/{name}") == f"RIHS01_{digest}"


def test_another_cameras_depth_is_not_taken():
    types = graph("/", "front/color/image_raw", "rear/color/image_raw", "rear/depth/image_raw")
    assert "depth" not in choose_topics(types, {"image": "/front/color/image_raw"})
    named = graph("/depth_camera/", "image_raw", "depth/image_raw")
    assert choose_topics(named, {}) == dict(zip(("image", "depth"), named, strict=True))


def test_depth_from_another_frame_is_refused():
    synchronizer = Synchronizer({"image": "/image", "depth": "/depth"}, 1)
    depth = sensors.encode_image(np.ones((2, 2), "f4"), Header(0, "depth_camera"), build)
    (bundle,) = [
        *synchronizer.add("depth", depth),
        *synchronizer.add("image", stamped(0)),
        *synchronizer.flush(),
    ]
    with pytest.raises(TectumError, match="align_depth"):
        bundle.decode()


def test_poses_come_back_after_a_gap_in_tf():
    synchronizer, placed = Synchronizer({"image": "/image"}, patience=0.3), []
    synchronizer.expects_tf = True
    for ms in range(0, 3000, 20):
        bundles = list(synchronizer.add("image", stamped(ms + 5))) if ms % 100 == 0 else []
        if not 500 < ms < 1500:
            tf = sensors.encode_tf({"camera": np.eye(4)}, Header(ms * MS, "odom"), build)
            bundles += synchronizer.add("tf", tf)
        placed += [bundle.placement.pose is not None for bundle in bundles]
    assert all(placed[:5] + placed[17:])
    assert len(placed) == 30


def test_a_split_bag_is_read_in_time_order_and_pairs_across_its_files(tmp_path):
    captures = list(Simulation("table", 6, 0.2).captures())
    (tmp_path / "split").mkdir()
    for number in range(12):
        *depth, info, image = record_capture(captures[number // 2])
        with write_bag(tmp_path / f"part{number}") as bag:
            bag.write([info, image] if number % 2 else depth)
        shutil.move(
            next(tmp_path.glob(f"part{number}/*.mcap")), tmp_path / f"split/run_{number}.mcap"
        )
    for found, true in zip(open_source(tmp_path / "split").captures(), captures, strict=True):
        assert found.header == true.header
        assert np.array_equal(found.depth, true.depth, equal_nan=True)


@pytest.mark.parametrize(
    "name", ["mcap/wbag", "mcap/cdr_test", "mcap/talker", "sqlite3/cdr_test", "sqlite3/talker"]
)
def test_rosbag2s_own_bags_give_every_message(data, tmp_path, name):
    bag = shutil.copytree(data / "bags/ros2" / name, tmp_path / "bag")
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    stamps = [x.stamp_ns for x in open_source(bag).recorded()]
    assert (len(stamps), stamps) == (metadata["message_count"], sorted(stamps))
    with pytest.raises(TectumError, match="there is no image topic"):
        next(open_source(bag).captures())


def test_a_zed_wrapper_before_5_1_gives_its_rectified_colour_image():
    names = [
        f"{side}{raw}{gray}/image{raw or '_rect'}{gray or '_color'}"
        for side in ("left", "right", "rgb", "stereo")
        for raw in ("", "_raw")
        for gray in ("", "_gray")
    ]
    names += ["depth/depth_registered", "confidence/confidence_map"]
    types = {f"/zed/zed_node/{name}": IMAGE for name in names}
    assert choose_topics(types, {}) == {
        "image": "/zed/zed_node/rgb/image_rect_color",
        "depth": "/zed/zed_node/depth/depth_registered",
    }
    with pytest.raises(TectumError, match="several topics"):
        choose_topics(types | {"/rear/zed_node/rgb/image_rect_color": IMAGE}, {})
