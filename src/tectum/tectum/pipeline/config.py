"""Settings: a profile, under a user's YAML file, under single overrides."""

import re
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_origin

from pydantic import ValidationError

from tectum.errors import TectumError, suggest
from tectum.io.text import MAX_YAML, parse_yaml, read_text
from tectum.stages import stage_kinds
from tectum.stages.base import NAME_PATTERN, Settings, Stage

PROFILES = Path(__file__).parent / "profiles"
MAX_STAGES = 64

Sections = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class StageConfig:
    stage: type[Stage[Any]]
    settings: Settings


@dataclass(frozen=True)
class Config:
    """Every stage of a pipeline by name, with its checked settings."""

    profile: str
    stages: Mapping[str, StageConfig]

    @classmethod
    def load(
        cls,
        profile: str | None = None,
        file: str | Path | None = None,
        overrides: Mapping[str, Any] | None = None,
        *,
        fallback_profile: str = "indoor",
        frozen: bool = False,
    ) -> "Config":
        """`overrides` are named STAGE.NAME. The file may name the profile, as `profile: road`."""
        named, sections = _read(Path(file).expanduser()) if file else (None, {})
        profile = str(profile or named or fallback_profile).lower()
        profiles = {path.stem: path for path in PROFILES.glob("*.yaml")}
        if profile not in profiles:
            raise TectumError(f"there is no profile '{profile}'; {suggest(profile, profiles)}")
        kinds = stage_kinds()
        merged: Sections = {kind: {} for kind, stage in kinds.items() if stage.standard}
        merged = {} if profile == "hands" else merged
        layers = [_read(profiles[profile])[1], sections, by_stage(overrides or {})]
        if any(values.get("signals") for layer in layers for values in layer.values()):
            profile, merged, layers = "signals", {"sampler": {}}, layers[1:]  # there is no camera
        for layer in layers:
            for name, values in layer.items():
                merged[name] = merged.get(name, {}) | values
        if len(merged) > MAX_STAGES:
            raise TectumError(f"there are over {MAX_STAGES} stages; split them over two files")
        stages = {name: _stage_config(name, merged, kinds, frozen) for name in merged}
        return cls(profile, stages)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Overrides from texts such as `tracker.patience=2`."""
    overrides = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise TectumError(f"'{assignment}' sets nothing; write STAGE.NAME=VALUE")
        overrides[name.strip()] = parse_yaml(value, f"the value of {name}")
    return overrides


def check_settings(name: str, model: type[Settings], values: Mapping[str, Any]) -> Settings:
    """Validate one stage's settings, and put the first fault into one line."""
    for key in values.keys() - model.model_fields.keys():
        remedy = suggest(key, model.model_fields) if model.model_fields else "it has none"
        raise TectumError(f"there is no setting '{name}.{key}'; {remedy}")
    try:
        return model(**{key: _as_typed(model, key, value) for key, value in values.items()})
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, (name, *fault["loc"])))
        given = f" cannot be {reprlib.repr(fault['input'])[:60]}" if fault["loc"] else ""
        raise TectumError(f"{where}{given}: {fault['msg'].removeprefix('Value error, ')}") from None


def _as_typed(model: type[Settings], key: str, value: Any) -> Any:
    """Accept a list typed without its brackets."""
    if get_origin(model.model_fields[key].annotation) is tuple and isinstance(value, str):
        return value.replace(",", " ").split()
    return value


def _read(path: Path) -> tuple[Any, Sections]:
    content = parse_yaml(read_text(path, MAX_YAML), path) or {}
    if not isinstance(content, dict):
        raise TectumError(f"{path} holds no settings; write lines such as 'depth: {{reach: 5}}'")
    content = {str(key).lower(): value for key, value in content.items()}
    profile = content.pop("profile", None)
    sections = by_stage({key: content.pop(key) for key in list(content) if "." in key})
    for name, values in content.items():
        if not isinstance(values or {}, dict):
            raise TectumError(f"{path}: '{name}' is no stage with settings; indent it under one")
        lowered = {str(key).lower(): value for key, value in (values or {}).items()}
        sections[name] = sections.get(name, {}) | lowered
    return profile, sections


def by_stage(overrides: Mapping[str, Any]) -> Sections:
    sections: Sections = {}
    for dotted, value in overrides.items():
        stage, dot, name = dotted.lower().partition(".")
        if not dot:
            raise TectumError(f"'{dotted}' names no stage; write STAGE.NAME")
        sections.setdefault(stage, {})[name] = value
    return sections


def _stage_config(
    name: str, sections: Sections, kinds: Mapping[str, type[Stage[Any]]], frozen: bool
) -> StageConfig:
    values = dict(sections[name])
    kind = str(values.pop("stage", name)).lower()
    if kind not in kinds:
        raise TectumError(f"there is no stage '{kind}'; {suggest(kind, kinds)}")
    if not re.fullmatch(NAME_PATTERN, name):
        raise TectumError(f"'{name}' cannot name a stage; use letters, digits and underscores")
    model = kinds[kind].settings_type
    if frozen and "learn" in model.model_fields:
        values["learn"] = False
    return StageConfig(kinds[kind], check_settings(name, model, values))
