"""ROS 2 perception that learns on the robot, in real time on a CPU."""

from typing import TYPE_CHECKING

from tectum._util.lazy import on_first_use

if TYPE_CHECKING:
    from tectum.errors import TectumError as TectumError
    from tectum.io.sources import SourceOptions as SourceOptions
    from tectum.io.sources import open_source as open_source
    from tectum.memory.store import Memory as Memory
    from tectum.pipeline.config import Config as Config
    from tectum.pipeline.runner import Pipeline as Pipeline
    from tectum.workflows.run import RunOptions as RunOptions
    from tectum.workflows.run import run as run
    from tectum.workflows.run import run_many as run_many
    from tectum.workflows.teach import Teacher as Teacher
    from tectum.workflows.teach_hands import HandTeacher as HandTeacher
    from tectum.workflows.train.plan import Plan as Plan
    from tectum.workflows.train.trainer import train as train

# Imported on use, so that `tectum --help` and `tectum.learn` do not wait for the whole pipeline.
_MODULES = {
    "Config": "pipeline.config",
    "HandTeacher": "workflows.teach_hands",
    "Memory": "memory.store",
    "Pipeline": "pipeline.runner",
    "Plan": "workflows.train.plan",
    "RunOptions": "workflows.run",
    "SourceOptions": "io.sources",
    "Teacher": "workflows.teach",
    "TectumError": "errors",
    "open_source": "io.sources",
    "run": "workflows.run",
    "run_many": "workflows.run",
    "train": "workflows.train.trainer",
}
__all__ = list(_MODULES)
__getattr__ = on_first_use(__name__, _MODULES)
