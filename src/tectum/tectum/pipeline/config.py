"""Settings: a profile, under a user's YAML file, under single overrides."""

import os
import re
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_origin

from pydantic import ValidationError

from tectum.errors import TectumError, suggest
from tectum.io.text import MAX_YAML, parse_yaml, read_text
from tectum.pipeline.scheduler import BackgroundSettings
from tectum.stages import stage_kinds, stage_of_kind
from tectum.stages.base import NAME_PATTERN, S, Settings, Stage

PROFILES = Path(__file__).parent / "profiles"
MAX_STAGES = 64
BACKGROUND = "background"
"""The one section that is no stage."""
DEFAULTS_VARIABLE = "TECTUM_DEFAULTS"
"""Names a settings file that changes the profiles' defaults on this machine."""
GIVEN_BOXES_SETTINGS = {"detector.source": "given", "categories.model": "none"}
"""What a user who brings a detector's boxes means by that."""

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
    background: BackgroundSettings = field(default_factory=BackgroundSettings)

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
        merged: Sections = {kind: {} for kind, stage in stage_kinds().items() if stage.standard}
        merged = {} if profile == "hands" else merged
        layers = [_read(profiles[profile])[1], sections, by_stage(overrides or {})]
        if any(values.get("signals") for layer in layers for values in layer.values()):
            profile, merged, layers = "signals", {"sampler": {}}, layers[1:]  # there is no camera
        defaults = _read(Path(x).expanduser())[1] if (x := os.getenv(DEFAULTS_VARIABLE)) else {}
        present = {BACKGROUND, *merged, *(name for layer in layers for name in layer)}
        layers.insert(-2, {name: values for name, values in defaults.items() if name in present})
        for layer in layers:
            for name, values in layer.items():
                merged[name] = merged.get(name, {}) | values
        background = check_settings(BACKGROUND, BackgroundSettings, merged.pop(BACKGROUND, {}))
        if len(merged) > MAX_STAGES:
            raise TectumError(f"there are over {MAX_STAGES} stages; split them over two files")
        stages = {name: _stage_config(name, values, frozen) for name, values in merged.items()}
        return cls(profile, stages, background)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Overrides from texts such as `tracker.patience=2`."""
    overrides = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise TectumError(f"'{assignment}' sets nothing; write STAGE.NAME=VALUE")
        overrides[name.strip()] = parse_yaml(value, f"the value of {name}")
    return overrides


def check_settings(name: str, model: type[S], values: Mapping[str, Any]) -> S:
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


def _stage_config(name: str, section: Mapping[str, Any], frozen: bool) -> StageConfig:
    values = dict(section)
    kind = str(values.pop("stage", name)).lower()
    stage = stage_of_kind(kind)
    if not re.fullmatch(NAME_PATTERN, name):
        raise TectumError(f"'{name}' cannot name a stage; use letters, digits and underscores")
    model = stage.settings_type
    if frozen and "learn" in model.model_fields:
        values["learn"] = False
    return StageConfig(stage, check_settings(name, model, values))
