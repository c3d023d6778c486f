"""The learners on a GPU, beside the same machine's CPU."""

import torch

from common import digits, report, seconds
from tectum.learn import DeepPropreClassifier, PropreClassifier


def cuda() -> None:
    """Seconds to learn 54,000 digits (9,000 six times over) and to predict 1,000 others."""
    if not torch.cuda.is_available():
        report("not measured", "PyTorch finds no GPU")
        return
    X, y = digits("t10k")
    for kind, shape, size in (
        (PropreClassifier, (30, 30), (784,)),
        (PropreClassifier, (50, 50), (784,)),
        (DeepPropreClassifier, (12, 12), (28, 28)),
    ):
        images, order = X.reshape(-1, *size), list(range(9000)) * 6
        for device in ("cpu", "cuda"):
            learner = kind(shape, device=device)
            learner.fit(images[:600], y[:600]).predict(images[:9])  # loads the libraries
            learning = seconds(learner.fit, images[order], y[order]) + seconds(
                learner.predict, images[:1]
            )
            answering = seconds(learner.predict, images[9000:])
            accuracy = learner.score(images[9000:], y[9000:])
            report(
                f"{kind.__name__} {shape}, {device}",
                f"{learning:.2f} s, {answering:.4f} s, {accuracy:.1%}",
            )


BENCHMARKS = (cuda,)
