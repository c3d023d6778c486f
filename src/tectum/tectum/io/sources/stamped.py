"""Files and poses that go with an image by their time."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from decimal import Decimal, InvalidOperation
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.geometry.transforms import Trajectory
from tectum.io.text import parse_numbers, read_rows
from tectum.records import NANOSECONDS

PAIRED_WITHIN_NS = 20_000_000
"""As TUM's own tool pairs them."""
LONGEST_POSE_GAP_NS = 200_000_000


def parse_stamp(text: str, unit_ns: int = NANOSECONDS) -> int | None:
    """In nanoseconds, exactly: a float would lose the last digits of today's time."""
    try:
        return int(number * unit_ns) if 0 <= (number := Decimal(text)) < 10**19 else None
    except InvalidOperation:
        return None


def read_stamped_rows(path: Path, unit_ns: int) -> Iterator[tuple[int, int, list[str]]]:
    """Each row's line, stamp and other fields. Titles may stand above them."""
    started = False
    for line, (first, *rest) in read_rows(path):
        if (stamp := parse_stamp(first, unit_ns)) is not None and rest:
            started = True
            yield line, stamp, rest
        elif started:
            raise TectumError(f"{path}, line {line}, has no stamp and value; mend or remove it")


def read_trajectory(path: Path, unit_ns: int, order: str) -> Trajectory:
    """Rows of a stamp, a position and a quaternion whose parts come in `order`, such as xyzw."""
    poses = {}
    for line, stamp, fields in read_stamped_rows(path, unit_ns):
        numbers = parse_numbers(fields[:7], path, line)
        if len(numbers) < 7 or abs(np.linalg.norm(numbers[3:]) - 1) > 0.05:
            raise TectumError(f"{path}, line {line}, is no pose; write a position and a quaternion")
        poses[stamp] = (*numbers[:3], *(numbers[3 + order.index(axis)] for axis in "xyzw"))
    return Trajectory(sorted(poses), [poses[stamp] for stamp in sorted(poses)])


class NearestFile:
    """Of a stream whose files have stamps of their own."""

    def __init__(self, files: Mapping[int, Path]) -> None:
        self._files, self._stamps = files, sorted(files)

    def at(self, stamp_ns: int) -> Path | None:
        after = bisect_left(self._stamps, stamp_ns)
        around = self._stamps[max(after - 1, 0) : after + 1]
        close = [stamp for stamp in around if abs(stamp - stamp_ns) <= PAIRED_WITHIN_NS]
        return self._files[min(close, key=lambda x: abs(x - stamp_ns))] if close else None
