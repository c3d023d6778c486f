"""Progress, tables, errors and Ctrl-C."""

import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from tectum.errors import TectumError

Item = TypeVar("Item")
INTERRUPTED = 130


def progress(items: Iterable[Item], total: int, title: str) -> Iterable[Item]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(
        items, title, total, console=console, transient=True, disable=not console.is_terminal
    )


def print_table(rows: Iterable[Sequence[str]]) -> None:
    """Plain columns that are never wrapped or styled, so that names can be pasted."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the program with one line, and no traceback, when the input is at fault."""
    # That line says what OpenCV, FFmpeg and Pillow would mutter about a damaged file.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    warnings.filterwarnings("ignore", "Image size")
    logging.basicConfig(format="warning: %(message)s")
    try:
        yield
    except TectumError as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
    except OSError as error:
        where = error.filename or "a file"
        sys.exit(f"error: cannot use {where}: {error.strerror}; check the path and the disk")


@contextmanager
def stop_request() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into an event, so that work stops between two frames."""
    requested = threading.Event()
    signals = (signal.SIGINT, signal.SIGTERM)
    previous = [signal.signal(number, lambda *_: requested.set()) for number in signals]
    try:
        yield requested
    finally:
        for number, handler in zip(signals, previous, strict=True):
            signal.signal(number, handler)
