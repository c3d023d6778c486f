"""ROS 2 perception that learns on the robot, in real time on a CPU."""

from typing import TYPE_CHECKING

from tectum.lazy import on_first_use

if TYPE_CHECKING:
    from tectum.config import Config as Config
    from tectum.errors import TectumError as TectumError
    from tectum.hand_teaching import HandTeacher as HandTeacher
    from tectum.io.sources import SourceOptions as SourceOptions
    from tectum.io.sources import open_source as open_source
    from tectum.memory import Memory as Memory
    from tectum.pipeline import Pipeline as Pipeline
    from tectum.running import RunOptions as RunOptions
    from tectum.running import run as run
    from tectum.running import run_many as run_many
    from tectum.teaching import Teacher as Teacher
    from tectum.training.plan import Plan as Plan
    from tectum.training.trainer import train as train

# Imported on use, so that `tectum --help` and `tectum.learn` do not wait for the whole pipeline.
_MODULES = {
    "Config": "config",
    "HandTeacher": "hand_teaching",
    "Memory": "memory",
    "Pipeline": "pipeline",
    "Plan": "training.plan",
    "RunOptions": "running",
    "SourceOptions": "io.sources",
    "Teacher": "teaching",
    "TectumError": "errors",
    "open_source": "io.sources",
    "run": "running",
    "run_many": "running",
    "train": "training.trainer",
}
__all__ = list(_MODULES)
__getattr__ = on_first_use(__name__, _MODULES)
