import json
import re
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest

from tectum import open_source
from tectum.io.ros import wire
from tectum.records import ObjectArray
from tectum.simulate.scenes import Simulation


def lines(folder):
    return [json.loads(line) for line in (folder / "objects.jsonl").read_text().splitlines()]


def test_a_run_writes_all_that_it_promises(tectum, table_bag, tmp_path):
    outputs = ["--video", tmp_path / "v.mp4", "--bag", tmp_path / "bag"]
    tectum(
        "run", table_bag, "--out", tmp_path, "--frames", "2:12", "--target-frame", "odom", *outputs
    )
    frames = lines(tmp_path)
    assert [(x["frame"], x["frame_id"], len(x["objects"])) for x in frames] == [
        (i, "odom", 4) for i in range(2, 12)
    ]
    assert frames[0]["stamp"] == pytest.approx(1000.2)
    carton = max(frames[-1]["objects"], key=lambda x: x["size"][2])
    assert carton["position"] == pytest.approx((0.2, 0.08, 0.82), abs=0.02)
    assert (carton["label"], carton["distance_source"], carton["bridged"]) == (
        "unknown",
        "depth",
        False,
    )

    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["frames"] == 10
    assert summary["stage_ms"]["depth"] > 0
    report = (tmp_path / "report.html").read_text()
    assert report.count('src="data:image/') == report.count("<img") > 10
    assert "://" not in report
    assert len(open_source(tmp_path / "v.mp4")) == 10
    assert next(open_source(tmp_path / "v.mp4").captures(9)).index == 9
    *_, (_, last) = open_source(tmp_path / "bag").messages(["/objects"])
    assert [x.id for x in wire.from_message(ObjectArray, last).objects] == [
        x["id"] for x in frames[-1]["objects"]
    ]
    assert not (tmp_path / "ros_home").exists(), "nothing is saved without --remember"


def test_evaluate_scores_a_simulated_run(tectum, tmp_path):
    tectum("simulate", "street", tmp_path / "bag", "--frames", 5)
    assert "baseline 0.5400 m" in tectum("info", tmp_path / "bag")
    tectum("run", tmp_path / "bag", "--out", tmp_path / "out")
    tectum("evaluate", tmp_path / "out", tmp_path / "bag")
    scores = json.loads((tmp_path / "out/evaluation.json").read_text())
    assert scores["recall"] >= 0.6, "of five cars, one is beyond 45 m and one camera misses another"
    assert scores["distance_median_error"] < 0.02


def test_a_converted_drive_gives_the_same_objects(tectum, drive, tmp_path):
    tectum("convert", drive, tmp_path / "bag", "--frames", ":6")
    tectum("run", tmp_path / "bag", "--out", tmp_path / "a")
    tectum("run", drive, "--out", tmp_path / "b", "--frames", ":6")
    converted, original = ([x for f in lines(tmp_path / run) for x in f["objects"]] for run in "ab")
    for found, true in zip(converted, original, strict=True):
        assert found.pop("velocity") == pytest.approx(true.pop("velocity"), abs=1e-4)
        assert found == true


def test_remembered_distance_serves_a_run_without_depth(tectum, drive, tmp_path):
    common = [
        drive,
        "--detections",
        drive / "tracklet_labels.xml",
        "--memory",
        tmp_path / "m",
        "--out",
        tmp_path,
    ]
    tectum("run", *common, "--frames", "20:54", "--remember")
    before = (tmp_path / "m/memory.sqlite").read_bytes()
    tectum("run", *common, "--frames", "54:70", "--no-depth", "--frozen", "--remember")
    assert (tmp_path / "m/memory.sqlite").read_bytes() == before
    assert {x["distance_source"] for f in lines(tmp_path) for x in f["objects"]} <= {
        "learned",
        None,
    }
    tectum("evaluate", tmp_path, drive)
    scores = json.loads((tmp_path / "evaluation.json").read_text())
    assert scores["learned_count"] == scores["true_boxes"]
    assert scores["learned_median_error"] < 0.08


def test_boxes_alone_are_tracked(tectum, data, tmp_path):
    sequence = data / "road/mot/MOT16-09"
    tectum(
        "run",
        sequence,
        "--detections",
        sequence / "gt/gt.txt",
        "--frames",
        ":150",
        "--out",
        tmp_path,
    )
    tectum("evaluate", tmp_path, sequence)
    scores = json.loads((tmp_path / "evaluation.json").read_text())
    assert scores["recall"] == 1
    assert scores["id_switches"] <= 2


def test_a_taught_label_stays_text(tectum, tmp_path):
    label, (capture, truth) = "<script>$é\\x$", Simulation("table").observe(0)
    left, top, right, bottom = map(int, truth.objects[1].box)
    cv2.imwrite(
        str(tmp_path / "photo.png"), capture.image[top - 20 : bottom + 20, left - 20 : right + 20]
    )
    tectum("teach", label, tmp_path / "photo.png")
    tectum("simulate", "table", tmp_path / "bag", "--frames", 8)
    tectum("run", tmp_path / "bag", "--out", tmp_path)
    assert sorted(x["label"] for x in lines(tmp_path)[-1]["objects"]) == [label, *["unknown"] * 3]
    assert "<script>" not in (tmp_path / "report.html").read_text()


def test_the_same_input_gives_the_same_output(tectum, root, tmp_path):
    for name in "ab":
        tectum("run", root / "bags/street", "--out", tmp_path / name)
    assert lines(tmp_path / "a") == lines(tmp_path / "b")
    assert sum(file.stat().st_size for file in (root / "bags").rglob("*")) < 2 * 2**20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("{tmp}/missing", "does not exist"),
        ("{tmp}/empty", "holds no recording"),
        ("{root}/README.md", "is no recording"),
        ("{tmp}/broken.mp4", "damaged or no video"),
        ("{data}/bags/ros2/mcap/talker", "no image topic"),
        ("{bag} --set depth.sorce=lidar", "did you mean 'source'"),
        ("{bag} --set depth.source=lidar", "no such stream"),
        ("{bag} --profile raod", "did you mean 'road'"),
        ("{bag} --config {tmp}/none.yaml", "cannot read"),
        ("{bag} --frames 100:", "choose from 0:40"),
        ("{bag} --frames 3-5", "FIRST:END"),
        ("{bag} --topic image=/nothing", "--topic image=/camera/color/image_raw/compressed"),
        ("{bag} --target-frame map", "choose from odom, sim_camera"),
        ("{bag} --calibration {data}/indoor/mosd/camera_info.yaml", "is for 640 x 480"),
        ("{bag} --video {tmp}/a.gif", "end its name in"),
        ("{bag} --bag {tmp}/empty", "exists already"),
    ],
)
def test_bad_input_gives_one_line_and_no_output(
    tectum, root, data, table_bag, tmp_path, arguments, message
):
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.mp4").write_text("no video")
    words = (x.format(tmp=tmp_path, root=root, data=data, bag=table_bag) for x in arguments.split())
    assert message in tectum("run", *words, "--out", tmp_path / "out", fails=True)
    assert not list(tmp_path.glob("out/*"))


def test_a_damaged_frame_keeps_the_frames_before_it(tectum, tmp_path):
    for index in range(3):
        cv2.imwrite(str(tmp_path / f"{index}.png"), np.zeros((32, 32, 3), "u1"))
    (tmp_path / "2.png").write_text("damaged")
    assert "2.png is damaged" in tectum("run", tmp_path, "--out", tmp_path / "out", fails=True)
    assert len(lines(tmp_path / "out")) == 2


def test_ctrl_c_leaves_whole_files(drive, tmp_path):
    command = [
        sys.executable,
        "-m",
        "tectum",
        "run",
        drive,
        "--out",
        tmp_path,
        "--video",
        tmp_path / "v.avi",
        "--bag",
        tmp_path / "bag",
    ]
    run = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while run.poll() is None and not any(
        x.stat().st_size for x in tmp_path.glob(".*/objects.jsonl")
    ):
        time.sleep(0.02)
    run.send_signal(signal.SIGINT)
    assert (run.communicate()[1], run.returncode) == ("", 130)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (
        0 < summary["frames"] == len(lines(tmp_path)) == len(open_source(tmp_path / "v.avi")) < 108
    )
    assert len(list(open_source(tmp_path / "bag").messages(["/objects"]))) == summary["frames"]
    assert not summary["complete"]
    assert not list(tmp_path.glob(".unfinished*"))


def test_a_video_never_overwrites_its_source(tectum, table_bag, tmp_path):
    video = tmp_path / "v.avi"
    tectum("run", table_bag, "--out", tmp_path, "--frames", ":2", "--video", video)
    assert "overwrite" in tectum("run", video, "--out", tmp_path, "--video", video, fails=True)


def test_a_converted_bag_keeps_its_tf_and_truth(tectum, table_bag, tmp_path):
    tectum("convert", table_bag, tmp_path / "bag", "--frames", "20:24")
    tectum("run", tmp_path / "bag", "--out", tmp_path, "--target-frame", "odom")
    assert re.search(r"recall +1.0", tectum("evaluate", tmp_path, tmp_path / "bag"))
    assert lines(tmp_path)[0]["frame_id"] == "odom"
