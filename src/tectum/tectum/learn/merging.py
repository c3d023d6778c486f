"""Making room on a full map, by merging the prototypes that are least missed."""

import numpy as np

from tectum._util.compiled import kernel
from tectum.learn.device import squared_distances
from tectum.records import Array


def merge_groups(points: Array, masses: Array, labels: Array, count: int) -> Array:
    """The group, from 0 to `count`, of each point under Ward's rule. Labels are never mixed."""
    if len(points) <= count:
        return np.arange(len(points))
    merges = []
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        distances = squared_distances(points[own], points[own]).astype(np.float32)
        pairs, costs = _ward(distances, masses[own].astype(float))
        merges.append((own[pairs], costs))
    pairs, costs = (np.concatenate(part) for part in zip(*merges, strict=True))
    leader = np.arange(len(points))
    for kept, gone in pairs[np.argsort(costs, kind="stable")[: len(points) - count]]:
        leader[gone] = kept
    while not np.array_equal(leader[leader], leader):
        leader = leader[leader]
    return np.unique(leader, return_inverse=True)[1]


@kernel("(f4[:, ::1], f8[::1])", checked=True)
def _ward(costs: Array, masses: Array) -> tuple[Array, Array]:
    """Every merge and its cost, along chains of nearest neighbours. SciPy's has no masses."""
    count = len(masses)
    for a in range(count):
        # Among twins the distances are all rounding. If lopsided, a chain would run in circles.
        for b in range(a):
            costs[a, b] = costs[b, a] = (
                costs[a, b] * masses[a] * masses[b] / (masses[a] + masses[b])
            )
        costs[a, a] = np.inf
    pairs, paid = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    chain, length, floor = np.zeros(count + 1, np.int64), 0, np.zeros(count)
    for merge in range(count - 1):
        length = max(length, 1)  # point 0 is never merged away, so a chain can start from it
        while True:
            a = chain[length - 1]
            b = int(np.argmin(costs[a]))
            if length > 1 and costs[a, chain[length - 2]] <= costs[a, b]:
                break
            chain[length] = b
            length += 1
        length -= 2
        a, b = min(a, chain[length]), max(a, chain[length])
        cost = costs[a, b]
        # Rounding must not let a merge come before those that it builds on.
        floor[a] = max(cost, floor[a], floor[b])
        pairs[merge, 0], pairs[merge, 1], paid[merge] = a, b, floor[a]
        for k in range(count):
            if costs[a, k] < np.inf:
                joint = (masses[a] + masses[k]) * costs[a, k] + (masses[b] + masses[k]) * costs[
                    b, k
                ]
                joint = (joint - masses[k] * cost) / (masses[a] + masses[b] + masses[k])
                costs[a, k] = costs[k, a] = max(joint, min(costs[a, k], costs[b, k]))
                costs[k, b] = np.inf
        costs[a, b] = np.inf
        masses[a] += masses[b]
    return pairs, paid
