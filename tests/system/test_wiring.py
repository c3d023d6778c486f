import numpy as np
import pytest

from tectum import Config, Memory, Pipeline, TectumError
from tectum.pipeline.config import StageConfig
from tectum.records import Capture, Header, ObjectArray, View
from tectum.simulate.scenes import Simulation
from tectum.stages.base import OBJECTS, Settings, Stage, Topic

EMPTY = Capture(Header(0, "camera"), None)
VIEW = View("tasse à café/<b>", np.zeros((4, 4, 3), "u1"), np.ones((4, 4), "u1"))


class Echo(Stage[Settings]):
    """Gives the last frame's objects."""

    kind, standard = "echo", False
    reads, writes = (OBJECTS.previous(),), (Topic("echoed", ObjectArray),)

    def process(self, last):
        return (last,)


def test_overrides_beat_the_file_which_beats_the_profile(tmp_path):
    (tmp_path / "a.yaml").write_text("Profile: road\nDepth:\n  reach: 7\n  flatness: 0.5\n")
    depth = Config.load(None, tmp_path / "a.yaml", {"depth.reach": 9}).stages["depth"].settings
    assert (depth.reach, depth.flatness, depth.supports) == (9, 0.5, 1)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"tracker.patients": 1}, "did you mean 'patience'"),
        ({"traker.patience": 1}, "did you mean 'tracker'"),
        ({"tracker.patience": -1}, "tracker.patience cannot be -1"),
        ({"patience": 1}, "STAGE.NAME"),
        ({"associator.inputs": "class, row"}, "needs 'maps/row'"),
        ({"twin.stage": "tracker"}, "both give 'tracks'"),
        ({"a b.stage": "associator"}, "cannot name a stage"),
        (
            {
                "b.stage": "associator",
                "b.inputs": ["associator/distance"],
                "associator.inputs": ["b/distance"],
            },
            "wait for each other",
        ),
    ],
)
def test_a_wrong_setting_is_named(overrides, message):
    with pytest.raises(TectumError, match=message):
        Pipeline(Config.load(overrides=overrides))


def test_a_new_stage_needs_only_its_class_and_gets_feedback_a_frame_late():
    config = Config.load(overrides={"late.stage": "echo"})
    assert config.stages["late"] == StageConfig(Echo, Settings())
    pipeline = Pipeline(config)
    first, second = pipeline.process(EMPTY), pipeline.process(EMPTY)
    assert first.records["echoed"] is None
    assert second.records["echoed"] is first.records["objects"]


def test_the_example_settings_wire_a_second_associator(root):
    pipeline = Pipeline(Config.load(file=root / "config/example.yaml"))
    *_, result = map(pipeline.process, Simulation("table", 8, 0.5).captures())
    assert result.records["hebbian/class"].axis.labels == ("unknown",)
    assert np.isfinite(result.records["hebbian/distance"].values).all()


def test_settings_change_together_or_not_at_all():
    pipeline, capture = Pipeline(), Simulation("table").observe(0)[0]
    with pytest.raises(TectumError, match="cannot change while running"):
        pipeline.change({"saliency.max_regions": 1, "associator.shape": (3, 3)})
    assert len(pipeline.process(capture).objects) == 4
    pipeline.change({"saliency.max_regions": 1})
    assert len(pipeline.process(capture).objects) == 1


def test_reading_a_memory_creates_nothing(tmp_path):
    Pipeline("indoor", tmp_path / "memory").process(Simulation("table", 1, 0.2).observe(0)[0])
    assert not (tmp_path / "memory").exists()


def test_teaching_reaches_a_memory_that_is_open_already(tmp_path):
    reader = Memory(tmp_path / "new")
    assert not reader.taught()
    for count in (1, 2):
        Memory(tmp_path / "new").teach([VIEW])
        assert list(reader.taught().values()) == [VIEW.label] * count
    assert reader.taught() is reader.taught()
    with pytest.raises(TectumError, match="reserved"):
        reader.teach([VIEW, View("Unknown", VIEW.picture, VIEW.mask)])
    assert len(reader.taught()) == 2


def test_a_learner_has_one_writer_in_each_namespace(tmp_path):
    first, state = Memory(tmp_path), {"associator": {"key": {"sums": np.arange(3)}}}
    first.save(state)
    with pytest.raises(TectumError, match="another process"):
        Memory(tmp_path).save(state)
    assert Memory(tmp_path, "/rear").recall("associator", "key") is None
    Memory(tmp_path, "/rear").save(state)
    first.close()
    Memory(tmp_path).save(state)
    assert Memory(tmp_path).recall("associator", "key")["sums"].tolist() == [0, 1, 2]
