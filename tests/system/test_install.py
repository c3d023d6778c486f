import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from functools import partial

import pytest

from tectum.models.description import DEFAULT_DETECTOR, DEFAULT_MODEL, REVISIONS


def test_an_install_from_git_runs_every_command_outside_the_checkout(root, tmp_path):
    # The working tree as a commit elsewhere, so that what git ignores is missing from it.
    git = ["git", "--git-dir", tmp_path / "repository", "--work-tree", root]
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init", "-q"], ["add", "-A"], [*author, "commit", "-qm", "test"]):
        subprocess.run([*git, *arguments], check=True)
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    address = f"git+{(tmp_path / 'repository').as_uri()}"
    subprocess.run([*install, "--target", tmp_path / "site", address], check=True)
    installed = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    def python(*arguments):
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=tmp_path, env=installed, text=True
        )

    assert python(root / "tests/every_command.py").splitlines()[-1].startswith(str(tmp_path))
    output = python(tmp_path / "site/bin/tectum", "demo")
    assert float(re.search(r"([\d.]+) cm from the truth", output)[1]) < 2
    assert (tmp_path / "out/demo/report.html").exists()


def test_the_manuals_install_outranks_an_old_system_package(root, tmp_path):
    """Ubuntu 24.04 has this coverage, which colcon brings along and Numba cannot import."""
    system, python = tmp_path / "system", tmp_path / "robot/bin/python"
    pip = [sys.executable, "-m", "pip", "-q"]
    subprocess.run(
        [*pip, "install", "--no-compile", "--target", system, "coverage==7.4.4"], check=True
    )
    venv.create(tmp_path / "robot", symlinks=True)
    # As with --system-site-packages. The packages of these tests come last, to save downloads.
    own_site = next(tmp_path.glob("robot/lib/python*/site-packages"))
    (own_site / "system.pth").write_text(f"{system}\n{sysconfig.get_path('purelib')}\n")
    run = partial(subprocess.run, cwd=tmp_path, env=os.environ | {"PYTHONPATH": ""}, check=True)
    run([python, *pip[1:], "install", "--no-compile", "--no-build-isolation", root])
    run([python, "-c", "import tectum._util.compiled"])


@pytest.mark.skipif("TECTUM_WORKSPACE" not in os.environ, reason="'make ros' builds it")
def test_the_colcon_install_runs_every_command_from_another_folder(root, tmp_path):
    workspace = os.environ["TECTUM_WORKSPACE"]
    installed = [x for x in os.environ["PYTHONPATH"].split(":") if x.startswith(workspace)]
    environment = os.environ | {"PYTHONPATH": ":".join(installed)}
    output = partial(subprocess.check_output, cwd=tmp_path, env=environment, text=True)
    bag = f"{workspace}/share/tectum_bringup/bags/table"
    assert "40 at" in output([f"{workspace}/bin/tectum", "info", bag])
    used = output([sys.executable, root / "tests/every_command.py"]).splitlines()[-1]
    assert used.startswith(workspace)


def test_the_manuals_examples_run(root, tmp_path, tectum, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("bags", "config"):
        (tmp_path / folder).symlink_to(root / folder)
    manual = {root / "README.md", *root.glob("docs/*.md")} - {
        root / "docs/stages.md"
    }  # test_plugins
    pages = "".join(page.read_text() for page in sorted(manual))
    programs = re.findall(r"```python\n(.*?)```", pages, re.DOTALL)
    commands = re.findall(r"^tectum ([^#\n]*)", pages, re.MULTILINE)
    assert len(programs) > 1
    assert len(commands) > 3
    for program in programs:
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    for command in commands:
        tectum(*shlex.split(command))
    assert '"distance_source": "learned"' in (tmp_path / "out/blind/objects.jsonl").read_text()


def test_every_built_in_model_is_pinned():
    assert set(REVISIONS) == {DEFAULT_MODEL, DEFAULT_DETECTOR}
    assert all(re.fullmatch("[0-9a-f]{40}", commit) for commit in REVISIONS.values())


def test_after_a_fetch_a_robot_needs_no_network(table_bag, tmp_path):
    home = {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_CACHE": str(tmp_path / "hub")}

    def tectum(*arguments, **environment):
        command = [sys.executable, "-m", "tectum", *map(str, arguments)]
        return subprocess.run(
            command, env=os.environ | home | environment, capture_output=True, text=True
        )

    teaching = ("teach", "cup", table_bag, "--frames", ":2")
    assert "tectum models fetch" in tectum(*teaching, HF_HUB_OFFLINE="1").stderr
    # The model's main branch has moved on, to something else.
    cache = tmp_path / "hub" / f"models--{DEFAULT_MODEL.replace('/', '--')}"
    for name, text in {
        "refs/main": "f" * 40,
        f"snapshots/{'f' * 40}/model.safetensors": "",
    }.items():
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cache / name).write_text(text)
    assert REVISIONS[DEFAULT_MODEL] in tectum("models", "fetch", "--no-detr").stdout
    assert "Taught" in tectum(*teaching, HF_HUB_OFFLINE="1").stdout


@pytest.mark.parametrize(
    ("missing", "arguments", "extra"),
    [
        ("torch", ["train", "--label", "can"], "train"),
        ("distributed", ["run", "--out", "out", "--cluster", "127.0.0.1:1"], "cluster"),
    ],
)
def test_a_missing_extra_is_named(tectum, table_bag, monkeypatch, missing, arguments, extra):
    monkeypatch.setitem(sys.modules, missing, None)
    assert f"the extra '{extra}'" in tectum(*arguments, table_bag, "--frames", ":3", fails=True)


def test_kernels_are_cached_though_the_install_cannot_be_written_to(root, tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    site = shutil.copytree(root / "src/tectum/tectum", tmp_path / "site/tectum", ignore=ignored)
    (site / "geometry/__pycache__").touch()  # stops even root, as permissions would not
    environment = os.environ | {"PYTHONPATH": str(site.parent), "XDG_CACHE_HOME": str(tmp_path)}
    program = "from tectum.geometry.volumes import _mark; print(len(_mark.stats.cache_hits))"
    command = [sys.executable, "-c", program]
    assert [int(subprocess.check_output(command, env=environment)) for _ in range(2)] == [0, 1]
