"""A run's results as the topics that the nodes would publish."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tectum.io.ros import publishers, recording, types, wire
from tectum.records import Header


@contextmanager
def write_results_bag(
    path: Path, topics: Iterable[tuple[str, type]]
) -> Iterator[Callable[[Header, Mapping[str, Any]], None]]:
    """A function that adds one frame's records, on the topics that the nodes would publish."""
    wanted = []
    for name, record in topics:
        wire.register(record)
        wanted += publishers.publishers_of(name, record)

    def add(header: Header, records: Mapping[str, Any]) -> None:
        for publisher in wanted:
            if (message := publisher.make(records, types.build)) is not None:
                bag.write(
                    [recording.Recorded.of("/" + publisher.topic.lstrip("/"), header, message)]
                )

    with recording.write_bag(path) as bag:
        yield add
