import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tectum import Config, SourceOptions, TectumError, open_source
from tectum._util.writing import whole
from tectum.io.calibration import read_calibrations
from tectum.io.depth import depth_in_metres
from tectum.io.kitti import Rig, read_stamps
from tectum.io.labels.boxes import as_detections, read_boxes

MOT = "1,-1,10.5,20,30,40,0.9,-1,-1,-1\n2,-1,11,21,30,40,0.4,-1,-1,-1\n"
KITTI = "3 7 Car 0 1 -1.7 716.5 179.2 856.3 270.1 1.4 1.6 3.7 2.9 1.5 13.1 -1.5\n"
CAMERA = """
image_width: 640
image_height: 480
camera_matrix:
  data: [525, 0, 319.5, 0, 525, 239.5, 0, 0, 1]
"""
VIDERE = "[image]\nwidth\n64\nheight\n48\n[left]\ncamera matrix\n52 0 32\n0 52 24\n0 0 1\n"
KALIBR = """
cam0: &lens
  camera_model: pinhole
  intrinsics: [52, 52, 32, 24]
  resolution: [64, 48]
  distortion_model: radtan
  distortion_coeffs: [0.1, 0, 0, 0]
cam1:
  <<: *lens
  T_cn_cnm1: [[1, 0, 0, -0.1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
"""


def saved(folder, text, name="file.txt"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        MOT,
        MOT.replace("\n", "\r\n"),
        MOT.replace(",", ";"),
        MOT.replace(",", ";").replace(".", ","),
        MOT.replace(",", "\t"),
        "\ufeff" + MOT,
        "Detections of run 4\n\nframe,id,x,y,w,h,score,a,b,c\n" + MOT + ",,,,\n\n",
    ],
)
def test_mot_boxes_as_people_save_them(tmp_path, text):
    found = as_detections(read_boxes(saved(tmp_path, text)))
    assert [(x.box, x.label, x.score) for x in found[0]] == [((10.5, 20, 40.5, 60), "person", 0.9)]
    assert sorted(found) == [0, 1]


def test_a_detector_is_told_nothing_of_a_labels_3d(tmp_path):
    boxes = read_boxes(saved(tmp_path, KITTI))
    assert (boxes[3][0].object.id, boxes[3][0].object.distance) == (7, 13.1)
    (found,) = as_detections(boxes)[3]
    assert (found.label, found.id, found.distance) == ("car", -1, None)


@pytest.mark.parametrize(
    "text", [MOT + "3,-1,5\n", MOT.replace("21", "x"), "0,-1,10,20,30,40,0.9\n"]
)
def test_a_broken_box_file_names_its_line(tmp_path, text):
    with pytest.raises(TectumError, match=r"line \d"):
        read_boxes(saved(tmp_path, text))


def edits(text):
    change = st.tuples(
        st.integers(0, len(text)), st.integers(0, 6), st.text("019.,;:-[]{}e \n#&*aN", max_size=4)
    )

    def apply(changes):
        edited = text
        for at, cut, new in changes:
            edited = edited[:at] + new + edited[at + cut :]
        return edited

    return st.lists(change, max_size=4).map(apply)


@pytest.mark.parametrize(
    ("read", "name", "text"),
    [
        (read_boxes, "boxes.txt", MOT),
        (read_boxes, "boxes.txt", KITTI),
        (read_calibrations, "camera.yaml", CAMERA),
        (read_calibrations, "camera.ini", VIDERE),
        (read_calibrations, "chain.yaml", KALIBR),
        (read_calibrations, "camera.txt", "585 0 320\n0 585 240\n0 0 1\n"),
        (read_stamps, "timestamps.txt", "2011-09-26 13:02:25.961661696\n"),
        (
            Rig.of_file,
            "calib.txt",
            "".join(
                f"{key}: 1 0 0 0 0 1 0 0 0 0 1 0\n"
                for key in ("P2", "P3", "Tr_velo_cam", "Tr_imu_velo")
            )
            + "R_rect 1 0 0 0 1 0 0 0 1\n",
        ),
        (
            lambda path: Config.load(file=path),
            "settings.yaml",
            "profile: road\ndepth:\n  reach: 5\nencoder: {ranges: {size: [1, 2]}}\n",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:no explicit representation of timezones")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.data())
def test_a_fuzzed_file_is_read_or_refused_by_name(tmp_path, read, name, text, draws):
    assert read(saved(tmp_path, text, name))
    try:
        read(saved(tmp_path, draws.draw(edits(text)), name))
    except TectumError as error:
        assert ";" in str(error) or ":" in str(error)


def test_depth_units_and_holes():
    assert depth_in_metres(np.array([[1500, 0, 65535]], "u2")) == pytest.approx(
        np.array([[1.5, np.nan, np.nan]]), nan_ok=True
    )
    assert np.isnan(depth_in_metres(np.array([[np.inf, -np.inf, 0]], "f4"))).all()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = saved(tmp_path, "old")
    with pytest.raises(KeyboardInterrupt), whole(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("path", "sequence", "kind", "frames", "first"),
    [
        ("road/kitti_raw", None, "KITTI raw drive", 108, "0000000000"),
        ("road/kitti_raw_original", None, "KITTI raw drive", 2, "0000000000"),
        ("road/kitti_tracking", None, "KITTI tracking sequence", 250, "000000"),
        ("road/kitti_tracking/training", "0", "KITTI tracking sequence", 154, None),
        ("road/kitti_object", None, "KITTI object or road set", 150, "000000"),
        ("road/mot", "PETS09-S2L1", "MOTChallenge sequence", 300, "000001"),
        ("road/mot/MOT16-09", None, "MOTChallenge sequence", 525, None),
        ("indoor/kitchen_rgbd", None, "folder of images", 60, "frame-000000.color"),
        ("indoor/mosd", None, "folder of images", 56, "learn00"),
        ("bags/ros1/aruco_images.bag", None, "ROS bag", 1, None),
    ],
)
def test_sources_are_recognised(data, path, sequence, kind, frames, first):
    source = open_source(data / path, SourceOptions(sequence))
    assert (source.kind, len(source), next(source.captures()).name) == (kind, frames, first)


def test_the_drive_has_its_published_boxes_and_speed(drive):
    source = open_source(drive)
    assert sum(x.scored for entries in source.annotations().values() for x in entries) == 174
    one, two = source.captures(0, 2)
    step = np.linalg.solve(one.pose, two.pose)[:3, 3] / (two.header.seconds - one.header.seconds)
    assert step == pytest.approx((0, 0, 13.2), abs=1.2)


def test_several_sequences_are_listed_ready_to_paste(data):
    with pytest.raises(TectumError, match="--sequence MOT16-09, --sequence MOT16-10"):
        open_source(data / "road/mot")


def test_a_folder_is_read_in_number_order_with_its_own_depth(tmp_path):
    for number in (10, 2):
        cv2.imwrite(str(tmp_path / f"rgb_{number}.png"), np.zeros((20, 20, 3), "u1"))
        cv2.imwrite(str(tmp_path / f"depth_{number}.png"), np.full((20, 20), 1000 * number, "u2"))
    assert [x.depth[0, 0] for x in open_source(tmp_path).captures()] == [2, 10]
