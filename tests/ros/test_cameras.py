import time
from dataclasses import replace

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile

from drivers import DRIVERS, Driver, image_message, still
from graph import CAMERAS, PROGRAMS, as_records
from tectum import Pipeline
from tectum.geometry.lenses import pinhole
from tectum.geometry.registration import register_depth
from tectum.geometry.transforms import rigid
from tectum.io.ros.sensors import decode_image, encode_tf
from tectum.io.ros.topics import choose_topics
from tectum.records import Header
from tectum_ros.inputs.scope import in_scope
from tectum_ros.messages import build
from tectum_ros.middleware import middleware_problems

pytestmark = pytest.mark.ros
IMAGE, DEPTH = DRIVERS["orbbec"]


def test_every_preset_has_its_driver_here():
    assert {path.stem for path in CAMERAS.iterdir()} == {"auto", *DRIVERS}


@pytest.mark.parametrize("camera", DRIVERS)
def test_a_preset_and_auto_both_give_the_offline_objects(graph, camera):
    scene, profile = ("street", "road") if camera == "kitti" else ("table", "indoor")
    capture = replace(still(scene), pose=None, points=None)
    if camera == "usb_cam":
        capture = replace(capture, depth=None)
    graph.node(preset=camera, read_only=True)
    moved = ("-r", "objects:=auto/objects")
    graph.node("auto", "/", "auto", *moved, profile=profile, read_only=True)
    heard = [graph.listen("/objects"), graph.listen("/auto/objects")]
    Driver(graph, DRIVERS[camera], capture)
    graph.until(lambda: all(len(each) > 5 for each in heard))
    if camera == "usb_cam":  # YUV halves the colours' resolution, which moves a region
        sent = image_message(capture.image, "yuv422_yuy2", capture.header)
        capture = replace(capture, image=decode_image(sent))
    pipeline = Pipeline(profile)
    *_, offline = (pipeline.process(capture).objects for _ in range(5))
    assert offline
    for each in heard:
        live = sorted(as_records(each[-1:])[0].objects, key=lambda x: x.box[0])
        for found, true in zip(live, sorted(offline, key=lambda x: x.box[0]), strict=True):
            assert found.box == pytest.approx(true.box, abs=3)
            assert (found.distance or 0) == pytest.approx(true.distance or 0, rel=0.005)


def test_a_driver_may_start_late_and_come_back_with_another_qos(graph):
    node, heard = graph.node(read_only=True), graph.listen("/objects")
    graph.until(lambda: "no images: there is no image topic" in node.output)
    for best_effort in (False, True, False):
        driver = Driver(graph, [IMAGE, DEPTH], still("table"), best_effort=best_effort)
        graph.until(lambda x=driver: heard and as_records(heard[-1:])[0].header.stamp_ns in x.sent)
        driver.close()


def test_each_cause_of_silence_is_named_on_diagnostics(graph):
    causes = {
        "mute": ("nothing arrives on /mute/image", [IMAGE], {"silent": ["/mute/image"]}),
        "bare": ("no CameraInfo lies beside /bare/image", [IMAGE._replace(info=None)], {}),
        "shy": (
            "no CameraInfo arrives on /shy/camera_info",
            [IMAGE],
            {"silent": ["/shy/camera_info"]},
        ),
        "late": ("/late/depth/image_raw is stamped +", [IMAGE, DEPTH._replace(late_ms=60_000)], {}),
        "lossy": (
            "images on /lossy/image are lost",
            [IMAGE],
            {"silent": ["/lossy/image"], "best_effort": True},
        ),
    }
    heard = graph.listen("/diagnostics", "diagnostic_msgs/DiagnosticArray")
    for name, (_, streams, options) in causes.items():
        topics = (f"/{name}/image", f"/{name}/depth/image_raw")
        renamed = [x._replace(topic=topic) for x, topic in zip(streams, topics, strict=False)]
        Driver(graph, renamed, still("table", 0.2), **options)
        graph.node(namespace=f"/{name}", read_only=True, use_sim_time=name == "mute")

    def said(name, text):
        return any(
            x.status[0].name == f"/{name}/tectum" and text in x.status[0].message for x in heard
        )

    graph.until(lambda: all(said(name, text) for name, (text, *_) in causes.items()), 40)
    graph.until(lambda: said("mute", "ros2 bag play --clock"), 10)


def test_the_doctor_says_what_is_connected_and_what_to_mend(graph):
    def doctor():
        process = graph.start(PROGRAMS / "doctor")
        graph.until(lambda: process.ended)
        return process.stop(), process.output

    status, text = doctor()
    assert status == 1
    assert "MEND no images: there is no image topic" in text
    assert "MEND no Tectum node is active; run: ros2 launch" in text

    graph.node(read_only=True)
    heard = graph.listen("/diagnostics", "diagnostic_msgs/DiagnosticArray")
    Driver(graph, [IMAGE, DEPTH], still("table"))
    started = time.monotonic()
    graph.until(
        lambda: heard and len(heard[-1].status[0].values) > 4 and time.monotonic() > started + 3
    )
    status, text = doctor()
    assert status == 0, text
    assert f"ok   depth: {DEPTH.topic}" in text
    assert "frames of 320 x 240 decode" in text
    figures = {x.key: float(x.value) for x in heard[-1].status[0].values}
    assert figures["delay (ms)"] > figures["saliency (ms)"] > 0
    assert figures["input (Hz)"] > 0 < figures["output (Hz)"]


def test_missing_or_leaky_middleware_settings_are_named(root):
    assert "fastdds.xml" in next(middleware_problems("rmw_fastrtps_cpp", {}))
    assert "cyclonedds.xml" in next(middleware_problems("rmw_cyclonedds_cpp", {}))
    shell = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(root / "config/fastdds.xml")}
    assert not list(middleware_problems("rmw_fastrtps_cpp", shell))
    shell["ROS_LOCALHOST_ONLY"] = "1"
    assert "fastdds_localhost.xml" in next(middleware_problems("rmw_fastrtps_cpp", shell))


def test_a_node_in_a_namespace_waits_for_its_own_camera(graph):
    def camera(namespace):
        streams = [
            x._replace(topic=namespace + x.topic, frame=namespace[1:]) for x in (IMAGE, DEPTH)
        ]
        Driver(graph, streams, still("table", 0.2))

    camera("/head")
    node, heard = graph.node(namespace="/wrist", read_only=True), graph.listen("/wrist/objects")
    graph.until(lambda: heard or "there is no image topic in /wrist" in node.output)
    camera("/wrist")
    graph.until(lambda: heard)
    assert {x.header.frame_id for x in heard} == {"wrist"}


@pytest.mark.parametrize(
    ("namespace", "given", "chosen"),
    [
        # Its own camera has no depth or calibration yet, and it borrows none.
        ("/r/wrist", {}, {"/r/wrist/color/image"}),
        ("/r/wrist", {"image": "/r/wrist/color/image"}, {"/r/wrist/color/image"}),
        (
            "/r/wrist",
            {"depth": "/r/head/depth/image"},
            {"/r/wrist/color/image", "/r/head/depth/image", "/r/head/depth/camera_info"},
        ),
        (
            "/r/wrist",
            {"image": "/r/head/color/image", "depth": "none"},
            {"/r/head/color/image", "/r/head/color/camera_info"},
        ),
        ("/eye", {"image": "/image_raw"}, {"/image_raw", "/camera_info"}),
        ("/", {"image": "/image_raw", "depth": "none"}, {"/image_raw", "/camera_info", "/points"}),
    ],
)
def test_a_namespace_is_left_only_for_what_was_named(namespace, given, chosen):
    head = [f"/r/head/{x}/{y}" for x in ("color", "depth") for y in ("image", "camera_info")]
    names = [*head, "/r/wrist/color/image", "/r/wrist2/depth/image", "/image_raw", "/camera_info"]
    types = {x: f"sensor_msgs/msg/{'CameraInfo' if 'info' in x else 'Image'}" for x in names}
    types["/points"] = "sensor_msgs/msg/PointCloud2"
    assert set(choose_topics(in_scope(types, namespace, given, ()), given).values()) == chosen


def test_depth_from_another_frame_is_registered_and_a_bare_table_clears_the_markers(graph):
    capture, behind = still("table"), rigid(np.eye(3), (0, 0, -0.1))
    graph.node(read_only=True)
    heard = graph.listen("/objects")
    markers = graph.listen("/objects/markers", "visualization_msgs/MarkerArray")
    link = encode_tf({"behind": behind}, Header(0, IMAGE.frame), build)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    graph.probe.create_publisher(type(link), "/tf_static", latched).publish(link)
    camera = pinhole(capture.calibration)
    seen = register_depth(capture.depth, camera, camera, np.linalg.inv(behind))
    driver = Driver(graph, [IMAGE, DEPTH._replace(frame="behind")], replace(capture, depth=seen))
    graph.until(lambda: len(heard) > 5)
    true = sorted(x.distance for x in Pipeline().process(capture).objects)
    assert sorted(x.distance for x in heard[-1].objects) == pytest.approx(true, abs=0.01)

    driver.close()
    bare = replace(capture, image=capture.image * 0, depth=capture.depth * np.nan)
    Driver(graph, [IMAGE, DEPTH], bare)
    graph.until(lambda: not heard[-1].objects and len(markers[-1].markers) == 1)
    assert markers[-1].markers[0].action == markers[-1].markers[0].DELETEALL
