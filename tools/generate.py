"""Write the files that follow from the code: message definitions and the reference page."""

import inspect
import json
import sys
from pathlib import Path

from tectum._util.settings import is_fixed
from tectum.io.ros import wire
from tectum.io.ros.definitions import definition
from tectum.io.ros.publishers import publishers_of
from tectum.io.ros.types import FOREIGN
from tectum.pipeline.config import BACKGROUND, Config
from tectum.pipeline.runner import Pipeline
from tectum.pipeline.scheduler import BackgroundSettings
from tectum.records import Readings
from tectum.stages import stage_kinds

ROOT = Path(__file__).parents[1]
NOTICE = "Written by `make generate`; change the code, not this file."


def generated() -> dict[Path, str]:
    pipeline = Pipeline(
        Config.load("road", overrides={"hands.stage": "hands"}), ROOT / "build" / "no-memory"
    )
    sent = [*(topic.record for topic in pipeline.outputs), Readings]
    records = {part for record in sent for part in wire.with_parts(record)}
    messages = {record.__name__: definition(record, NOTICE) for record in records} | {
        "Tensor": wire.TENSOR
    }
    return {
        **{ROOT / f"src/tectum_msgs/msg/{name}.msg": text for name, text in messages.items()},
        **{
            ROOT / f"tools/wheel_msgs/{package}/msg/{name}.msg": text + "\n"
            for package, definitions in FOREIGN.items()
            for name, text in definitions.items()
        },
        ROOT / "docs/reference.md": reference(pipeline),
    }


def reference(pipeline: Pipeline) -> str:
    lines = [
        f"<!-- {NOTICE} -->",
        "# Settings and topics",
        "",
        "Set a value with `--set STAGE.NAME=VALUE`, in the YAML file of `--config` or `config:=`,",
        "or as the ROS parameter `STAGE.NAME`. Those marked * cannot change while running.",
        "Defaults are the `indoor` profile's. Topic names are relative to the node's namespace.",
    ]
    indoor, road = Config.load("indoor").stages, pipeline.config.stages
    running = {stage.name: stage for stage in pipeline.stages}
    for kind in dict.fromkeys([*running, *stage_kinds()]):
        stage = stage_kinds()[kind]
        lines += ["", f"## {kind}", "", " ".join(inspect.getdoc(stage).split())]
        chosen = [x[kind].settings if kind in x else None for x in (indoor, road)]
        lines += settings_table(stage.settings_type, *chosen)
        if kind in running:
            lines += ["", "Reads " + ", ".join(f"`{x.name}`" for x in running[kind].reads) + "."]
            lines += ["", "| Topic | Type |", "| --- | --- |"]
            for topic in running[kind].writes:
                lines += [
                    f"| `{x.topic}` | `{x.type}` |" for x in publishers_of(topic.name, topic.record)
                ]
    lines += ["", f"## {BACKGROUND}", "", inspect.getdoc(BackgroundSettings)]
    return "\n".join(lines + settings_table(BackgroundSettings)) + "\n"


def settings_table(model: type, indoor: object = None, road: object = None) -> list[str]:
    lines = ["", "| Setting | Default | `road` | Meaning |", "| --- | --- | --- | --- |"]
    for name, field in model.model_fields.items():
        usual, other = (getattr(x, name, field.default) for x in (indoor, road))
        cells = [f"`{name}`" + "*" * is_fixed(field), shown(usual)]
        cells += ["" if other == usual else shown(other), " ".join(field.description.split())]
        lines.append(f"| {' | '.join(cells)} |")
    return lines if model.model_fields else []


def shown(value: object) -> str:
    try:
        return f"`{json.dumps(value)}`".replace('"', "") if value != "" else ""
    except TypeError:
        return shown(value.model_dump()) if hasattr(value, "model_dump") else "required"


if __name__ == "__main__":
    stale = {p: text for p, text in generated().items() if not p.exists() or p.read_text() != text}
    if "--check" in sys.argv:
        sys.exit(f"Run 'make generate' for: {', '.join(map(str, stale))}" if stale else 0)
    for path, text in stale.items():
        path.write_text(text)
