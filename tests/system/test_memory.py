"""Nothing that was acknowledged is lost, and nothing from elsewhere is trusted."""

import io
import re
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from tectum import Config, Memory, Pipeline, TectumError, open_source
from tectum.memory.database import Database, pack
from tectum.memory.migrations import FORMAT_VERSION
from tectum.records import View
from tectum.simulate.hand import HandSimulation
from tectum.simulate.scenes import Simulation

PICTURE = np.random.default_rng(0).integers(0, 255, (64, 64, 3), "u1")
WRITER = """
import itertools, os, signal, sys, time
import numpy as np
from tectum.errors import TectumError
from tectum.memory.store import Memory
from tectum.records import View

picture = np.random.default_rng(0).integers(0, 255, (48, 48, 3), "u1")

def write(folder, name, count=10**6):
    memory = Memory(folder, name)
    for step in range(count):
        label, arrays = f"{name}-{step}", {"picture": picture, "step": np.array(step)}
        (
            lambda: memory.teach([View(label, picture, picture[..., 0])] * 3),
            lambda: memory.keep_detector(label, arrays),
            lambda: memory.save({"a": {label: arrays}, "b": {label: arrays}}),
            lambda: memory.teach_signs(label, [arrays] * 3),
        )[step % 4]()
        os.write(1, f"{label}\\n".encode())
"""
KILLER = """
for attempt, delay in enumerate(np.random.default_rng(0).uniform(0, 0.025, 200)):
    if not (child := os.fork()):
        write(sys.argv[1], f"n{attempt}")
    time.sleep(delay)
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    Memory(sys.argv[1]).close()
"""
FILLER = """
try:
    write(sys.argv[1], "n")
except TectumError as error:
    sys.stderr.write(str(error))
import shutil
shutil.copytree(sys.argv[1], sys.argv[2])
"""
COMMAND_KILLER = """
import contextlib, os, signal, sys, time
import numpy as np
import tectum, tectum.cli.hands, tectum.io.sources.bag, tectum.report.page, tectum.workflows.run

def command(*arguments):
    sys.argv[1:] = [*arguments, bag, "--memory=memory", "--frames=:1", "--set=recognizer.cues=size"]
    with contextlib.suppress(SystemExit):
        tectum.cli.main()

bag = sys.argv[1]
tectum.Config.load(), tectum.open_source(bag)
for attempt, delay in enumerate(np.random.default_rng(0).uniform(0, 0.6, 16)):
    if not (child := os.fork()):
        for step in range(10**6):
            command("teach", f"{attempt}-{step}", "--no-correct")
            if attempt % 2:
                command("run", "--remember", "--out=out")
    time.sleep(delay)
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
command("teach", "last", "--no-correct")
command("run", "--remember", "--out=last")
"""


def check_whole(folder, output, least):
    """Every acknowledged write is there, and no write is there in part."""
    memory, acknowledged = Memory(folder), output.split()
    with closing(sqlite3.connect(folder / "memory.sqlite")) as database:
        states = Counter(key for (key,) in database.execute("SELECT key FROM states"))
    examples = Counter([*memory.taught().values(), *memory.signs().values()])
    assert len(acknowledged) > least
    assert {*acknowledged} <= {*examples, *states, *memory.detectors()}
    assert {*examples.values()} == {3} and {*states.values()} == {2}
    assert all(memory.view(key).picture.size for key in memory.taught())


def test_two_hundred_kills_while_teaching_training_and_saving(tmp_path):
    output = subprocess.check_output([sys.executable, "-c", WRITER + KILLER, tmp_path], text=True)
    check_whole(tmp_path, output, 50)


def test_killed_commands_leave_all_that_they_announced_and_no_lock(tmp_path, table_bag):
    program = [sys.executable, "-uc", COMMAND_KILLER, table_bag]
    taught = re.findall("Taught '(.*?)'", subprocess.check_output(program, cwd=tmp_path, text=True))
    assert "last" in taught and {*taught} <= {*Memory(tmp_path / "memory").taught().values()}
    assert (tmp_path / "last/report.html").exists()


def test_a_full_disk_is_named_and_loses_nothing(tmp_path):
    (small := tmp_path / "small").mkdir()
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount += ['mount -t tmpfs -o size=400k none "$0" && exec "$@"', small]
    if subprocess.run([*mount, "true"]).returncode:
        pytest.skip("this user may not mount a small disk")
    command = [*mount, sys.executable, "-c", WRITER + FILLER, small, tmp_path / "copy"]
    ending = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "check the disk" in ending.stderr
    check_whole(tmp_path / "copy", ending.stdout, 8)


def test_three_processes_write_at_once(tmp_path):
    program = [sys.executable, "-c", WRITER + "write(*sys.argv[1:], 60)", tmp_path / "new"]
    writers = [subprocess.Popen([*program, x], stdout=subprocess.PIPE, text=True) for x in "abc"]
    check_whole(tmp_path / "new", "".join(x.communicate()[0] for x in writers), 179)


@pytest.fixture
def file(tmp_path):
    with closing(Memory(tmp_path / "memory")) as memory:
        memory.teach([View("cup", PICTURE, PICTURE[..., 0])] * 5)
    return memory.folder / "memory.sqlite"


def change(file, statement, *values):
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(statement, values)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 99", "newer format"),
        ("PRAGMA application_id = 5", "no Tectum memory"),
        ("CREATE TRIGGER t AFTER INSERT ON views BEGIN DELETE FROM views; END", "is damaged"),
        ("DROP TABLE states", "is damaged"),
        (lambda _: b"garbage " * 500, "not a database"),
        (lambda content: content[: len(content) // 2], "malformed|is damaged"),
        (lambda content: content[:-20_000] + bytes(20_000), "malformed|is damaged"),
    ],
)
def test_a_damaged_or_foreign_memory_is_refused_untouched(file, damage, message):
    if callable(damage):
        file.write_bytes(damage(file.read_bytes()))
    else:
        change(file, damage)
    before = file.read_bytes()
    with pytest.raises(TectumError, match=message) as refusal:
        Memory(file.parent)
    assert str(file.parent) in str(refusal.value) and file.read_bytes() == before


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


def test_a_memory_runs_no_pickle_and_asks_for_no_huge_array(file, tmp_path):
    pickled, boast = io.BytesIO(), io.BytesIO()
    np.savez(pickled, picture=np.array([Trap(str(tmp_path / "sprung"))]))
    with zipfile.ZipFile(boast, "w") as archive, archive.open("picture.npy", "w") as entry:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**7)}
        np.lib.format.write_array_header_1_0(entry, header)
    for packed in (pickled, boast):
        change(file, "UPDATE views SET arrays = ?", packed.getvalue())
        with pytest.raises(TectumError, match="cannot use the memory"):
            Pipeline("indoor", file.parent)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("link", ["lock", "locks", "memory.sqlite"])
def test_a_link_in_a_memory_leads_no_write_outside(file, tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    with closing(Memory(file.parent)) as memory:
        memory.claim("associator")
    (lock,) = (file.parent / "locks").iterdir()
    path = {"lock": lock, "locks": lock.parent, "memory.sqlite": file}[link]
    path.rename(tmp_path / "moved")
    path.symlink_to(outside if link == "locks" else outside / "file")
    with pytest.raises(TectumError, match="link out of the memory"):
        Memory(file.parent).save({"associator": {"key": {"x": np.zeros(1)}}})
    assert not list(outside.iterdir())


@pytest.mark.parametrize("name", ["prototypes", "link", "moments"])
def test_learnt_arrays_of_the_wrong_shape_never_reach_a_kernel(tmp_path, table_bag, name):
    pipeline, captures = Pipeline("indoor", tmp_path), list(open_source(table_bag).captures(0, 3))
    list(map(pipeline.process, captures))
    ((key, arrays),) = next(x for x in pipeline.stages if x.kind == "associator").learnt().items()
    pipeline.memory.save({"associator": {key: arrays | {name: arrays[name][:, :1]}}})
    with pytest.raises(TectumError, match="damaged"):
        Pipeline("indoor", tmp_path).process(captures[0])


@pytest.fixture
def old_file(root, tmp_path):
    return shutil.copytree(root / "tests/memories/format-1", tmp_path / "old") / "memory.sqlite"


def format_of(file):
    with closing(sqlite3.connect(file)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def test_format_1_is_read_as_it_is_until_a_write_succeeds(old_file, tmp_path):
    before, old = old_file.read_bytes(), Memory(old_file.parent)
    old.check_writable()
    ((key, taught_at),) = [(x.id, x.taught_at) for x in old.examples("carton")]
    assert taught_at is None is old.full_view(key).snapshot
    assert Memory(tmp_path / "new").merge(old) == len(old.examples())
    with pytest.raises(TectumError, match="nothing to undo"):
        old.undo()
    with pytest.raises(TectumError, match="no such table"):
        Database(old.folder).write("DELETE FROM nowhere", [()])
    assert old_file.read_bytes() == before

    program = [sys.executable, "-c", WRITER + "write(*sys.argv[1:], 1)", old.folder]
    writers = [subprocess.Popen([*program, name], stdout=subprocess.DEVNULL) for name in "ab"]
    assert [x.wait() for x in writers] == [0, 0] and format_of(old_file) == FORMAT_VERSION
    assert len(old.examples("a-0")) == 3 and old.examples("b-0")[0].taught_at
    assert "from 3 views" in old.undo()


def test_an_open_memory_is_not_written_once_a_newer_version_has_migrated_it(file):
    memory = Memory(file.parent)
    change(file, "PRAGMA user_version = 99")
    with pytest.raises(TectumError, match="newer format"):
        memory.forget("cup")
    assert len(memory.taught()) == 5


@pytest.mark.parametrize("arrays", [{}, {"picture": np.zeros(9), "mask": PICTURE[..., 0]}])
def test_a_malformed_snapshot_is_named_and_never_merged(file, tmp_path, arrays):
    change(file, "UPDATE origins SET snapshot = ?", pack(arrays))
    with pytest.raises(TectumError, match=r"snapshot .* is malformed"):
        Memory(tmp_path / "new").merge(Memory(file.parent))
    assert not (tmp_path / "new").exists()


def test_format_2_keeps_its_snapshots_and_its_history(root, tmp_path):
    memory = Memory(shutil.copytree(root / "tests/memories/format-2", tmp_path / "memory"))
    assert "deleting 1 view of 'carton'" in memory.undo()
    kept, restored = (memory.full_view(x.id).snapshot for x in memory.examples("carton"))
    (true,) = (x for x in Simulation("two_objects").observe(0)[1].objects if x.label == "carton")
    assert np.nanmedian(kept.depth[kept.mask > 0]) == pytest.approx(true.distance, abs=0.02)
    assert kept.camera and kept.pose_frame == "odom"
    assert kept.header.stamp_ns < restored.header.stamp_ns


@pytest.mark.parametrize(("version", "migrated"), [(1, False), (1, True), (2, False)])
def test_a_memory_of_each_format_opens_whole(root, tmp_path, version, migrated):
    memory = Memory(shutil.copytree(root / f"tests/memories/format-{version}", tmp_path / "memory"))
    if migrated:
        Memory(memory.folder).save({"other": {"key": {"x": np.zeros(1)}}})
    assert format_of(memory.folder / "memory.sqlite") == (FORMAT_VERSION if migrated else version)
    capture = next(Simulation("two_objects", scale=0.35).captures(50))
    found = Pipeline("indoor", memory).process(capture).objects
    assert sorted(x.label for x in found) == ["can", "carton"]
    assert all(
        x.learned_distance == pytest.approx(x.distance, rel=0.1)
        for x in found
        if x.label == "carton"
    )
    assert [x.label for x in found if x.raw_score] == ["can"]
    hands = Pipeline(Config.load("hands"), memory)
    frames = [
        hands.process(x).records["hands"] for x in HandSimulation(("five", "circle"), 3).captures()
    ]
    assert [x.event.label for x in frames if x.event] == ["five", "circle"]
