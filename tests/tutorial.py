"""The files and commands of docs/stages.md, carried out in a folder outside the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[1] / "docs" / "stages.md").read_text()
OFFLINE, ROBOT = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)


def environment(folder):
    """In which pip installs into the folder, and leaves the tests' own packages alone."""
    site = str(folder / "site")
    return os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PIP_TARGET": site,
        "PYTHONPATH": os.pathsep.join(filter(None, (site, os.getenv("PYTHONPATH")))),
    }


def shell(folder, script, **variables):
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=folder,
        env=environment(folder) | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def follow_offline(folder):
    for name, text in re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return shell(folder, OFFLINE)
