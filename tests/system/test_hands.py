import json
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pypcd4 import PointCloud

from tectum import Config, HandTeacher, Memory, Pipeline, TectumError, open_source
from tectum.cli.demo import teach_simulated_signs
from tectum.io.depth import depth_in_millimetres
from tectum.io.paths import read_paths
from tectum.io.ros.recording import record_capture, write_bag
from tectum.simulate.hand import GESTURES, POSTURES, SENSOR, HandSimulation
from tectum.vision.hands.cutting import cut_hand
from tectum.vision.hands.descriptors import describe
from tectum.vision.hands.postures import Postures, verdict
from tectum.vision.hands.signs import parts


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    teach_simulated_signs(folder := tmp_path_factory.mktemp("signs"))
    return folder


def watched(memory, captures, **settings):
    pipeline = Pipeline(Config.load("hands", overrides=settings), memory)
    return [pipeline.process(capture).records["hands"] for capture in captures]


def events(frames):
    return [frame.event.label for frame in frames if frame.event]


def frame_of(sign, person=3):
    return next(HandSimulation((sign,), person).captures(8))


def test_each_sign_is_one_event(taught):
    frames = watched(taught, HandSimulation(person=3).captures())
    assert events(frames) == [*POSTURES, *GESTURES]
    assert all(x.posture is None for x in frames[HandSimulation.SHOWN :: 32])


@pytest.mark.parametrize("fusion", ["early", "late"])
def test_when_either_sensor_drops_out_the_other_carries_on(taught, tmp_path, fusion):
    signs = ("five", "fist", "two", "swipe left")
    with write_bag(tmp_path / "bag") as bag:
        for capture in HandSimulation(signs, 3).captures():
            lost = {1: {"second": None}, 2: {"image": None, "depth": None}}.get(
                capture.index // 32, {}
            )
            bag.write(record_capture(replace(capture, **lost)))
    frames = watched(taught, open_source(tmp_path / "bag").captures(), **{"hands.fusion": fusion})
    assert events(frames)[:3] == list(signs[:3])
    sensors = {x.event.label: [hand.sensor for hand in x.hands] for x in frames if x.event}
    assert [sensors[sign] for sign in signs[:3]] == [[0, 1], [0], [1]]


def test_an_untaught_shape_is_unknown_and_known_from_the_frame_after_teaching(tmp_path):
    teacher, pipeline = HandTeacher(tmp_path), Pipeline("hands", tmp_path)
    for sign in ("fist", "five"):
        capture = replace(frame_of(sign), second=None)
        assert [pipeline.process(capture).records["hands"].posture for _ in range(3)][
            -1
        ] == "unknown"
        teacher.teach(sign, teacher.watch(HandSimulation((sign,), 3, 1).captures()))
        assert pipeline.process(capture).records["hands"].posture == sign
    teacher.memory.forget("five")
    assert pipeline.process(capture).records["hands"].posture == "unknown"


def test_the_hand_is_cut_from_its_arm_and_described_alike_at_any_distance():
    depth = frame_of("five").depth
    near = cut_hand(0, depth, SENSOR, depth < 1)
    assert near.box[3] < np.flatnonzero((depth < 1).any(axis=1)).max() - 15
    # The same hand from half as far again, before a lens that makes up for it.
    lens = replace(SENSOR, fx=SENSOR.fx * 1.5, fy=SENSOR.fy * 1.5)
    farther = depth + np.float32(near.position[2] / 2)
    far, other = cut_hand(0, farther, lens, depth < 1), frame_of("four").depth
    gaps = [
        np.linalg.norm(describe(near.depth_patch) - describe(x.depth_patch))
        for x in (far, cut_hand(0, other, SENSOR, other < 1))
    ]
    assert gaps[0] < gaps[1] / 2


def test_a_wall_a_speck_and_a_hand_outside_the_volume_are_no_hand(taught):
    capture = replace(frame_of("five"), second=None)
    speck = np.full_like(capture.depth, np.nan)
    speck[100:104, 100:104] = 0.5
    depths = (np.full_like(speck, 0.7), speck, capture.depth + 0.6)
    assert [x.posture for x in watched(taught, (replace(capture, depth=x) for x in depths))] == [
        None
    ] * 3
    aside = {"hands.volume": {"centre": (0.4, 0, 0.6), "size": (0.3, 0.5, 0.5)}}
    assert [len(watched(taught, [capture], **x)[0].hands) for x in ({}, aside)] == [1, 0]


@pytest.mark.parametrize("learner", ["mlp", "svm", "stacked", "temporal"])
def test_the_thesiss_classifiers_tell_postures_apart(tmp_path, learner):
    teacher = HandTeacher(tmp_path)
    postures = Postures(learner, "late")
    signs = ("one", "five", "fist")
    shown = {x: teacher.watch(HandSimulation((x,), 3).captures(0, 10)) for x in signs}
    postures.learn([(x, parts(sign, "relief")) for x in signs for sign in shown[x][:6]])
    for sign in signs:
        looks = [postures.identify(parts(x, "relief")) for x in shown[sign][6:]]
        assert verdict(looks[-1])[0] == sign


def test_real_letters_from_ten_frames_each(tectum, data):
    folders = sorted((data / "indoor/hands").glob("*/"))
    for folder in folders:
        tectum("teach", folder.name, *sorted(folder.glob("*.png"))[:50:5], "--hand")
    later = [x for folder in folders for x in sorted(folder.glob("*.png"))[56::5]]
    lines = tectum("recognize", *later, "--hand", "--json", "--best-guess").splitlines()
    right = [
        json.loads(line)["label"] == x.parent.name for line, x in zip(lines, later, strict=True)
    ]
    assert np.mean(right) > 0.9


def test_real_paths_from_five_examples_each(tectum, data, tmp_path):
    files = sorted((data / "indoor/hand_paths").glob("g*.txt"))
    for file in files:
        few = (
            "end\n".join(file.read_text().split("end\n")[::8][:5])
            .replace(" ", ";")
            .replace("\n", "\r\n")
        )
        (tmp_path / "few.csv").write_text(few, newline="")
        assert "gesture" in tectum("teach", file.stem, tmp_path / "few.csv", "--hand")
    answers = map(
        json.loads, tectum("recognize", *files, "--hand", "--json", "--best-guess").splitlines()
    )
    assert np.mean([x["path"].endswith(x["label"] + ".txt") for x in answers]) > 0.9


def test_commands_on_depth_images_clouds_and_bags(tectum, taught, tmp_path):
    depth = frame_of("two").depth
    cv2.imwrite(str(tmp_path / "two.png"), depth_in_millimetres(depth))
    np.savetxt(tmp_path / "lens.txt", [[290, 0, 159.5], [0, 290, 119.5], [0, 0, 1]])
    points = SENSOR.unproject(*np.indices(depth.shape)[::-1], depth).reshape(-1, 3)
    PointCloud.from_xyz_points(np.random.default_rng(0).permutation(points)).save(
        tmp_path / "two.pcd"
    )
    options = ("--memory", taught, "--hand", "--calibration", tmp_path / "lens.txt")
    assert (
        tectum("recognize", tmp_path / "two.png", tmp_path / "two.pcd", *options).count(": two (")
        == 2
    )

    with write_bag(tmp_path / "bag") as bag:
        for capture in HandSimulation(("circle",), 4).captures():
            sent = record_capture(replace(capture, second=None))
            bag.write(x for x in sent if "color" not in x.topic)  # a sensor of depth alone
    assert "gesture 'stir'" in tectum("teach", "stir", tmp_path / "bag", "--gesture")
    assert "1 hand events" in tectum(
        "run", tmp_path / "bag", "--profile", "hands", "--out", tmp_path
    )
    lines = map(json.loads, (tmp_path / "hands.jsonl").read_text().splitlines())
    assert [x["event"]["label"] for x in lines if x["event"]] == ["stir"]
    assert "stir" in (tmp_path / "report.html").read_text() and "stir" in tectum("memory", "list")
    assert Memory(tmp_path / "other").merge(Memory()) == 1


def test_what_is_no_sign_is_refused(tectum, tmp_path, table_bag):
    cv2.imwrite(str(tmp_path / "photo.png"), np.zeros((60, 60, 3), np.uint8))
    (tmp_path / "still.txt").write_text("0 0 0.5\n" * 40)
    for path, cause in (("photo.png", "16-bit"), ("still.txt", "hardly moved")):
        assert cause in tectum("teach", "x", tmp_path / path, "--hand", fails=True)
    arguments = ("--hand", "--frames", ":3", "--set", "hands.volume={size: [.1, .1, .1]}")
    assert "no hand" in tectum("teach", "x", table_bag, *arguments, fails=True)
    assert not Memory().signs()


def test_a_spoilt_row_does_not_cut_a_path_in_two(tmp_path):
    (file := tmp_path / "path.csv").write_text("0.1,0.2,0.6\ntake 2 of 3\n0.1,0.2,0.6\n")
    assert len(read_paths(file)) == 2
    file.write_text("0.1,0.2,0.6\nn/a,0.2,0.6\n0.1,0.2,0.6\n")
    with pytest.raises(TectumError, match="line 2"):
        read_paths(file)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("0123456789.,- \n;ex", max_size=60))
def test_fuzzed_paths_are_read_or_refused(tmp_path, text):
    (tmp_path / "path.txt").write_text(text)
    with suppress(TectumError):
        assert all(
            np.isfinite(x).all() and x.shape[1] in (4, 7) for x in read_paths(tmp_path / "path.txt")
        )
