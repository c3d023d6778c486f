"""The order of stages, from the topics that they read and write."""

import inspect
import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, get_args, get_type_hints

from tectum.errors import TectumError, suggest
from tectum.stages.base import CAPTURE, NAME_PATTERN, SAMPLED, Stage, Topic


def wire(stages: Sequence[Stage[Any]]) -> list[Stage[Any]]:
    """The stages in an order in which each one's inputs are ready."""
    if {CAPTURE, SAMPLED} <= {topic for stage in stages for topic in stage.reads}:
        raise TectumError("a pipeline takes a camera or signals, not both; run two of them")
    writers: dict[str, tuple[Stage[Any], Topic[Any]]] = {}
    for stage in stages:
        _check_types(stage)
        for topic in stage.writes:
            if not all(re.fullmatch(NAME_PATTERN, part) for part in topic.name.split("/")):
                raise TectumError(
                    f"'{topic.name}' cannot name a topic; use letters, digits and underscores"
                )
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


def _check_types(stage: Stage[Any]) -> None:
    """Records are passed by position, so a stage's signature must agree with its topics."""
    entry = stage.process if type(stage).begin is Stage.begin else stage.begin
    try:
        hints, result = get_type_hints(entry), get_type_hints(stage.process).get("return")
    except NameError:
        return  # its types are imported for checkers alone
    taken = [hints.get(name) for name in inspect.signature(entry).parameters]
    given = get_type_hints(result).values() if hasattr(result, "_fields") else get_args(result)
    for topics, kinds in ((stage.reads, taken), (stage.writes, given)):
        for topic, kind in zip(topics, kinds, strict=False):
            classes = tuple(x for x in get_args(kind) or (kind,) if isinstance(x, type))
            if classes and Any not in classes and not issubclass(topic.record, classes):
                raise TectumError(
                    f"'{stage.name}' has a {classes[0].__name__} where '{topic.name}' is a "
                    f"{topic.record.__name__}; mend its types, or the order of its topics"
                )
