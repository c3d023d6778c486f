"""Arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tectum.errors import TectumError

if TYPE_CHECKING:
    from tectum.io.sources import Source

SOURCE = "A ROS bag, a KITTI or MOTChallenge folder, a folder of images, or a video."
SourcePath = Annotated[Path, Argument(metavar="SOURCE", help=SOURCE)]
SourcePaths = Annotated[list[Path], Argument(metavar="SOURCE...", help=SOURCE)]
MemoryFolder = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where learning is kept. [default: $ROS_HOME/tectum/default]"),
]
ConfigFile = Annotated[Path | None, Option(metavar="FILE", help="Settings as YAML.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="STAGE.NAME=VALUE", help="One setting.")
]
Profile = Annotated[
    str | None, Option(metavar="indoor|road|hands", help="[default: what suits the recording]")
]
Stills = Annotated[bool, Option("--stills", help="The frames are unrelated.")]
Frames = Annotated[str, Option(metavar="FIRST:END", help="Counted from 0; END is left out.")]
Sequence = Annotated[str | None, Option(metavar="NAME", help="One of several in the folder.")]
Topics = Annotated[
    list[str] | None,
    Option(
        metavar="ROLE=NAME",
        help="A bag's topic for image, info, right, right_info, depth, depth_info, cloud, "
        "second or second_info; "
        "the name 'none' leaves the role out.",
    ),
]
Calibrations = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="ROS YAML or a 3 x 3 matrix; a second one is the right camera's."),
]
Detections = Annotated[
    str | None,
    Option(
        metavar="FILE|TOPIC", help="Another detector's boxes: KITTI, MOT, COCO, or a bag's topic."
    ),
]


def open_recording(
    path: Path,
    sequence: str | None = None,
    topics: list[str] | None = None,
    calibrations: list[Path] | None = None,
    detections: str | None = None,
) -> "Source":
    from tectum.io.sources import SourceOptions, open_source

    options = SourceOptions(sequence, topic_roles(topics), tuple(calibrations or ()), detections)
    return open_source(path, options)


def topic_roles(topics: list[str] | None) -> dict[str, str]:
    roles = {}
    for choice in topics or ():
        role, _, name = choice.partition("=")
        if not name:
            raise TectumError(f"--topic {choice} names no role; write, say, --topic image={choice}")
        roles[role.strip().lower()] = name.strip()
    return roles
