"""Arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tectum.errors import TectumError

if TYPE_CHECKING:
    from tectum.io.sources import SourceOptions

SOURCE = "A ROS bag, a data set's folder, a folder of images, or a video."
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
DepthScale = Annotated[
    float | None,
    Option(
        metavar="METRES",
        help="Of one stored unit of depth. [default: what the source states, or else 0.001 for "
        "integers and 1 for floats]",
    ),
]
Rate = Annotated[
    float | None,
    Option(metavar="HZ", help="A folder's or video's frames a second. [default: its own, or 30]"),
]
Detections = Annotated[
    str | None,
    Option(
        metavar="FILE|TOPIC", help="Another detector's boxes: KITTI, MOT, COCO, or a bag's topic."
    ),
]


def source_options(
    sequence: str | None = None,
    topics: list[str] | None = None,
    calibrations: list[Path] | None = None,
    detections: str | None = None,
    depth_scale: float | None = None,
    rate: float | None = None,
    target_frame: str | None = None,
) -> "SourceOptions":
    from tectum.io.sources import SourceOptions

    return SourceOptions(
        sequence,
        _topic_roles(topics),
        tuple(calibrations or ()),
        detections,
        target_frame,
        depth_scale=depth_scale,
        rate=rate,
    )


def _topic_roles(topics: list[str] | None) -> dict[str, str]:
    roles = {}
    for choice in topics or ():
        role, _, name = choice.partition("=")
        if not name:
            raise TectumError(f"--topic {choice} names no role; write, say, --topic image={choice}")
        roles[role.strip().lower()] = name.strip()
    return roles
