"""Numbers out of any message, sampled from several topics at the pace of one."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

import numpy as np

from tectum.errors import TectumError, suggest
from tectum.io.ros.sensors import stamp_of
from tectum.io.ros.types import Message
from tectum.records import NANOSECONDS, Header, Reading, Readings, Signal

MAX_NUMBERS = 256
_STEP = re.compile(r"(\w+)(?:\[([^\]]+)\])?")


def read_field(message: Message, path: str) -> tuple[float, ...]:
    """The numbers at a path; a message there gives all of its own, in order."""
    value: Any = message
    for step in path.split("."):
        match, names = _STEP.fullmatch(step.strip()), _field_names(value)
        if not match or match[1] not in names:
            raise TectumError(
                f"there is no field '{path}'; {suggest(step, names) if names else 'shorten it'}"
            )
        owner, value = value, getattr(value, match[1])
        if match[2]:
            value = _element(value, match[2].strip(), list(getattr(owner, "name", ())), path)
    numbers = _numbers(value, path)
    if len(numbers) > MAX_NUMBERS:
        raise TectumError(f"'{path}' holds over {MAX_NUMBERS} numbers; choose some by index")
    return tuple(numbers)


def _field_names(value: Any) -> list[str]:
    if hasattr(value, "get_fields_and_field_types"):  # rclpy's
        return list(value.get_fields_and_field_types())
    return [name for name in getattr(value, "__dataclass_fields__", ()) if name[0].islower()]


def _element(values: Any, key: str, names: list[str], path: str) -> Any:
    index = names.index(key) if key in names else int(key) if key.isdecimal() else -1
    if not hasattr(values, "__len__") or not 0 <= index < len(values):
        remedy = suggest(key, names) if names and index < 0 else "check the index"
        raise TectumError(f"'{path}' has no element '{key}'; {remedy}")
    return values[index]


def _numbers(value: Any, path: str) -> list[float]:
    if names := _field_names(value):
        return [x for name in names for x in _numbers(getattr(value, name), path)]
    if (array := np.asarray(value)).dtype.kind not in "biuf":
        raise TectumError(f"'{path}' holds more than numbers; name a numeric field")
    return array.astype(float).ravel().tolist()


class Sampler:
    """Each message on the first signal's topic gives one `Readings`; the others hold their latest.

    Times are those of arrival, since commands such as Twist have no stamp.
    """

    def __init__(self, signals: Sequence[Signal]) -> None:
        self._signals = signals
        self._times: dict[Signal, list[int]] = {signal: [] for signal in signals}
        self._values: dict[Signal, list[tuple[float, ...]]] = {signal: [] for signal in signals}

    @property
    def topics(self) -> list[str]:
        return list(dict.fromkeys(signal.topic for signal in self._signals))

    def add(self, topic: str, message: Message, arrival_ns: int) -> Readings | None:
        for signal in (signal for signal in self._signals if signal.topic == topic):
            times, values = self._times[signal], self._values[signal]
            looped = bool(times) and arrival_ns < times[-1]
            stale = len(times) if looped else max(self._latest(signal, arrival_ns), 0)
            del times[:stale], values[:stale]
            try:
                values.append(read_field(message, signal.field))
            except TectumError as error:
                raise TectumError(f"on {topic}, {error}") from None
            times.append(arrival_ns)
        if topic != self._signals[0].topic:
            return None
        stamp = stamp_of(message) if hasattr(message, "header") else 0
        readings = tuple(self._read(signal, arrival_ns) for signal in self._signals)
        return Readings(Header(stamp or arrival_ns, ""), readings)

    def _latest(self, signal: Signal, now_ns: int) -> int:
        return bisect_right(self._times[signal], now_ns - round(signal.delay * NANOSECONDS)) - 1

    def _read(self, signal: Signal, now_ns: int) -> Reading:
        place = self._latest(signal, now_ns)
        oldest = now_ns - round((signal.delay + signal.max_age) * NANOSECONDS)
        fresh = place >= 0 and self._times[signal][place] >= oldest
        return Reading(signal, self._values[signal][place] if fresh else ())
