"""The start of a pipeline without a camera."""

from tectum.records import Readings
from tectum.stages.base import READINGS, SAMPLED, Settings, Stage


class SamplerStage(Stage[Settings]):
    """Numbers from any topics, at the pace of the first. It replaces the camera's stages when an
    encoder has `signals`."""

    kind, standard = "sampler", False
    reads = (SAMPLED,)
    writes = (READINGS,)

    def process(self, readings: Readings) -> tuple[Readings]:
        return (readings,)
