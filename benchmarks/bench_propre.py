"""PROPRE on MNIST, beside other online learners on the same streams."""

import os
from pathlib import Path

import numpy as np
from minisom import MiniSom
from river import linear_model, multiclass, naive_bayes
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier

from common import digits, report, seconds
from tectum.learn import SOM, DeepPropreClassifier, GatedSOM, MutualSOM, PropreClassifier
from tectum.records import Array
from tectum.report import learners
from tectum.simulate import concepts

FASHION = Path(os.environ.get("TECTUM_FASHION", "/usr/share/datasets/fashion-mnist"))
X, Y = digits("train")
TEST, TRUTH = digits("t10k")
SHUFFLED, BY_CLASS = np.random.default_rng(0).permutation(len(Y)), np.argsort(Y, kind="stable")


class StreamingLda:
    """Class means under one shared, shrunk covariance, from running sums."""

    def __init__(self) -> None:
        self.counts = np.zeros(10)
        self.sums = np.zeros((10, 784))
        self.products = np.zeros((784, 784))

    def partial_fit(self, X: Array, y: Array, classes: Array) -> None:
        members = np.eye(10)[y]
        self.counts += members.sum(axis=0)
        self.sums += members.T @ X
        self.products += X.T @ X

    def score(self, X: Array, y: Array) -> float:
        means = self.sums / self.counts[:, None]
        scatter = (self.products - means.T @ self.sums) / self.counts.sum()
        weights = np.linalg.solve(scatter + 0.01 * np.eye(784), means.T)
        return np.mean((X @ weights - (means.T * weights).sum(axis=0) / 2).argmax(axis=1) == y)


class River:
    """Through river's mini-batch interface, its fastest."""

    def __init__(self, model: object) -> None:
        self.model = model

    def partial_fit(self, X: Array, y: Array, classes: Array) -> None:
        import pandas as pd

        self.model.learn_many(pd.DataFrame(X), pd.Series(y))

    def score(self, X: Array, y: Array) -> float:
        import pandas as pd

        return np.mean(self.model.predict_many(pd.DataFrame(X)).to_numpy(int) == y)


def stream(learner: object, order: Array) -> None:
    for part in np.array_split(order, len(order) // 200):
        learner.partial_fit(X[part], Y[part], classes=np.arange(10))


def one_pass() -> None:
    """Accuracy and seconds after one pass in batches of 200: shuffled, then digit by digit."""
    makers = {
        "Tectum, 900 prototypes": lambda: PropreClassifier((30, 30)),
        "The paper's rule and read-out": lambda: PropreClassifier(
            (30, 30), adaptation="kohonen", readout="logistic"
        ),
        "Streaming linear discriminant": StreamingLda,
        "scikit-learn SGDClassifier": lambda: SGDClassifier(random_state=0),
        "scikit-learn MLPClassifier": lambda: MLPClassifier((256,), random_state=0),
        "river logistic regression": lambda: River(
            multiclass.OneVsRestClassifier(linear_model.LogisticRegression())
        ),
        "river multinomial naive Bayes": lambda: River(naive_bayes.MultinomialNB()),
    }
    for name, make in makers.items():
        results = []
        for order in (SHUFFLED, BY_CLASS):
            taken = seconds(stream, learner := make(), order)
            results.append(f"{learner.score(TEST, TRUTH):.2%} in {taken:.1f} s")
        report(name, " | ".join(results))


def without(digit: int) -> PropreClassifier:
    rows = SHUFFLED[Y[SHUFFLED] != digit]
    return PropreClassifier((30, 30)).fit(X[rows], Y[rows])


def left_out() -> None:
    """Nine digits are learnt. The tenth is an outlier, and is then taught: Inc-0 to Inc-9."""
    rows = []
    for digit in range(10):
        learner, new, examples = without(digit), digit == TRUTH, X[digit == Y]
        prototypes = learner.weights_.reshape(-1, 784)
        nearest = ((prototypes**2).sum(axis=1) - 2 * TEST @ prototypes.T).min(axis=1) + (
            TEST**2
        ).sum(axis=1)
        aurocs = [roc_auc_score(new, x) for x in (learner.outlier_score(TEST), nearest)]
        logits = learner.predict_proba(TEST[~new])
        right, sure = learner.classes_[logits.argmax(axis=1)] == TRUTH[~new], logits.max(axis=1)
        calibration = np.abs(np.bincount((15 * sure).astype(int), right - sure)).sum() / len(sure)
        flagged = 0
        while not learner.drift_ and flagged < 50:
            learner.partial_fit(examples[flagged : flagged + 1], [digit])
            flagged += 1
        row = [*aurocs, calibration, flagged]
        for part in (examples[flagged:50], examples[50:]):
            learner.partial_fit(part, [digit] * len(part))
            row += [
                learner.score(TEST[new], TRUTH[new]),
                right.mean() - learner.score(TEST[~new], TRUTH[~new]),
            ]
        rows.append(row)
    names = ["AUROC", "AUROC, nearest prototype", "calibration error", "samples to flag drift"]
    names += [
        f"{what} after {when}"
        for when in ("50", "all")
        for what in ("new class", "old classes' loss")
    ]
    for name, column in zip(names, np.transpose(rows), strict=True):
        report(name, f"mean {column.mean():.3f}, from {column.min():.3f} to {column.max():.3f}")


def deep() -> None:
    """One pass, class after class. The time includes solving the read-out."""
    sets = {"MNIST": {}} | ({"Fashion-MNIST": {"folder": FASHION}} if FASHION.exists() else {})
    for name, where in sets.items():
        (images, labels), (test, truth) = digits("train", **where), digits("t10k", **where)
        order = np.argsort(labels, kind="stable")
        images = images[order].reshape(-1, 28, 28)
        labels = labels[order]
        test = test.reshape(-1, 28, 28)
        variants = {
            "default": {},
            "small": {"shape": (4, 4)},
            "local fields": {"shape": (4, 4), "shared": False, "patch": 7},
        }
        for variant, settings in variants.items() if name == "MNIST" else [("default", {})]:
            learner = DeepPropreClassifier(**settings)
            taken = seconds(learner.fit, images, labels) + seconds(learner.predict, test[:1])
            report(
                f"{name}, {variant}",
                f"{learner.score(test, truth):.2%} in {taken:.0f} s, "
                f"{learner.weight_count_:,} weights",
            )


def cascade() -> None:
    """Predicting the test digits from a 50 x 50 map."""
    learner = PropreClassifier((50, 50)).fit(X[SHUFFLED], Y[SHUFFLED])
    for search in ("full", "cascade"):
        accuracy = learner.set_params(search=search).score(TEST, TRUTH)
        times = [
            min(seconds(ask, TEST) for _ in range(5)) for ask in (learner.predict, learner.winners)
        ]
        report(
            search,
            f"{accuracy:.2%} in {1000 * times[0]:.0f} ms; winners alone {1000 * times[1]:.0f} ms",
        )


def gating() -> None:
    """The share of neurons that stand for the unpredictable class, over 10 seeds."""
    shares = []
    for seed in range(10):
        objects, outcomes = concepts.pushing(10_000, seed)
        seen, felt, correlated = concepts.two_senses(10_000, seed)
        tasks = [
            (kind, objects, outcomes, outcomes == concepts.TOO_LARGE) for kind in (SOM, GatedSOM)
        ]
        tasks += [(kind, seen, felt, ~correlated) for kind in (SOM, MutualSOM)]
        shares.append(
            [
                kind(random_state=seed).fit(x, y).selectivity(x, random).mean()
                for kind, x, y, random in tasks
            ]
        )
    for name, (plain, gated) in zip(
        ("pushing", "two senses"), np.transpose(shares).reshape(2, 2, -1), strict=True
    ):
        report(
            name, f"plain {plain.mean():.1%}, gated {gated.mean():.1%} (at most {gated.max():.0%})"
        )


def speed() -> None:
    """Microseconds a sample with the read-out, in one call and one sample at a time."""

    def singly(learner: PropreClassifier) -> None:
        for row in range(len(Y)):
            learner.partial_fit(X[row : row + 1], Y[row : row + 1])

    for side in (10, 20, 30, 50):
        peer = seconds(MiniSom(side, side, 784, random_seed=0).train, X[:1000], 1000) / 1000
        times = [
            seconds(PropreClassifier((side, side)).fit, X, Y),
            seconds(singly, PropreClassifier((side, side))),
        ]
        ours = [f"{1e6 * x / len(Y):.1f} = {peer * len(Y) / x:.0f} times" for x in times]
        report(f"{side} x {side}", f"MiniSom {1e6 * peer:.0f} | {' | '.join(ours)}")


def pictures() -> None:
    """Writes out/pictures."""
    folder, learner, scores = Path("out/pictures"), PropreClassifier((16, 16)), []
    folder.mkdir(parents=True, exist_ok=True)
    for part in np.split(BY_CLASS, 20):
        scores.append(learner.partial_fit(X[part], Y[part]).score(TEST, TRUTH))
    figures = {
        "prototypes": learners.prototypes(learner),
        "u_matrix": learners.u_matrix(learner),
        "selectivity": learners.selectivity(learner, TEST, TRUTH),
        "curve": learners.learning_curves(range(3000, 60_001, 3000), {"digit after digit": scores}),
    }
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png")


BENCHMARKS = (one_pass, left_out, deep, cascade, gating, speed, pictures)
