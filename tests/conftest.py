import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]
os.environ["TECTUM_DEFAULTS"] = str(ROOT / "tests" / "defaults.yaml")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

if "TECTUM_WORKSPACE" not in os.environ:
    collect_ignore = ["ros"]


def pytest_report_header():
    if "TECTUM_WORKSPACE" not in os.environ:
        return "The ROS tests are left out: 'make test' builds their workspace and runs them."
    return None


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    """No test may touch the user's memory."""
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros_home"))


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("TECTUM_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        leave = pytest.fail if os.environ.get("CI") else pytest.skip
        leave(f"the public recordings are not in {folder}; set TECTUM_DATA")
    return folder


@pytest.fixture(scope="session")
def drive(data):
    return data / "road/kitti_raw/2011_09_26/2011_09_26_drive_0001_sync"


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def table_bag():
    return ROOT / "bags" / "table"


@pytest.fixture
def tectum(monkeypatch, capsys):
    """Run the command in this process. Gives its output, or with `fails` its error line."""
    from tectum.cli import main

    def run(*arguments, fails=False):
        monkeypatch.setattr("sys.argv", ["tectum", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        if not fails:
            assert not ending.value.code
            return capsys.readouterr().out
        assert ending.value.code.startswith("error: ")
        assert "\n" not in ending.value.code
        return ending.value.code

    return run
