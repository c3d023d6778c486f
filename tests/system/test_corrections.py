"""Whatever was taught can be looked at, moved, deleted and undone; a new name replaces the old."""

import json
import shutil
import sqlite3
import threading
from collections import Counter
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

import table
from tectum import Config, Memory, Pipeline, Teacher, TectumError, open_source
from tectum.geometry.transforms import transform_points
from tectum.io.clouds import read_cloud
from tectum.memory.history import KEPT_STEPS
from tectum.memory.store import OF_HANDS, OF_OBJECTS
from tectum.records import Snapshot, View
from tectum.vision.recognition.targets import at_pixel
from tectum.vision.recognition.views import view_of_photo
from tectum.workflows.teach import Framing

CLASSIC = {"recognizer.cues": ("colour", "sift", "size")}
SIGN = {"relief 0": np.zeros((32, 32), "f4")}


def noise(label, seed=0):
    picture = np.random.default_rng(seed).integers(0, 255, (40, 40, 3), "u1")
    return View(label, picture, picture[..., 0], snapshot=Snapshot(picture, picture[..., 0]))


def counts(memory):
    return Counter(memory.taught().values())


def rows(memory, tables=("views", "signs", "detectors", "origins")):
    with closing(sqlite3.connect(memory.folder / "memory.sqlite")) as database:
        return {x: sorted(database.execute(f"SELECT * FROM {x}")) for x in tables}


def points_of(snapshot):
    on_object = np.nonzero((snapshot.mask > 0) & np.isfinite(snapshot.depth))
    seen = snapshot.camera.unproject(*on_object[::-1], snapshot.depth[on_object])
    return transform_points(snapshot.pose, seen)


@pytest.mark.parametrize("longest_side", [512, 40])
def test_a_full_view_puts_the_object_where_it_stood(monkeypatch, longest_side):
    monkeypatch.setattr("tectum.vision.recognition.snapshots.LONGEST_SIDE", longest_side)
    pipeline, capture = Pipeline(Config.load(overrides=CLASSIC)), table.captures()[1]
    result = pipeline.process(replace(capture, target_frame="odom", to_target=capture.pose))
    carton = max(result.objects, key=lambda x: x.size[2])
    pipeline.teach("carton", result.frame, carton, result.records["depth"])
    (key,) = Memory().taught()
    view = Memory().full_view(key)
    assert Memory().view(key).snapshot is None
    assert (view.snapshot.header, view.snapshot.pose_frame) == (capture.header, "odom")
    assert not view.snapshot.mask[:, [0, -1]].any(), "there is a margin"
    assert points_of(view.snapshot).mean(axis=0) == pytest.approx(carton.points.mean(0), abs=0.005)
    colours = [x.picture[x.mask > 0].mean(axis=0) for x in (view, view.snapshot)]
    assert colours[0] == pytest.approx(colours[1], abs=8)
    with pytest.raises(TectumError, match="another frame"):
        pipeline.teach(
            "x", result.frame, carton, pipeline.process(table.captures()[2]).records["depth"]
        )


def test_recordings_photos_and_clouds_keep_what_they_have(data):
    cloud = data / "indoor/household_clouds/JaMilch/e45_a000.pcd"
    teacher = Teacher(config=Config.load(overrides=CLASSIC))
    paths = [data / "indoor/eth80/cup/cup01/068-000.jpg", cloud]
    mug = teacher.read([data / "indoor/kitchen_rgbd"], Framing((397, 180), slice(0, 12)))
    teacher.teach("thing", [x for _, views in [*teacher.read(paths), *mug] for x in views])
    other = Memory(teacher.memory.folder / "other")
    other.merge(teacher.memory)
    assert other.examples() == teacher.memory.examples()
    photo, milk, *followed = (other.full_view(x.id) for x in other.examples())
    assert photo.snapshot.mask.size > photo.mask.size and photo.snapshot.camera is None
    kept, true = points_of(milk.snapshot), read_cloud(cloud)[0][0]
    assert np.percentile(kept, [1, 99], 0) == pytest.approx(
        np.percentile(true, [1, 99], 0), abs=0.005
    )
    assert len({x.snapshot.header for x in followed}) == len(followed) > 1
    assert all(np.isfinite(x.snapshot.depth).any() for x in followed)
    assert len({x.teaching for x in (photo, milk, *followed)}) == 3


def test_a_tin_once_taught_as_mug_loses_that_name_and_the_mug_keeps_it(tectum, data):
    tin = [data / "indoor/mosd", "--frames", "18:19", "--at", "150,350"]
    mug = [data / "indoor/kitchen_rgbd", "--frames", ":1", "--at", "397,180"]
    tectum("teach", "mug", *mug)
    tectum("teach", "mug", *tin)
    assert "moved 1 view from 'mug'" in tectum("teach", "tin", *tin)
    assert counts(Memory()) == {"mug": 1, "tin": 2}
    assert [": tin " in tectum("recognize", *tin), ": mug " in tectum("recognize", *mug)] == [1, 1]
    assert "teaching 'tin' from 1 view, which took 1 view from 'mug'" in tectum("memory", "undo")
    assert counts(Memory()) == {"mug": 2}
    assert "confusingly like 'mug'" in tectum("teach", "twin", *tin, "--no-correct")
    assert counts(Memory()) == {"mug": 2, "twin": 1}


def test_one_later_frame_moves_the_whole_track_and_the_pipeline_follows(table_bag):
    teacher = Teacher(config=Config.load(overrides=CLASSIC))
    ((_, views),) = teacher.read([table_bag], Framing((145, 70)))
    teacher.teach("can", [*views, replace(noise(""), teaching=views[0].teaching), noise("", 1)])
    ((_, later),) = teacher.read([table_bag], Framing((145, 70), slice(1, 2)))
    assert teacher.teach("carton", later).moved_from == {"can": len(views) + 1}
    assert counts(teacher.memory)["can"] == 1

    pipeline = Pipeline(Config.load(overrides=CLASSIC), teacher.memory.folder / "live")
    for label, capture in zip(("can", "carton"), table.captures(), strict=False):
        result = pipeline.process(capture)
        pipeline.teach(label, result.frame, max(result.objects, key=lambda x: x.size[2]))
    assert counts(pipeline.memory) == {"carton": 2}
    assert {x.label for x in pipeline.process(table.captures()[2]).objects} == {"carton", "unknown"}


@pytest.mark.parametrize("how", ["followed", "recoloured", "as stills"])
def test_a_small_plain_mug_is_known_for_the_same_by_its_track(data, how):
    pipeline = Pipeline(Config.load(overrides={"camera.stills": how == "as stills"}))
    captures = open_source(data / "indoor/kitchen_rgbd").captures(0, 3)
    for label, capture in zip(("cup", None, "mug"), captures, strict=True):
        result = pipeline.process(capture)
        frame, depth = result.frame, result.records["depth"]
        if how == "recoloured" and label == "mug":
            frame = replace(frame, image=frame.image[..., ::-1].copy())
        if label:
            teaching = pipeline.teach(
                label, frame, at_pixel(397, 180)(frame, depth, result.objects)
            )
    assert teaching.moved_from == ({"cup": 1} if how == "followed" else {})
    assert how == "recoloured" or teaching.alike == ["cup"] * (how == "as stills")


def test_a_look_alike_keeps_its_views_unless_the_user_says_that_it_is_the_same(data):
    teacher = Teacher()
    one, other = (
        view_of_photo(cv2.imread(str(data / f"indoor/eth80/tomato/{x}/090-000.jpg")))
        for x in ("tomato01", "tomato02")
    )
    teacher.teach("one", [one, noise("")])
    assert teacher.recognize(other)[0] == "one"
    assert not teacher.teach("other", [other]).moved
    assert teacher.teach("other", [other], correct=True).moved_from == {"one": 1}


def test_print_tells_one_thing_but_shape_or_print_in_another_colour_do_not(data):
    teacher, clouds = Teacher(), data / "indoor/household_clouds"
    names = [f"KoellnMuesliKnusperHonigNuss/e45_a{x}.pcd" for x in ("000", "020")]
    names += ["PringlesPaprika/e45_a000.pcd", "PringlesSalt/e45_a000.pcd"]
    muesli, turned, paprika, salt = (x for _, (x,) in teacher.read(clouds / x for x in names))
    teacher.teach("old", [muesli, paprika, replace(paprika, picture=0 * paprika.picture)])
    recoloured = replace(muesli, picture=muesli.picture[..., ::-1].copy())
    assert not teacher.teach("other", [salt, recoloured]).moved
    darker = replace(turned, picture=(0.8 * turned.picture).astype("u1"))
    assert teacher.teach("new", [darker]).moved_from == {"old": 1}


def test_each_change_is_undone_exactly(tmp_path):
    memory, other = Memory(tmp_path / "a"), Memory(tmp_path / "b")
    other.teach([noise("bowl")])
    other.teach_signs("wave", [SIGN])
    other.keep_detector("bowl", {"weights": np.arange(3)})
    memory.keep_detector("cup", {"weights": np.arange(2)})

    def first():
        return next(iter(memory.taught()))

    changes = {
        "teaching 'cup' from 2 views": lambda: memory.teach([noise("cup"), noise("cup", 1)]),
        "teaching the hand sign 'cup'": lambda: memory.teach_signs("cup", [SIGN] * 2),
        "moving 1 view of 'cup' to 'tin'": lambda: memory.move(first()[:8], to="tin"),
        "deleting 2 views of 'cup', 'tin'": lambda: memory.delete(first(), min(memory.signs())),
        "merging 'bowl', 'wave'": lambda: memory.merge(other),
        "renaming 'cup' to 'mug'": lambda: memory.rename("cup", "mug"),
        "renaming 'mug' to 'wave'": lambda: memory.rename("mug", "wave", join=True),
    }
    before = []
    for change in changes.values():
        before.append(rows(memory))
        change()
    assert memory.merge(other) == 0, "which is no change to undo"
    for description in reversed(changes):
        assert rows(memory) != before[-1]
        assert description in Memory(memory.folder).undo()
        assert rows(memory) == before.pop()
    with pytest.raises(TectumError, match="nothing to undo"):
        memory.undo()
    memory.teach_signs("wave", [SIGN])
    with pytest.raises(TectumError, match="hands/undo"):
        memory.undo(OF_OBJECTS)
    assert "wave" in memory.undo(OF_HANDS)


@pytest.mark.parametrize("ending", ["forget", "forget the last", "age"])
def test_a_deleted_view_leaves_the_disk(tmp_path, ending):
    memory = Memory(tmp_path)
    memory.teach([noise("cup"), noise("cup", 1)])
    secret, kept = memory.taught()
    blobs = [x[-1][900:1000] for part in rows(memory).values() for x in part if x[0] == secret]
    memory.delete(secret)
    assert [x in (tmp_path / "memory.sqlite").read_bytes() for x in blobs] == [True, True]
    if ending == "age":
        for number in range(KEPT_STEPS):
            memory.move(kept, to=f"name {number}")
    else:
        memory.rename("cup", "mug")
        if ending == "forget the last":
            memory.delete(kept)
        memory.forget("mug")
        blobs += [b"cup", b"mug"]
        with pytest.raises(TectumError, match="forgetting erases from the disk"):
            memory.undo()
    assert not any(x in file.read_bytes() for file in tmp_path.iterdir() for x in blobs)


def test_the_commands_show_move_and_delete_and_replace_no_file(tectum, root, tmp_path):
    assert "nothing to undo" in tectum("memory", "undo", fails=True)
    assert "no view has the id" in tectum("memory", "delete", "abc", fails=True)
    assert not Memory().folder.exists()
    shutil.copytree(root / "tests/memories/format-1", Memory().folder)
    Memory().teach([noise("../a/b"), noise("../a?b"), noise("杯" * 200)])
    listing = ["memory", "views", "--json", "--out", out := tmp_path / "out"]
    lines = list(map(json.loads, tectum(*listing).splitlines()))
    assert len(lines) == len(Memory().taught()) + len(Memory().signs())
    assert {x["label"] for x in lines if x["hand"]} == {"five", "circle"}
    assert [x["taught_at"] is None for x in lines[:2]] == [True, False]
    assert all(cv2.imread(x["picture"]).std() > 5 for x in lines)
    assert len(list(out.iterdir())) == 6 and {*tmp_path.iterdir()} == {out, tmp_path / "ros_home"}
    assert "1 view" in tectum("teach", "again", out / "carton", "--memory", tmp_path / "other")

    tectum(*listing)
    cv2.imwrite(lines[1]["picture"], np.zeros((3, 3)))
    assert "another picture" in tectum(*listing, fails=True)
    assert cv2.imread(lines[1]["picture"]).shape == (3, 3, 3)

    _, row = tectum("memory", "views", "carton").splitlines()
    assert "from 'carton' to 'box'" in tectum("memory", "move", key := row.split()[0], "box")
    assert "already" in tectum("memory", "move", key, "box", fails=True)
    assert "reserved" in tectum("memory", "move", key, "unknown", fails=True)
    assert "no view has" in tectum("memory", "delete", key, "zz", fails=True)
    assert "of 'box'" in tectum("memory", "delete", key)
    assert "there is no 'box'" in tectum("memory", "views", "box", fails=True)


def test_a_frame_does_not_wait_while_another_thread_waits_to_write(tmp_path):
    memory = Memory(tmp_path)
    memory.teach([noise("cup")])
    known = memory.taught()
    with closing(sqlite3.connect(tmp_path / "memory.sqlite")) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        (writer := threading.Thread(target=memory.teach, args=[[noise("tin")]])).start()
        writer.join(0.3)
        assert memory.taught() is known and writer.is_alive()
    writer.join()
    assert counts(memory) == {"cup": 1, "tin": 1}
