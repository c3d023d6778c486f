"""Every estimator of `tectum.learn` joins these tests by being exported."""

import pickle

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from tectum import TectumError, learn
from tectum.learn import DeepPropreClassifier, PropreClassifier, PropreRegressor

EXPORTED = [getattr(learn, name) for name in learn.__all__]
USUAL = [
    kind(shape=(3, 3), pooling=2) if kind is DeepPropreClassifier else kind()
    for kind in EXPORTED
    if issubclass(kind, BaseEstimator)
]
VARIANTS = [
    learn.SOM(toroidal=True, decay="hyperbolic", search="cascade"),
    PropreClassifier(adaptation="kohonen", readout="logistic"),
    PropreClassifier(horizon=500, search="cascade"),
    PropreClassifier(device="torch"),
    PropreRegressor(adaptation="kohonen"),
    DeepPropreClassifier((2, 2), patch=3, shared=False, top_shape=(4, 4)),
    DeepPropreClassifier((2, 2), patch=3, pooling=2, device="torch"),
]
every_learner = pytest.mark.parametrize("learner", USUAL + VARIANTS, ids=repr)


def lessons(learner, count=700):
    random = np.random.default_rng(0)
    labels = random.integers(3, size=count)
    X = random.random((3, 36))[labels] + 3 * random.random((count, 36))
    if isinstance(learner, DeepPropreClassifier):
        X = X.reshape(-1, 6, 6)
    if is_classifier(learner):
        return X, np.array(["cup", "box", "can"])[labels]
    return X, X[:, 0] ** 2 if is_regressor(learner) else labels


def answers(learner, X):
    if is_classifier(learner):
        return learner.predict_proba(X[:50])
    return learner.predict(X[:50]) if is_regressor(learner) else learner.transform(X[:50])


@parametrize_with_checks(USUAL)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_learner
def test_it_answers_before_any_learning(learner):
    X = lessons(learner, 5)[0]
    blank = clone(learner).predict(X)
    assert len(blank) == 5
    assert all(answer is None or answer == -1 or np.isnan(answer) for answer in blank)
    assert not np.isfinite(answers(clone(learner), X)).any()


@every_learner
def test_pieces_equal_one_call_and_asking_changes_nothing(learner):
    X, y = lessons(learner, 2300 if isinstance(learner, DeepPropreClassifier) else 700)
    pieces = clone(learner)
    for part in np.split(np.arange(len(X)), [1, 2, 9, 255, 256, 300, 613]):
        answers(pieces.partial_fit(X[part], y[part]), X)
    assert answers(pieces, X) == pytest.approx(answers(clone(learner).fit(X, y), X), abs=1e-6)


@every_learner
def test_the_seed_decides(learner):
    X, y = lessons(learner, 1500)
    one, same, other = (clone(learner).set_params(random_state=n).fit(X, y) for n in (1, 1, 2))
    assert np.array_equal(answers(one, X), answers(same, X))
    assert not np.array_equal(answers(one, X), answers(other, X))


@every_learner
def test_a_saved_learner_goes_on_as_if_nothing_had_happened(learner, tmp_path):
    X, y = lessons(learner, 2400 if isinstance(learner, DeepPropreClassifier) else 900)
    original = clone(learner).fit(X[:-300], y[:-300])
    answers(original, X)
    original.save(tmp_path / "model")
    twins = [type(learner).load(tmp_path / "model"), pickle.loads(pickle.dumps(original))]
    expected = answers(original.partial_fit(X[-300:], y[-300:]), X)
    for twin in twins:
        assert twin.get_params() == original.get_params()
        assert answers(twin.partial_fit(X[-300:], y[-300:]), X) == pytest.approx(expected, abs=1e-6)


@every_learner
def test_bad_input_is_named_and_changes_nothing(learner):
    X, y = lessons(learner, 300)
    taught = clone(learner).fit(X, y)
    before = answers(taught, X)
    poisoned = X.copy()
    poisoned[-1] = np.nan
    for bad, labels, message in [
        (poisoned, y, "NaN"),
        (X * 1e30, y, "beyond"),
        (X[:0], y[:0], "0 sample"),
        (X[..., :-1], y, "features|images"),
    ]:
        with pytest.raises(ValueError, match=message):
            taught.partial_fit(bad, labels)
    with pytest.raises(ValueError, match="NaN"):
        taught.fit(poisoned, y)
    assert np.array_equal(answers(taught, X), before)
    untaught = clone(learner).set_params(shape=(0, 3))
    with pytest.raises(TectumError, match="shape"):
        untaught.fit(X, y)
    assert not hasattr(untaught, "n_features_in_")


def test_a_foreign_file_is_refused(tmp_path):
    learn.SOM().save(tmp_path / "som")
    (tmp_path / "pickle").write_bytes(pickle.dumps([]))
    for name in ("som", "pickle"):
        with pytest.raises(TectumError, match="no saved PropreClassifier"):
            PropreClassifier.load(tmp_path / name)
