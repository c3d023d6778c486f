"""What the benchmarks share."""

import gzip
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import tectum
from tectum.evaluate.classes import rankings
from tectum.records import Array

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("TECTUM_DATA", ROOT.parent / "shared" / "data"))
DRIVE = DATA / "road/kitti_raw/2011_09_26/2011_09_26_drive_0001_sync"
SCRATCH = tempfile.TemporaryDirectory(prefix="tectum-benchmarks-")


def scratch() -> Path:
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


def fresh_pipeline(
    profile: str, overrides: dict[str, Any] | None = None, **options: Any
) -> "tectum.Pipeline":
    """With an empty memory."""
    return tectum.Pipeline(tectum.Config.load(profile, overrides=overrides, **options), scratch())


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def report(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


def digits(part: str, folder: Path = DATA / "learning/mnist") -> tuple[Array, Array]:
    """Images (n, 784) from 0 to 1, and labels, of `train` or `t10k`."""
    images, labels = (
        np.frombuffer(gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes()), "u1")
        for name in ("images-idx3", "labels-idx1")
    )
    return images[16:].reshape(-1, 784) / np.float32(255), labels[8:].astype(int)


def tracked(
    source: Any, memory: Path, overrides: dict[str, Any], first: int = 0, end: int | None = None
) -> Any:
    """Each frame's number and objects, however low their scores."""
    settings = {"locator.min_score": 0, "saliency.max_regions": 0} | overrides
    pipeline = tectum.Pipeline(tectum.Config.load("road", overrides=settings), memory)
    return [(x.index, pipeline.process(x).objects) for x in source.captures(first, end)]


def average_precision(
    path: Path,
    label: str,
    memory: Path,
    overrides: dict[str, Any],
    first: int = 0,
    end: int | None = None,
) -> float:
    source = tectum.open_source(path)
    found = tracked(source, memory, overrides, first, end)
    return rankings(found, source.annotations())[label].average_precision()
