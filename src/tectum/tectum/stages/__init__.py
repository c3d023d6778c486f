"""The steps of the pipeline, one a file."""

import pkgutil
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from tectum.errors import TectumError, suggest
from tectum.stages.base import Stage

ENTRY_POINTS = "tectum.stages"


def stage_kinds() -> dict[str, type[Stage[Any]]]:
    """The kinds of stage in this folder, and any that the program has defined."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    kinds: list[Any] = Stage.__subclasses__()
    return {stage.kind: stage for stage in kinds if hasattr(stage, "kind")}


def stage_of_kind(kind: str) -> type[Stage[Any]]:
    """Another package's stage is imported only when it is named."""
    if kind in (kinds := stage_kinds()):
        return kinds[kind]
    installed = entry_points(group=ENTRY_POINTS)
    if kind not in installed.names:
        raise TectumError(
            f"there is no stage '{kind}'; {suggest(kind, {*kinds, *installed.names})}"
        )
    entry = installed[kind]
    try:
        stage = entry.load()
    except Exception as error:  # whatever its import does
        raise TectumError(
            f"cannot load the stage '{kind}' from {entry.value}: {error!r}; mend or reinstall it"
        ) from error
    if not (isinstance(stage, type) and issubclass(stage, Stage)):
        raise TectumError(f"{entry.value} is no Stage; mend the entry point '{kind}'")
    stage.kind, stage.standard = kind, False  # installing a package changes no pipeline
    return stage
