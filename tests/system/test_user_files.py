"""A command replaces exactly what an earlier one wrote, or refuses."""

import json
import resource
import signal
import subprocess
import sys

import cv2
import pytest

from tectum import TectumError
from tectum.io.output_folder import MANIFEST, OutputFolder


@pytest.fixture
def run(tectum, table_bag, tmp_path):
    def run(*more, frames=":3", **options):
        out = ("--out", tmp_path / "out")
        return tectum("run", table_bag, "--frames", frames, *out, *more, **options)

    return run


def contents(folder):
    files = (x for x in folder.rglob("*") if x.is_file())
    return {str(x.relative_to(folder)): x.read_bytes() for x in files}


def test_a_second_run_replaces_the_first_and_leaves_the_users_files(
    run, tectum, table_bag, tmp_path
):
    out = tmp_path / "out"
    run("--stills")
    tectum("evaluate", out, table_bag)
    assert (out / "unknown/2/view-0.png").exists()
    (out / "unknown/1").rename(out / "unknown/mug")
    (out / "maps.jsonl").write_text("mine")
    mine = {k: x for k, x in contents(out).items() if "mug" in k or k == "maps.jsonl"}
    run("--profile", "hands")
    written = {MANIFEST, "hands.jsonl", "report.html", "summary.json"}
    assert {k: x for k, x in contents(out).items() if k not in written} == mine
    assert not (out / "unknown/2").exists()


@pytest.mark.parametrize("name", ["report.html", "objects.jsonl", "unknown/7/view-0.png"])
@pytest.mark.parametrize("after_a_run", [False, True])
def test_a_file_that_no_run_wrote_is_not_replaced(run, tmp_path, name, after_a_run):
    if after_a_run:
        run(frames=":1")
    (tmp_path / "out" / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "out" / name).write_text("mine")
    before = contents(tmp_path / "out")
    assert name in run(fails=True)
    assert contents(tmp_path / "out") == before


def test_a_trainings_folder_is_not_a_runs(run, tmp_path):
    with OutputFolder(tmp_path / "out", "training", "report.html").replacing() as scratch:
        (scratch / "report.html").write_text("rounds")
    assert "holds a training's results" in run(fails=True)


def test_a_failed_run_leaves_the_earlier_one(run, tmp_path):
    run()
    before = contents(tmp_path / "out")
    run("--set", "depth.source=lidar", fails=True)
    assert contents(tmp_path / "out") == before


def test_a_manifest_reaches_no_file_outside_its_folder(tmp_path):
    with OutputFolder(tmp_path / "a", "run", "x").replacing() as scratch:
        (scratch / "x").write_text("kept")
    manifest = json.loads((tmp_path / "a" / MANIFEST).read_text())
    (tmp_path / "b").mkdir()
    manifest["files"] = {"../a/x": manifest["files"]["x"]}
    (tmp_path / "b" / MANIFEST).write_text(json.dumps(manifest))
    with OutputFolder(tmp_path / "b", "run", "x").replacing():
        pass
    assert (tmp_path / "a/x").read_text() == "kept"
    with pytest.raises(TectumError, match="is a file"):
        OutputFolder(tmp_path / "a/x", "run", "x")


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv", ".webm"])
def test_a_video_holds_every_frame(run, tmp_path, suffix):
    run("--video", tmp_path / f"video{suffix}")
    video = cv2.VideoCapture(str(tmp_path / f"video{suffix}"))
    assert (sum(1 for _ in iter(video.grab, False)), video.get(cv2.CAP_PROP_FPS)) == (3, 10)


def test_a_full_disk_keeps_the_old_video(table_bag, tmp_path):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    (video := tmp_path / "video.avi").write_text("old")
    arguments = ["--frames", ":4", "--out", tmp_path / "out", "--video", video]
    command = [sys.executable, "-m", "tectum", "run", table_bag, *arguments]
    ended = subprocess.run(command, preexec_fn=fill_the_disk, capture_output=True, text=True)
    assert (ended.returncode, video.read_text()) == (1, "old")
    assert ended.stderr.startswith(f"error: cannot use {video}")
