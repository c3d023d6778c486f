import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.stats import norm
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from threadpoolctl import threadpool_limits

from tectum import TectumError
from tectum.learn import (
    SOM,
    AngleCode,
    DeepPropreClassifier,
    GatedSOM,
    MutualSOM,
    PropreClassifier,
    PropreRegressor,
    state,
)
from tectum.learn.merging import merge_groups
from tectum.report import learners
from tectum.simulate import concepts


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(X))
    return X[order[:1300]], y[order[:1300]], X[order[1300:]], y[order[1300:]]


def two_gaussians(count, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(2, size=count)
    return random.normal(2 * y - 1.0)[:, None], y


@given(st.integers(2, 40), st.integers(0, 99))
def test_merging_is_wards_rule_and_a_mass_counts_as_copies(count, seed):
    random = np.random.default_rng(seed)
    points, masses = random.normal(size=(count, 3)), random.integers(1, 4, count)
    groups = merge_groups(points, masses, np.zeros(count), 1 + count // 3)
    expected = fcluster(linkage(points.repeat(masses, 0), "ward"), 1 + count // 3, "maxclust")
    assert adjusted_rand_score(groups.repeat(masses), expected) == 1


@pytest.mark.parametrize(
    ("learner", "least"),
    [
        (PropreClassifier(), 0.96),
        (PropreClassifier(search="cascade"), 0.96),
        (DeepPropreClassifier((5, 5), patch=3, pooling=3), 0.97),
        (DeepPropreClassifier((3, 3), patch=4, shared=False), 0.94),
        (DeepPropreClassifier((3, 3), patch=3, pooling=3, top_shape=(10, 10)), 0.94),
    ],
    ids=repr,
)
def test_one_class_after_another_forgets_none(digits, learner, least):
    X, y, test, truth = digits
    shape = (-1, 8, 8) if isinstance(learner, DeepPropreClassifier) else (-1, 64)
    for label in (3, 9, 0, 1, 2, 8, 7, 6, 5, 4):
        learner.partial_fit(X[y == label].reshape(shape), y[y == label])
    assert learner.score(test.reshape(shape), truth) > least


def test_the_papers_version_learns(digits):
    X, y, test, truth = digits
    paper = PropreClassifier(adaptation="kohonen", readout="logistic")
    assert paper.fit(np.tile(X, (5, 1)), np.tile(y, 5)).score(test, truth) > 0.9


def test_a_new_class_is_an_outlier_then_drift_then_known_then_forgotten(digits):
    X, y, test, truth = digits
    learner = PropreClassifier().fit(np.tile(X[y != 6], (3, 1)), np.tile(y[y != 6], 3))
    assert roc_auc_score(truth == 6, learner.outlier_score(test)) > 0.97
    assert not learner.drift_
    learner.partial_fit(X[y == 6][:10], [6] * 10)
    assert learner.drift_
    assert learner.score(test[truth == 6], truth[truth == 6]) > 0.9
    learner.partial_fit(X, y).forget(6)
    assert 6 not in learner.predict(test)
    assert learner.score(test[truth != 6], truth[truth != 6]) > 0.96
    assert roc_auc_score(truth == 6, learner.outlier_score(test)) > 0.97
    for array in state.flatten(learner.core_).values():
        assert array.shape[1:] != (64,) or not (array[:, None] == X[y == 6]).all(axis=2).any()
    with pytest.raises(TectumError, match="no class 6"):
        learner.forget(6)


def test_one_sample_of_each_class_is_enough():
    learner = PropreClassifier().partial_fit([[0, 0]], ["cup"])
    assert learner.outlier_score([[0, 0]]) < 0.2
    assert learner.partial_fit([[5, 5]], ["box"]).predict([[1, 0], [4, 4]]).tolist() == [
        "cup",
        "box",
    ]
    with pytest.raises(TectumError, match="enlarge shape"):
        learner.partial_fit(np.zeros((200, 2)), [f"thing {n // 2}" for n in range(200)])
    assert learner.classes_.tolist() == ["box", "cup"]


@pytest.mark.parametrize("offset", [0, 10_000])
def test_probabilities_and_densities_are_those_of_the_true_mixture(offset):
    X, y = two_gaussians(6000)
    learner, x = PropreClassifier((5, 5)).fit(X + offset, y), np.linspace(-6, 6, 1201)
    grid, middle = x[:, None] + offset, np.abs(x) < 2
    posterior = 1 / (1 + np.exp(-2 * x))
    assert np.abs(learner.predict_proba(grid)[:, 1] - posterior)[middle].mean() < 0.06
    for density, mean in zip(np.exp(learner.class_log_likelihood(grid)).T, (-1, 1), strict=True):
        assert np.cumsum(density) * 0.01 == pytest.approx(norm.cdf(x, mean), abs=0.12)
    assert np.exp(learner.score_samples(grid)).sum() * 0.01 == pytest.approx(1, abs=0.01)
    drawn = learner.sample(1, 4000, random_state=0) - offset
    assert (drawn.mean(), drawn.std()) == pytest.approx((1, 1), abs=0.25)


def test_a_horizon_follows_a_world_that_changes():
    X, y = two_gaussians(20_000)
    changed = np.r_[y[:18_500], 1 - y[18_500:]]
    assert PropreClassifier(horizon=500).fit(X, changed).predict([[2]]) == 0
    assert PropreClassifier().fit(X, changed).predict([[2]]) == 1


def test_memory_does_not_grow_with_the_stream():
    learner, sizes = PropreClassifier(), []
    for seed in range(3):
        learner.partial_fit(*two_gaussians(20_000, seed))
        sizes.append(sum(x.nbytes for x in state.flatten(learner.core_).values()))
    assert sizes[0] == sizes[2]


def test_regression_knows_its_error_and_where_it_has_not_been():
    random = np.random.default_rng(0)
    X = random.uniform(-3, 3, (5000, 2))
    true = np.column_stack([1000 + np.sin(X[:, 0]) * X[:, 1], X[:, 0]])
    learner = PropreRegressor().fit(X[500:], true[500:] + random.normal(0, 0.1, (4500, 2)))
    values, spreads = learner.predict(X[:500], return_std=True)
    assert np.abs(values - true[:500]).mean() < 0.04
    assert np.median(spreads) == pytest.approx(0.1, rel=0.3)
    assert learner.predict([[30, 30]], return_std=True)[1].min() > 1


def test_tensors_give_what_arrays_give(digits):
    X, y, test, _ = digits
    arrays, tensors = (PropreClassifier(device=device).fit(X, y) for device in ("cpu", "torch"))
    assert tensors.predict_proba(test) == pytest.approx(arrays.predict_proba(test), abs=0.01)


def test_maps_are_ordered_and_the_cascade_finds_their_winners():
    X = np.random.default_rng(0).random((6000, 2))
    for learner in (SOM((20, 20)).fit(X), PropreRegressor((20, 20)).fit(X, X[:, 0])):
        full = learner.winners(X)
        assert (learner.set_params(search="cascade").winners(X) == full).mean() > 0.97
        assert learner.quantization_error(X) < 0.03
        assert learner.topographic_error(X) < 0.4
        assert np.nanmean(learner.u_matrix()) < 0.1


def test_a_ring_of_neurons_learns_angles_without_a_seam():
    code, angles = AngleCode(neurons=24), np.random.default_rng(0).uniform(-9, 9, 3000)
    decoded, confidence = code.decode(code.encode(angles, 0.5))
    assert np.exp(1j * decoded) == pytest.approx(np.exp(1j * angles), abs=1e-4)
    assert confidence == pytest.approx(0.5, abs=1e-4)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    ring, chain = (SOM((1, 16), toroidal=x, half_life=200).fit(circle) for x in (True, False))
    assert ring.topographic_error(circle) == 0 < chain.topographic_error(circle)
    assert np.ptp(ring.u_matrix()) < 0.2


def test_what_cannot_be_predicted_loses_its_neurons():
    X, outcomes = concepts.pushing(8000, 0)
    plain, gated = (
        (kind().fit(X, outcomes).selectivity(X, outcomes) == concepts.TOO_LARGE).mean()
        for kind in (SOM, GatedSOM)
    )
    assert gated < plain / 3
    seen, felt, correlated = concepts.two_senses(8000, 0)
    plain, mutual = (kind().fit(seen, felt) for kind in (SOM, MutualSOM))
    assert (~mutual.selectivity(seen, correlated).astype(bool)).mean() < (
        ~plain.selectivity(seen, correlated).astype(bool)
    ).mean() / 3
    assert roc_auc_score(correlated, mutual.predictability(seen, felt)) > 0.9


def test_pictures_show_the_map(digits, tmp_path):
    X, y, *_ = digits
    learner = PropreClassifier((4, 5)).fit(X, y)
    figures = [
        learners.prototypes(learner),
        learners.u_matrix(learner),
        learners.selectivity(learner, X, y),
    ]
    assert [x.axes[0].images[0].get_array().shape[:2] for x in figures] == [
        (36, 45),
        (4, 5),
        (4, 5),
    ]
    for figure in (*figures, learners.learning_curves([1, 2], {"$a": [0.5, 0.9]})):
        figure.savefig(tmp_path / "figure.png")


@pytest.mark.parametrize("count", [500, 2000, 6000])
@pytest.mark.parametrize("law", [np.positive, np.sin])
def test_a_ramp_is_learnt_as_well_as_shuffled_input(count, law):
    x = np.linspace(0, 10, count)[:, None]
    assert PropreRegressor().fit(x, law(x[:, 0])).score(x, law(x[:, 0])) > 0.99
    bands = (x[:, 0] // 1 % 2).astype(int)
    assert PropreClassifier().fit(x, bands).score(x, bands) > 0.97


def test_a_time_stamp_among_the_features_does_no_harm(digits):
    X, y, test, truth = digits
    learner = PropreClassifier().fit(X + 1.7e9, y)
    assert learner.score(test + 1.7e9, truth) > 0.96
    assert learner.weights_.mean() == pytest.approx(1.7e9 + X.mean(), abs=2)


@pytest.mark.parametrize("threads", [1, 2])
def test_overlapping_units_survive_the_rounding_of_any_blas(threads):
    plane = np.random.default_rng(0).normal(size=(6000, 2))
    X = plane @ np.random.default_rng(0).normal(size=(2, 40))
    y = np.sin(2 * plane[:, 0]) > plane[:, 1]
    with threadpool_limits(threads):
        assert PropreClassifier().fit(X[1000:], y[1000:]).score(X[:1000], y[:1000]) > 0.98


def test_twins_merge_though_their_distances_are_all_rounding():
    """As a camera that stands still gives them."""
    random = np.random.default_rng(0)
    for _ in range(50):
        points = np.repeat(random.normal(size=(3, 100)), 80, axis=0)
        points += random.normal(0, 1e-6, points.shape) * (random.random((240, 1)) < 0.5)
        groups = merge_groups(points.astype("f4"), random.uniform(1, 9, 240), np.zeros(240), 3)
        assert groups.tolist() == np.repeat(range(3), 80).tolist()
