"""Run all benchmarks, or those named, such as `regions` or `regions.kitchen`."""

import logging
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

names = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
if len(wanted := sys.argv[1:] or names) > 1:
    # Each gets a process of its own, so that no thread pool of one disturbs the next.
    sys.exit(max(subprocess.call([sys.executable, __file__, name]) for name in wanted))
logging.disable(logging.WARNING)
# Each benchmark measures its own part. Those of categories switch the model on.
os.environ.setdefault("TECTUM_DEFAULTS", str(Path(__file__).parents[1] / "tests/defaults.yaml"))
name, _, only = wanted[0].partition(".")
for benchmark in import_module(f"bench_{name}").BENCHMARKS:
    if only in ("", benchmark.__name__):
        print(f"\n{name}.{benchmark.__name__}: {benchmark.__doc__}")
        benchmark()
