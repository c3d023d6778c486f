"""Overlapped runs, many recordings at once, and input that is too large."""

import gzip
import json
import shutil
import struct
import subprocess
import sys
import threading
import zlib
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from distributed import LocalCluster
from PIL import Image

from tectum import (
    Memory,
    Pipeline,
    RunOptions,
    SourceOptions,
    TectumError,
    open_source,
    run,
    run_many,
)
from tectum._util.overlap import overlapped
from tectum.io.results import objects_line
from tectum.records import Object


def test_work_ahead_keeps_order_delivers_the_error_last_and_ends_its_threads():
    def items():
        yield from range(5)
        raise TectumError("the sixth")

    seen, threads = [], threading.active_count()
    with pytest.raises(TectumError, match="sixth"):
        seen += overlapped(abs, items())
    with closing(overlapped(abs, items())) as early:
        next(early)
    assert seen == [0, 1, 2, 3, 4] and threading.active_count() == threads


def test_an_overlapped_run_gives_what_frame_after_frame_gives(drive):
    source = open_source(drive, SourceOptions(detections=str(drive / "tracklet_labels.xml")))
    one_by_one = map(Pipeline("road").process, source.captures(0, 12))
    lines = [
        [objects_line(0, None, x.records["objects"]) for x in results]
        for results in (one_by_one, Pipeline("road").run(source.captures(0, 12)))
    ]
    assert lines[0] == lines[1] and '"car"' in lines[0][-1]


@pytest.mark.parametrize("failing", [0, 3])
def test_after_a_frame_fails_no_later_one_is_learnt_from(table_bag, failing):
    captures, seen = list(open_source(table_bag).captures(0, 8)), []
    captures[failing] = replace(captures[failing], image=captures[0].image[:5])
    overlapping, plain = Pipeline(), Pipeline()
    with pytest.raises(TectumError, match="16 x 16"):
        seen += overlapping.run(captures)
    assert len(seen) == len(list(map(plain.process, captures[:failing]))) == failing
    one, other = (x.process(captures[-1]).records["objects"] for x in (overlapping, plain))
    assert objects_line(0, None, one) == objects_line(0, None, other)


def test_within_a_run_teaching_acts_at_once_and_nothing_is_learnt_ahead(table_bag):
    captures, outcomes = list(open_source(table_bag).captures(0, 10)), []
    for overlap in (False, True):
        pipeline = Pipeline(memory=Memory().folder / str(overlap))
        results = pipeline.run(captures) if overlap else map(pipeline.process, captures)
        first = next(results)
        pipeline.teach("thing", first.frame, first.objects[0])
        assert "thing" in [x.label for x in next(results).objects]
        (state,) = next(x for x in pipeline.stages if x.kind == "associator").learnt().values()
        outcomes.append(state["moments"].tolist())
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"depth": np.ones((240, 320), np.uint16)}, "float metres"),
        ({"detections": (Object((0, 0, np.nan, 9)),)}, "no number"),
        ({"pose": np.zeros((4, 4))}, "no rigid"),
        ({"to_target": np.full((4, 4), np.nan)}, "no rigid"),
    ],
)
def test_a_programs_own_bad_capture_is_named(table_bag, fields, message):
    with pytest.raises(TectumError, match=message):
        Pipeline().process(replace(next(open_source(table_bag).captures()), **fields))


def test_many_recordings_run_at_once_and_a_bad_one_ends_no_other(table_bag, tmp_path):
    twin = shutil.copytree(table_bag, tmp_path / "mes données/table")
    options = RunOptions(frames=":5")
    outcomes = run_many([table_bag, tmp_path / "gone", twin], tmp_path / "out", options, jobs=2)
    assert [x.name for x in outcomes] == ["table-1", "gone", "table-3"]
    assert "does not exist" in str(outcomes[tmp_path / "out/gone"])
    assert run(table_bag, tmp_path / "out/alone", options)["frames"] == 5
    assert len({x.read_text() for x in tmp_path.glob("out/*/objects.jsonl")}) == 1


def test_a_dask_cluster_takes_the_recordings(tectum, root, tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **local) as cluster:
        bags = [root / "bags" / name for name in ("table", "street")]
        options = ("--frames", ":4", "--out", tmp_path, "--cluster", cluster.scheduler_address)
        tectum("run", *bags, *options, "--memory", tmp_path / "memory")
        assert any("_attempt" in name for name in cluster.scheduler.task_prefixes)
    assert [json.loads(x.read_text())["frames"] for x in tmp_path.glob("*/summary.json")] == [4, 4]


def test_photos_as_cameras_and_editors_save_them(tmp_path):
    grey = cv2.resize(np.random.default_rng(0).integers(0, 256, (4, 6), "u1"), (96, 64))
    (folder := tmp_path / "mes photos é").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save(folder / "turned.JPG", exif=exif, quality=100)
    Image.fromarray(grey).save(folder / "grey.png")
    Image.fromarray(grey).convert("RGBA").save(folder / "alpha.png")
    Image.fromarray(grey.astype("u2") * 257).save(folder / "deep.png")
    images = [capture.image for capture in open_source(folder).captures()]
    assert np.abs(np.array(images, int) - grey[..., None]).max() <= 3 and len(images) == 4


def png_of_zeros(side):
    def chunk(kind, content):
        return (
            struct.pack(">I", len(content))
            + kind
            + content
            + struct.pack(">I", zlib.crc32(kind + content))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress(bytes((1 + side // 8) * side), 1))
    return b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b"")


LAUGHS = "depth:\n  reach: &a0 [1]\n" + "".join(
    f"  {'nearest' if n == 29 else 'flatness'}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30)
)
UNDER_A_CAP = """
import json, resource, sys
from tectum.cli import main
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2)
for sys.argv[1:] in json.loads(sys.argv[1]):
    try:
        main()
    except SystemExit as ending:
        print(ending.code)
"""


def test_what_is_past_a_limit_is_refused_under_a_memory_cap(tmp_path, table_bag):
    (tmp_path / "vast.png").write_bytes(png_of_zeros(30_000))
    (tmp_path / "laughs.yaml").write_text(LAUGHS)
    (tmp_path / "boxes.txt.gz").write_bytes(gzip.compress(bytes(10**7), 1) * 300)
    with (tmp_path / "vast.pcd").open("wb") as file:
        file.truncate(3 * 10**9)
    running = ["run", str(table_bag), "--out", "out"]
    cases = {
        "over 40,000,000 pixels": ["teach", "x", "vast.png"],
        "vast.pcd is over": ["teach", "x", "vast.pcd"],
        "cannot be": [*running, "--config", "laughs.yaml"],
        "boxes.txt.gz is over": [*running, "--detections", "boxes.txt.gz"],
        "less than or equal to 100": [*running, "--set", "associator.shape=[90000, 90000]"],
    }
    command = [sys.executable, "-c", UNDER_A_CAP, json.dumps([*cases.values()])]
    lines = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=100).splitlines()
    assert [cause in line for cause, line in zip(cases, lines, strict=True)] == [True] * len(cases)
