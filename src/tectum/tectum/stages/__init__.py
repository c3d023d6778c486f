"""The steps of the pipeline, one a file."""

import pkgutil
from importlib import import_module
from typing import Any

from tectum.stages.base import Stage


def stage_kinds() -> dict[str, type[Stage[Any]]]:
    """Every kind of stage: those in this folder, and any that the program has defined."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    kinds: list[Any] = Stage.__subclasses__()
    return {stage.kind: stage for stage in kinds}
