import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tectum.learn import SOM, Schedule
from tectum.learn.kohonen import Sheet


def plain_rule(weights, samples, shape, rate, radius):
    grid, winners = np.indices(shape).reshape(2, -1).T, []
    for step, sample in enumerate(samples):
        winners.append(((weights - sample) ** 2).sum(axis=1).argmin())
        nearness = np.exp(
            -((grid - grid[winners[-1]]) ** 2).sum(axis=1) / (2 * radius.at(step) ** 2)
        )
        weights = weights + rate.at(step) * nearness[:, None] * (sample - weights)
    return weights, winners


@given(
    st.integers(1, 20),
    st.integers(1, 20),
    st.integers(1, 9),
    st.integers(1, 300),
    st.integers(0, 99),
)
def test_blocks_equal_the_plain_sequential_rule(rows, columns, width, count, seed):
    random = np.random.default_rng(seed)
    weights = random.normal(size=(rows * columns, width))
    samples = random.normal(size=(count, width))
    schedules = Schedule(0.6, 0.05, 40), Schedule(2, 0.3, 20)
    sheet, cut = Sheet((rows, columns), weights, *schedules), random.integers(count)
    winners = [*sheet.learn(samples[:cut]), *sheet.learn(samples[cut:])]
    expected, expected_winners = plain_rule(weights, samples, (rows, columns), *schedules)
    assert winners == expected_winners
    assert sheet.weights == pytest.approx(expected, abs=1e-9)


def test_float32_stays_within_its_rounding():
    random = np.random.default_rng(1)
    weights, samples = random.random((36, 20)), random.random((200, 20))
    schedules = Schedule(0.3, 0.05, 100), Schedule(1, 0.5, 100)
    sheet = Sheet((6, 6), weights.astype("f4"), *schedules)
    sheet.learn(samples)
    assert sheet.weights == pytest.approx(
        plain_rule(weights, samples, (6, 6), *schedules)[0], abs=1e-5
    )


def test_a_chain_orders_itself_and_never_freezes():
    random = np.random.default_rng(0)
    som = SOM((1, 12), half_life=200).fit(random.random((5000, 1)))
    assert abs(np.sign(np.diff(som.weights_.ravel())).sum()) == 11
    moved = random.random((5000, 1)) + 0.5
    assert som.quantization_error(moved) > 0.1
    assert som.partial_fit(moved).quantization_error(moved) < 0.04
