import os
import re
import shlex
import subprocess
import sys


def test_a_wheel_runs_the_demo_outside_the_checkout(root, tmp_path):
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*install, "--target", tmp_path / "site", root], check=True)
    installed = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    def python(*arguments):
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=tmp_path, env=installed, text=True
        )

    assert python("-c", "import tectum; print(tectum.__file__)").startswith(str(tmp_path))
    output = python(tmp_path / "site/bin/tectum", "demo")
    assert float(re.search(r"([\d.]+) cm from the truth", output)[1]) < 2
    assert (tmp_path / "out/demo/report.html").exists()


def test_the_manuals_examples_run(root, tmp_path):
    for folder in ("bags", "config"):
        (tmp_path / folder).symlink_to(root / folder)
    pages = "".join(page.read_text() for page in (root / "README.md", *root.glob("docs/*.md")))
    programs = re.findall(r"```python\n(.*?)```", pages, re.DOTALL)
    commands = re.findall(r"^tectum ([^#\n]*)", pages, re.MULTILINE)
    assert len(programs) > 1
    assert len(commands) > 3
    for program in programs:
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    for command in commands:
        subprocess.run(
            [sys.executable, "-m", "tectum", *shlex.split(command)], cwd=tmp_path, check=True
        )
