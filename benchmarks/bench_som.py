"""The SOM against its peers."""

import numpy as np
from minisom import MiniSom

from common import digits, report, seconds
from tectum.learn import SOM


def speed() -> None:
    """A 30 x 30 map on MNIST: time a sample, and quantisation error on the test digits."""
    train, test = digits("train")[0], digits("t10k")[0][:2000]
    som = SOM((30, 30)).fit(train[:100])
    ours = min(seconds(som.fit, train) for _ in range(3)) / len(train)
    report("Tectum, one pass", f"{1e6 * ours:.1f} us, error {som.quantization_error(test):.2f}")

    mini = MiniSom(30, 30, 784, sigma=7.5, learning_rate=0.5, random_seed=0)
    taken = seconds(mini.train, train[:3000], 3000) / 3000
    report("MiniSom, 3,000 samples", f"{1e6 * taken:.0f} us = {taken / ours:.0f} times")

    import torch
    import torchsom

    for batch in (5, 64, 1024):
        peer = torchsom.SOM(30, 30, 784, epochs=1, batch_size=batch, sigma=2.0, device="cpu")
        taken = seconds(peer.fit, torch.from_numpy(train)) / len(train)
        error = peer.quantization_error(torch.from_numpy(test))
        report(
            f"torchsom, batches of {batch}",
            f"{1e6 * taken:.0f} us = {taken / ours:.1f} times, error {error:.2f}",
        )


def exactness() -> None:
    """Against the plain sequential rule in float64, over 2,000 digits."""
    samples = digits("train")[0][:2001].astype(float)
    sheet = SOM((30, 30)).fit(samples[:1]).core_
    weights, grid = sheet.weights.copy(), np.indices((30, 30)).reshape(2, -1).T
    for step, sample in enumerate(samples[1:], start=1):
        winner = ((weights - sample) ** 2).sum(axis=1).argmin()
        nearness = np.exp(
            -((grid - grid[winner]) ** 2).sum(axis=1) / (2 * sheet.radius.at(step) ** 2)
        )
        weights += sheet.rate.at(step) * nearness[:, None] * (sample - weights)
    sheet.learn(samples[1:])
    report("largest difference of a weight", f"{np.abs(sheet.weights - weights).max():.0e}")


BENCHMARKS = (speed, exactness)
