import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import numpy as np
import psutil
import pytest

from models.exports import redness_export
from tectum.errors import TectumError
from tectum.models.description import DEFAULT_DETECTOR
from tectum.models.process import ModelProcess, shared_process

SCRIPT = """
import sys, threading, time
from tectum.models.process import ModelProcess
process = ModelProcess(sys.argv[1])
threading.Thread(target=process.load, daemon=True).start()
try:
    print("started", flush=True)
    sys.stdin.readline()
except KeyboardInterrupt:
    print(process.load().classes)
"""


def red(level):
    return np.full((64, 64, 3), (0, 0, level), np.uint8)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def child_of(process):
    return psutil.Process(eventually(lambda: process._child)._process.pid)


@pytest.fixture
def export(tmp_path):
    return redness_export(tmp_path / "red.onnx")


@pytest.fixture
def silent_hub(tmp_path, monkeypatch):
    """It takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "100")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield server


def start_script(model):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    script = psutil.Popen(
        [sys.executable, "-c", SCRIPT, model], text=True, start_new_session=True, **pipes
    )
    assert script.stdout.readline() == "started\n"
    return script, eventually(script.children)[0]


def test_each_thread_gets_its_own_answer_from_a_light_child(export):
    with closing(ModelProcess(export)) as process, ThreadPoolExecutor(4) as threads:
        levels = range(10, 250, 5)
        scores = [found.scores[0] for found in threads.map(process, map(red, levels))]
        assert scores == pytest.approx(np.divide(levels, 255), abs=1e-3)
        child = child_of(process)
        assert 0 < process.cpu_seconds < sum(child.cpu_times()[:2]) / 2  # loading does not count
        libraries = " ".join(os.path.basename(x.path) for x in child.memory_maps())  # noqa: PTH119
        assert "onnxruntime" in libraries
        assert not [x for x in ("llvmlite", "torch", "dds", "rclpy") if x in libraries]
    eventually(lambda: not child.is_running())


def test_the_child_outlives_a_bad_image_and_is_replaced_when_killed(export):
    with closing(ModelProcess(export)) as process:
        process.load()
        child = child_of(process)
        with pytest.raises(TectumError, match="8-bit BGR"):
            process(np.zeros((8, 8)))
        assert process(red(255)).labels == ("cup",) and child_of(process) == child
        child.kill()
        with pytest.raises(TectumError, match=r"red.onnx ended \(Killed\)"):
            process(red(255))
        assert process(red(255)).labels == ("cup",)


def test_a_model_that_was_missing_is_tried_again(tmp_path):
    with closing(ModelProcess(str(tmp_path / "late.onnx"))) as process:
        with pytest.raises(TectumError, match=r"late\.onnx does not exist"):
            process.load()
        redness_export(tmp_path / "late.onnx")
        assert process.load().classes == ("cup", "fork")


def test_a_child_that_cannot_start_is_quoted(export, tmp_path, monkeypatch):
    (tmp_path / "cv2.py").write_text("raise ImportError('a broken install')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(TectumError, match="ImportError: a broken install"):
        ModelProcess(export).load()


def test_a_background_child_gives_way_and_closing_it_frees_the_caller(silent_hub):
    with ThreadPoolExecutor(1) as threads:
        with closing(ModelProcess(DEFAULT_DETECTOR, background=True)) as process:
            loading = threads.submit(process.load)
            assert child_of(process).nice() == 19
        assert "it was closed" in str(loading.exception(30))


def test_a_hub_that_never_answers_is_given_up(silent_hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1")
    with pytest.raises(TectumError, match="tectum models fetch"):
        ModelProcess(DEFAULT_DETECTOR).load()


@pytest.mark.parametrize("killed", [True, False])
def test_a_downloading_child_ends_with_its_parent(silent_hub, killed):
    script, child = start_script(DEFAULT_DETECTOR)
    with silent_hub.accept()[0]:
        if killed:
            script.kill()
        script.communicate("\n", timeout=30)
        eventually(lambda: has_ended(child))


def test_ctrl_c_is_left_to_the_parent(export):
    script, _ = start_script(export)
    os.killpg(script.pid, signal.SIGINT)
    assert script.communicate(timeout=30) == ("('cup', 'fork')\n", "")


def test_equal_arguments_share_a_process():
    assert shared_process("a", 0, ["CPUExecutionProvider"]) is shared_process("a")
    assert shared_process("a", background=True) is not shared_process("a")
