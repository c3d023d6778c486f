import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tectum import TectumError
from tectum.learn import ClassCode, HebbianLink, NeuralField, ScalarCode


@given(st.floats(0.5, 80), st.floats(0.05, 1), st.booleans(), st.integers(8, 200))
def test_a_value_and_its_confidence_come_back(value, confidence, log, neurons):
    code = ScalarCode(0.5, 80, neurons, log)
    decoded, height = code.decode(code.encode(value, confidence))
    assert decoded == pytest.approx(value, abs=1e-3)
    assert height == pytest.approx(confidence, abs=1e-4)


def test_the_range_is_mapped_linearly_onto_the_neurons():
    assert ScalarCode(10, 20, 11).encode([10, 13, 20]).argmax(axis=1).tolist() == [0, 3, 10]
    assert ScalarCode(1, 100, 11, log=True).encode(10).argmax() == 5


def test_no_value_is_silence():
    code = ScalarCode(1, 2)
    activity = code.encode([np.nan, 0.9, 2.1, np.inf])
    assert not activity.any()
    assert np.isnan(code.decode(activity)[0]).all()


@pytest.mark.parametrize("limits", [(2, 1, 8), (0, 1, 8, True), (0, np.inf, 8), (0, 1, 2)])
def test_an_impossible_code_is_refused(limits):
    with pytest.raises(TectumError, match="rising range"):
        ScalarCode(*limits)


def test_new_classes_leave_the_old_in_place():
    code = ClassCode(("cup", "can")).including(["box", "cup"])
    activity = code.encode(["box", "cup", "cat"], [0.5, 1, 1])
    assert activity.tolist() == [[0, 0, 0.5], [1, 0, 0], [0, 0, 0]]
    assert code.decode(activity)[0] == ["box", "cup", None]


def test_a_link_follows_the_hebbian_rule():
    pre, post = np.random.default_rng(0).random((2, 30, 4))
    link, expected = HebbianLink(4, 4, rate=0.2, decay=0.1), np.zeros((4, 4))
    link.learn(pre[:11], post[:11])
    link.learn(pre[11:], post[11:])
    for x, y in zip(pre, post, strict=True):
        expected += 0.2 * np.outer(x, y) - 0.1 * expected
    assert link.weights == pytest.approx(expected)
    assert link.forward(pre[0]) == pytest.approx(pre[0] @ expected)
    assert link.backward(post[0]) == pytest.approx(expected @ post[0])


def bumps(shape, *peaks):
    cells = np.moveaxis(np.indices(shape), 0, -1)
    return sum(height * np.exp(-((cells - at) ** 2).sum(axis=-1) / 8) for at, height in peaks)


@pytest.mark.parametrize(
    ("shape", "strong", "weak"), [((60,), (15,), (45,)), ((30, 30), (8, 8), (22, 20))]
)
def test_the_interneuron_leaves_one_bubble(shape, strong, weak):
    stimulus = bumps(shape, (strong, 1.0), (weak, 0.7))
    activity = NeuralField(shape).step(stimulus, 80)
    assert activity[strong] > 0.9
    assert activity[weak] < 0.2
    assert NeuralField(shape, interneuron_gain=0).step(stimulus, 80)[weak] > 0.9


def test_a_field_comes_to_rest_without_input():
    field = NeuralField((40,))
    field.step(bumps((40,), ((20,), 1.0)), 40)
    assert field.step(np.zeros(40), 60).max() < 0.05
