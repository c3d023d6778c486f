"""Folders as the field's data sets and tools lay them out."""

import json
from contextlib import suppress

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from table import CAMERA, assert_no_3d, assert_right, captures, results, stored
from tectum import Pipeline, SourceOptions, TectumError, open_source
from tectum.geometry.transforms import rigid, to_quaternion, transform_points
from tectum.simulate.scenes import Simulation

START = 1305031102.175304


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    elif path.suffix == ".txt":
        np.savetxt(path, content)
    else:
        cv2.imwrite(str(path), content)


def plain(folder, units=1000, depth="depth", matrix=CAMERA.matrix):
    for x in captures():
        save(folder / f"rgb/{x.index}.png", x.image)
        save(folder / f"{depth}/{x.index}.png", stored(x, units))
    save(folder / "intrinsics.txt", matrix)
    return folder


def tum(folder):
    lists = {"rgb": "# colour\n", "depth": "# depth\n", "groundtruth": "# t x y z qx qy qz qw\n"}
    for x in captures():
        for name, lag, pixels in (("rgb", 0, x.image), ("depth", 0.012, stored(x, 5000))):
            stamp = f"{START + x.index / 10 + lag:.6f}"
            save(folder / name / f"{stamp}.png", pixels)
            lists[name] += f"{stamp} {name}/{stamp}.png\n"
        pose = " ".join(map(str, (*x.pose[:3, 3], *to_quaternion(x.pose))))
        lists["groundtruth"] += "".join(
            f"{START + x.index / 10 + t:.4f} {pose}\n" for t in (-0.01, 0.01)
        )
    for name, text in lists.items():
        save(folder / f"{name}.txt", text)
    save(folder / "calibration.txt", CAMERA.intrinsics)
    return folder


def bop(scene):
    cameras = {}
    for x in captures():
        save(scene / f"rgb/{3 * x.index:06d}.png", x.image)
        save(scene / f"depth/{3 * x.index:06d}.png", stored(x, 10_000))
        world = np.linalg.inv(x.pose)
        cameras[3 * x.index] = {
            "cam_K": CAMERA.matrix.ravel().tolist(),
            "depth_scale": 0.1,
            "cam_R_w2c": world[:3, :3].ravel().tolist(),
            "cam_t_w2c": (1000 * world[:3, 3]).tolist(),
        }
    save(scene / "scene_camera.json", json.dumps(cameras))
    return scene


def scannet(folder):
    for name, camera in (("color", CAMERA.resized(486, 363)), ("depth", CAMERA)):
        save(folder / f"intrinsic/intrinsic_{name}.txt", rigid(camera.matrix, (0, 0, 0)))
    for x in captures():
        save(folder / f"color/{x.index}.jpg", cv2.resize(x.image, (486, 363)))
        save(folder / f"depth/{x.index}.png", stored(x, 1000))
        save(folder / f"pose/{x.index}.txt", x.pose)
    return folder


@pytest.mark.parametrize("layout", [tum, bop, scannet])
def test_a_layout_states_its_units_intrinsics_and_poses(tmp_path, layout):
    assert_right(results(layout(tmp_path), target_frame="odom"), to_world=True)


def test_tum_keeps_its_stamps_and_knows_its_published_cameras(tmp_path):
    folder = tum(tmp_path / "rgbd_dataset_freiburg2_desk")
    (folder / "calibration.txt").unlink()
    source = open_source(tmp_path)
    first = next(source.captures())
    assert (first.header.stamp_ns, source.rate) == (1305031102175304000, pytest.approx(10))
    assert first.calibration.projection[0] == 520.9


def test_a_frame_without_a_pose_says_so_and_ends_nothing(tmp_path, caplog):
    save(scannet(tmp_path) / "pose/1.txt", np.full((4, 4), -np.inf))
    frames = [x.records["objects"].header.frame_id for x in results(tmp_path, target_frame="odom")]
    assert frames == ["odom", "camera", "odom", "odom"]
    assert "no pose" in caplog.text


def test_a_bop_set_is_its_test_scenes_and_no_track_spans_two(tmp_path):
    for scene in ("test/000001", "test/000002", "train/000003"):
        bop(tmp_path / scene)
    found = results(tmp_path)
    assert [x.frame.follows for x in found] == [False, True, True, True] * 2
    assert_right(results(tmp_path, sequence="2"))


@pytest.mark.parametrize("opened", [".", "mav0"])
def test_euroc_gives_stereo_and_poses(tmp_path, opened):
    street, mounting = Simulation("street", 2), rigid(cv2.Rodrigues((0.3, 1.0, 0.2))[0], (1, 2, 3))
    lens, truth = street.camera, "#timestamp,x,y,z,qw,qx,qy,qz,vx\n"
    for name, shift in (("cam0", 0), ("cam1", lens.baseline)):
        sensor = {
            "T_BS": {"data": (mounting @ rigid(np.eye(3), (shift, 0, 0))).ravel().tolist()},
            "resolution": [lens.width, lens.height],
            "camera_model": "pinhole",
            "intrinsics": lens.intrinsics.tolist(),
            "distortion_model": "radial-tangential",
            "distortion_coefficients": [0, 0, 0, 0],
        }
        save(tmp_path / f"mav0/{name}/sensor.yaml", yaml.safe_dump(sensor))
    for x in street.captures():
        save(tmp_path / f"mav0/cam0/data/{x.header.stamp_ns}.png", x.image)
        save(tmp_path / f"mav0/cam1/data/{x.header.stamp_ns}.png", x.right)
        body = x.pose @ np.linalg.inv(mounting)
        numbers = (x.header.stamp_ns, *body[:3, 3], *np.roll(to_quaternion(body), 1), 0)
        truth += ",".join(map(str, numbers)) + "\n"
    save(tmp_path / "mav0/state_groundtruth_estimate0/data.csv", truth)
    for found, true in zip(
        open_source(tmp_path / opened).captures(), street.captures(), strict=True
    ):
        assert found.header.stamp_ns == true.header.stamp_ns
        assert found.pose == pytest.approx(true.pose, abs=1e-6)
    cars = Pipeline("road").process(found).objects
    assert any(x.distance == pytest.approx(10, rel=0.02) for x in cars)
    alone = next(open_source(tmp_path / "mav0/cam0/data").captures())
    assert (alone.right, alone.calibration.width) == (None, lens.width)


def test_depth_may_lie_in_a_folder_of_another_usual_name(tmp_path, caplog):
    assert_right(results(plain(tmp_path, depth="Depths")))
    (tmp_path / "Depths").rename(tmp_path / "my_depth_v2")
    assert_no_3d(results(tmp_path))
    assert "my_depth_v2 is not read" in caplog.text


@pytest.mark.parametrize("stated", [0.25, 0.00025, 4000])
def test_a_camera_file_states_the_unit_in_any_of_the_three_ways(tmp_path, stated):
    (plain(tmp_path, 4000) / "intrinsics.txt").unlink()
    camera = dict(zip(("fx", "fy", "ppx", "ppy"), CAMERA.intrinsics, strict=True))
    save(tmp_path / "camera.json", json.dumps(camera | {"depth_scale": stated}))
    assert_right(results(tmp_path))


@pytest.mark.parametrize("units", [1, 10_000])
def test_depth_in_another_unit_gives_no_3d_and_teaches_nothing(tmp_path, caplog, units):
    pipeline = Pipeline(memory=tmp_path / "memory")
    assert_no_3d(list(map(pipeline.process, open_source(plain(tmp_path, units)).captures())))
    assert caplog.text.count("--depth-scale") == 1
    assert "another unit" in pipeline.problems[0]
    pipeline.save()
    assert not pipeline.memory.learnt()


def test_depth_scale_and_rate_are_options(tmp_path, tectum):
    folder = plain(tmp_path / "in", 10_000)
    tectum("run", folder, "--out", tmp_path / "out", "--depth-scale", 1e-4, "--rate", 2)
    last = json.loads((tmp_path / "out/objects.jsonl").read_text().splitlines()[-1])
    assert last["stamp"] == 1.5
    assert [0.8 < x["distance"] < 1.3 for x in last["objects"]] == [True] * 4
    assert "0.0002 for 5000" in tectum("info", folder, "--depth-scale", 5000, fails=True)


def test_a_scene_beyond_reach_is_named(tmp_path, caplog):
    assert not any(x.objects for x in results(plain(tmp_path, 5000)))
    assert "nothing is nearer than 4." in caplog.text


def test_depth_without_readings_is_named(tmp_path, caplog):
    assert_no_3d(results(plain(tmp_path, 0)))
    assert "has no readings" in caplog.text


@pytest.mark.parametrize(
    ("factors", "cause"), [((0.5, 0.5), "centre"), ((2, 2), "centre"), ((0.01, 1), "in pixels")]
)
def test_intrinsics_that_cannot_be_right_give_no_3d(tmp_path, caplog, factors, cause):
    focal, centre = factors
    matrix = CAMERA.matrix * [[focal, 1, centre], [1, focal, centre], [1, 1, 1]]
    assert_no_3d(results(plain(tmp_path, matrix=matrix)))
    assert cause in caplog.text


def test_transposed_matrices_are_refused(tmp_path):
    with pytest.raises(TectumError, match=r"intrinsics\.txt.*transposed"):
        results(plain(tmp_path, matrix=CAMERA.matrix.T))
    save(plain(tmp_path) / "0.pose.txt", captures()[0].pose.T)
    with pytest.raises(TectumError, match=r"0\.pose\.txt is transposed"):
        results(tmp_path)


@pytest.mark.parametrize(
    ("layout", "name"), [(tum, "rgb.txt"), (tum, "groundtruth.txt"), (bop, "scene_camera.json")]
)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.data())
def test_a_fuzzed_layout_is_read_or_refused(tmp_path, layout, name, draws):
    if not (original := tmp_path / "original").exists():
        original.write_text((layout(tmp_path) / name).read_text())
    text = original.read_text()
    at, cut = draws.draw(st.integers(0, len(text))), draws.draw(st.integers(0, 9))
    save(
        tmp_path / name,
        text[:at] + draws.draw(st.text('019.,-e \n#"[aN', max_size=4)) + text[at + cut :],
    )
    with suppress(TectumError):
        assert all(x.image is not None for x in open_source(tmp_path).captures())


def test_the_tum_desk_stands_still_at_its_height(data):
    """The motion capture's z is up, from the floor."""
    source, pipeline = (
        open_source(data / "scenes/tum", SourceOptions(target_frame="odom")),
        Pipeline(),
    )
    heights = []
    for result in map(pipeline.process, source.captures(0, 30)):
        for support in result.records["depth"].supports[-1:]:
            foot = -support.offset * np.array(support.normal)
            heights.append(transform_points(result.frame.pose, foot)[2])
    assert np.median(heights) == pytest.approx(0.76, abs=0.05)
    assert not pipeline.problems


def test_ycb_videos_objects_are_at_their_true_places(data):
    scene = data / "scenes/ycbv/test/000001"
    poses = json.loads((scene / "scene_gt.json").read_text())["1"]
    found = Pipeline().process(next(open_source(data / "scenes/ycbv").captures())).objects
    for true in (np.divide(x["cam_t_m2c"], 1000) for x in poses):
        assert min(np.linalg.norm(x.position - true) for x in found) < 0.06
