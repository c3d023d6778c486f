"""The order of stages, from the topics that they read and write."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from tectum.errors import TectumError, suggest
from tectum.stages.base import CAPTURE, SAMPLED, Stage, Topic


def wire(stages: Sequence[Stage[Any]]) -> list[Stage[Any]]:
    """The stages in an order in which each one's inputs are ready."""
    if {CAPTURE, SAMPLED} <= {topic for stage in stages for topic in stage.reads}:
        raise TectumError("a pipeline takes a camera or signals, not both; run two of them")
    writers: dict[str, tuple[Stage[Any], Topic]] = {}
    for stage in stages:
        for topic in stage.writes:
            if topic.name in writers:
                raise TectumError(
                    f"'{writers[topic.name][0].name}' and '{stage.name}' both give "
                    f"'{topic.name}'; take it from one of them"
                )
            writers[topic.name] = stage, topic
    order: TopologicalSorter[Stage[Any]] = TopologicalSorter()
    for stage in stages:
        order.add(stage)
        for topic in (topic for topic in stage.reads if topic not in (CAPTURE, SAMPLED)):
            offered = [name for name, (_, given) in writers.items() if given.record is topic.record]
            if topic.name not in offered:
                raise TectumError(
                    f"'{stage.name}' needs '{topic.name}', which no stage gives; add it to an "
                    f"encoder, or {suggest(topic.name, offered) if offered else 'remove the stage'}"
                )
            if not topic.feedback:
                order.add(stage, writers[topic.name][0])
    try:
        return list(order.static_order())
    except CycleError as error:
        loop = " -> ".join(stage.name for stage in error.args[1])
        raise TectumError(f"stages wait for each other: {loop}; change their inputs") from None
