"""Hand postures and gestures. The real postures are all of one person."""

from functools import cache
from itertools import chain

import numpy as np

import tectum
from common import DATA, fresh_pipeline, report, scratch, seconds
from tectum.io.paths import read_paths
from tectum.records import UNKNOWN
from tectum.simulate.hand import POSTURES, HandSimulation
from tectum.simulate.scenes import Simulation
from tectum.vision.hands.gestures import Gestures, Spotter
from tectum.vision.hands.postures import Postures, verdict
from tectum.vision.hands.signs import PATCH, parts


@cache
def letters():
    """Each letter's reliefs, in the order of time."""
    teacher = tectum.HandTeacher(scratch())
    return {
        folder.name: [parts(teacher.read(x)[0], PATCH) for x in sorted(folder.glob("*.png"))]
        for folder in sorted((DATA / "indoor/hands").glob("*/"))
    }


def answers(taught, shown, learner="propre", fusion="late", frames=(1,)):
    """For each number of fused frames, the true label and the answer of every frame shown."""
    postures = Postures(learner, fusion)
    postures.learn([(label, x) for label, depth_patches in taught.items() for x in depth_patches])
    # One stream, so that fusion pays for each change of posture.
    truth = np.array([label for label, depth_patches in shown.items() for _ in depth_patches])
    looks = [postures.identify(x) for depth_patches in shown.values() for x in depth_patches]
    fused = (
        [[*chain(*looks[max(n + 1 - k, 0) : n + 1])] for n in range(len(looks))] for k in frames
    )
    return truth, [np.array([verdict(x, reject=False)[0] for x in stream]) for stream in fused]


def halves():
    return [
        {k: np.array_split(x, 2)[half].tolist() for k, x in letters().items()} for half in (0, 1)
    ]


def postures():
    """From the first half of each recording to the second."""
    first, second = halves()
    for learner in ("propre", "mlp", "svm", "stacked", "temporal"):
        truth, (single, fused) = answers(first, second, learner, frames=(1, 3))
        within = np.roll(truth, 2) == truth
        report(
            learner,
            f"{np.mean(single == truth):.1%}; over three frames {np.mean(fused == truth):.1%}, "
            f"{np.mean((fused == truth)[within]):.1%} away from a change of letter",
        )
    few = {k: x[:: len(x) // 10][:10] for k, x in first.items()}
    truth, (found,) = answers(few, second)
    report("Ten frames a letter", f"{np.mean(found == truth):.1%}")


def rejection():
    """Three letters untaught in turn, single frames."""
    first, second = halves()
    rows = []
    for start in range(4):
        untaught, postures = list(first)[start::4], Postures("propre", "late")
        postures.learn([(k, x) for k in first if k not in untaught for x in first[k]])
        for letter, looks in ((k, postures.identify(x)) for k in second for x in second[k]):
            guess, unknown = verdict(looks, reject=False)[0], verdict(looks)[0] == UNKNOWN
            rows.append((letter in untaught, guess == letter, unknown, looks[0][guess][1]))
    strange, right, refused, strangeness = map(np.array, zip(*rows, strict=True))
    at_90 = strangeness > np.quantile(np.where(right, strangeness, 99)[~strange], 0.9)
    for name, no in (("Default threshold", refused), ("That at which 90% are right", at_90)):
        report(
            name, f"{no[strange].mean():.1%} refused, {(right & ~no)[~strange].mean():.1%} right"
        )


def stream_of(paths, random):
    """The paths joined by idle wandering of one to three seconds, and the frames of each."""
    pieces, spans, here = [], [], np.zeros(6)
    for path in paths:
        count = random.integers(30, 90)
        turns = np.outer(np.arange(count) / 30, random.uniform(1, 4, 6)) + random.uniform(0, 7, 6)
        wander = 0.15 * np.sin(turns) * np.sin(np.linspace(0, np.pi, count))[:, None]
        pieces += [
            np.linspace(here, path[0, 1:], count) + wander + random.normal(0, 0.003, (count, 6)),
            path[:, 1:],
        ]
        end, here = sum(map(len, pieces)), path[-1, 1:]
        spans.append((end - len(path), end))
    return np.vstack([*pieces, np.tile(here, (30, 1))]), spans


def gestures(share=slice(None), draws=5):
    """Five random examples of each of the seven gestures, five times."""
    files = sorted((DATA / "indoor/hand_paths").glob("g*.txt"))
    groups, figures = [[(x.stem, path) for path in read_paths(x)[share]] for x in files], []
    for random in map(np.random.default_rng, range(draws)):
        shuffled = [[group[n] for n in random.permutation(len(group))] for group in groups]
        known = Gestures([x for g in shuffled for x in g[:5]])
        rest = [x for g in shuffled for x in g[5:]]
        right = np.mean([known.recognize(path, reject=False)[0] == label for label, path in rest])
        rest = [rest[n] for n in random.permutation(len(rest))[:100]]
        stream, spans = stream_of([path for _, path in rest], random)
        spotter = Spotter(known)
        events = [(n, x[0]) for n, place in enumerate(stream) if (x := spotter.add(n / 30, place))]
        hits = sum(
            any(label == said and start < frame < end + 30 for frame, said in events)
            for (label, _), (start, end) in zip(rest, spans, strict=True)
        )
        figures.append((right, 2 * hits / (len(events) + len(rest))))
    right, f1 = np.mean(figures, axis=0)
    report("Gestures", f"{right:.1%} right; in a stream, event F1 {f1:.3f}")


def simulated():
    """Eight simulated people with ten postures, each left out in turn."""
    teacher = tectum.HandTeacher(scratch())
    people = [
        {
            x: [parts(y, PATCH) for y in teacher.watch(HandSimulation((x,), n, k).captures())[::3]]
            for k, x in enumerate(POSTURES)
        }
        for n in range(8)
    ]
    for name, fusion, sensors in (
        ("One sensor", "late", {0}),
        ("The second alone", "late", {1}),
        ("Two, late", "late", {0, 1}),
        ("Two, early", "early", {0, 1}),
    ):
        right = []
        for person in people:
            taught = {
                x: [y for other in people if other is not person for y in other[x]]
                for x in POSTURES
            }
            shown = {
                k: [{n: y[n] for n in sensors & y.keys()} for y in x] for k, x in person.items()
            }
            truth, (found,) = answers(taught, shown, fusion=fusion)
            right.append(np.mean(found == truth))
        report(name, f"{np.mean(right):.1%}")


def speed():
    """Two simulated sensors and 14 signs, beside the indoor pipeline on a table at 640 x 480."""
    from tectum.cli.demo import teach_simulated_signs

    teach_simulated_signs(memory := scratch())
    hands, indoor = tectum.Pipeline("hands", memory), fresh_pipeline("indoor")
    shown = [x for x in HandSimulation(person=9).captures() if x.depth.min() < 1][::3]
    pairs = zip(shown, Simulation("table").captures(), strict=False)
    own, other = 1000 * np.mean(
        [(seconds(hands.process, x), seconds(indoor.process, y)) for x, y in pairs][3:], axis=0
    )
    report("A frame", f"{own:.1f} / {other:.1f} ms = {own / other:.2f}")


BENCHMARKS = [postures, rejection, gestures, simulated, speed]
