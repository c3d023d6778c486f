import threading
import time

import pytest

from tectum.pipeline.scheduler import BackgroundSettings, Scheduler
from tectum.records import Header


def at(seconds):
    return Header(round(seconds * 1e9), "camera")


def test_offline_a_result_is_due_after_its_latency_however_quick_or_slow():
    scheduler = Scheduler(BackgroundSettings(latency=0.3))
    for duration in (0, 0.1):
        job = scheduler.submit("slow", lambda x=duration: time.sleep(x) or "found", at(1))
        assert [scheduler.is_due(job, at(x)) for x in (1, 1.2, 1.3)] == [False, False, True]
        assert job.future.result(timeout=0) == "found"
        assert job.header == at(1)


def test_live_jobs_take_turns_and_no_frame_waits():
    scheduler, release = Scheduler(live=True), threading.Event()
    assert scheduler.may_start("eager")
    job = scheduler.submit("eager", release.wait, at(0))
    assert not scheduler.is_due(job, at(99))
    assert not (scheduler.may_start("patient") or scheduler.may_start("eager"))
    release.set()
    job.future.result()
    scheduler.hurry(60)
    assert scheduler.is_due(job, at(0))
    assert not scheduler.may_start("eager") and scheduler.may_start("patient")


def test_the_budget_counts_a_models_process_and_find_lifts_it():
    scheduler, spent = Scheduler(BackgroundSettings(budget=0.1), live=True), [0.0]
    scheduler.submit("model", lambda: spent.append(30.0), at(0), lambda: spent[-1]).future.result()
    assert scheduler.cpu_seconds["model"] == pytest.approx(30, abs=1)
    assert not scheduler.may_start("model")
    scheduler.hurry(60)
    assert scheduler.may_start("model")


def test_a_model_loads_beside_live_frames_and_its_error_comes_once():
    scheduler, release, version = Scheduler(live=True), threading.Event(), object()

    def load():
        release.wait()
        raise OSError("no network")

    assert scheduler.load("model", version, load) is None
    release.set()
    with pytest.raises(OSError, match="no network"):
        while True:
            scheduler.load("model", version, load)
    assert scheduler.load("model", version, load) is None
    assert Scheduler().load("model", version, lambda: "weights") == "weights"


def test_a_stop_ends_the_wait_for_a_model():
    scheduler, release = Scheduler(), threading.Event()
    assert scheduler.load("model", 1, lambda: scheduler.stop.set() or release.wait()) is None
    release.set()
