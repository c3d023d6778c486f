"""Write the files that follow from the code: message definitions and the reference page."""

import ast
import inspect
import json
import sys
from itertools import pairwise
from pathlib import Path

from tectum._util.settings import is_fixed
from tectum.io.ros import wire
from tectum.io.ros.publishers import publishers_of
from tectum.io.ros.types import FOREIGN
from tectum.pipeline.config import Config
from tectum.pipeline.runner import Pipeline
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
    messages = {record.__name__: definition(record) for record in records} | {"Tensor": wire.TENSOR}
    return {
        **{ROOT / f"src/tectum_msgs/msg/{name}.msg": text for name, text in messages.items()},
        **{
            ROOT / f"tools/wheel_msgs/{package}/msg/{name}.msg": text + "\n"
            for package, definitions in FOREIGN.items()
            for name, text in definitions.items()
        },
        ROOT / "docs/reference.md": reference(pipeline),
    }


def definition(record: type) -> str:
    body = ast.parse(inspect.getsource(record)).body[0].body
    comments = {
        field.target.id: after.value.value
        for field, after in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }
    lines = [f"# {inspect.getdoc(record)}", f"# {NOTICE}", ""]
    for name, codec in wire.field_codecs(record).items():
        comment = f"  # {comments[name]}" if name in comments else ""
        lines.append(f"{codec.ros_type.removeprefix('tectum_msgs/')} {name}{comment}")
    return "\n".join(lines) + "\n"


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
        if fields := stage.settings_type.model_fields:
            lines += ["", "| Setting | Default | `road` | Meaning |", "| --- | --- | --- | --- |"]
        for name, field in fields.items():
            usual, other = (
                getattr(x[kind].settings, name) if kind in x else field.default
                for x in (indoor, road)
            )
            cells = [f"`{name}`" + "*" * is_fixed(field), shown(usual)]
            cells += ["" if other == usual else shown(other), " ".join(field.description.split())]
            lines.append(f"| {' | '.join(cells)} |")
        if kind in running:
            lines += ["", "Reads " + ", ".join(f"`{x.name}`" for x in running[kind].reads) + "."]
            lines += ["", "| Topic | Type |", "| --- | --- |"]
            for topic in running[kind].writes:
                lines += [
                    f"| `{x.topic}` | `{x.type}` |" for x in publishers_of(topic.name, topic.record)
                ]
    return "\n".join(lines) + "\n"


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
