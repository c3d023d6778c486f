"""Teaching under another name: how much of the same thing moves, and how much of a look-alike."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product

import cv2
import numpy as np

from bench_recognition import INDOOR, TIN
from common import report, scratch, seconds
from tectum import Config, Memory, Teacher, TectumError
from tectum.memory.teaching import plan_teaching
from tectum.records import View
from tectum.stages.recognizer import RecognizerSettings
from tectum.vision.recognition.corrections import Appearance, agreeing_keypoints
from tectum.vision.recognition.cues import gap
from tectum.vision.recognition.views import view_of_photo
from tectum.workflows.teach import Framing

CUES = {"default cues": RecognizerSettings().cues, "no network": ("colour", "sift", "size")}
Things = dict[str, list[View]]
"""Look-alikes of each other, with the views of each."""


@cache
def eth80(held_out: bool) -> list[Things]:
    """Of each category, the first three objects are for choosing and the other four for scoring."""
    groups = []
    for category in sorted((INDOOR / "eth80").iterdir()):
        folders = sorted(category.iterdir())
        groups.append({})
        for folder in folders[3:] if held_out else folders[:3]:
            masks = cv2.imread(str(INDOOR / f"eth80_masks/{category.name}/{folder.name}.png"), 0)
            photos = (cv2.imread(str(path)) for path in sorted(folder.iterdir()))
            groups[-1][folder.name] = list(map(view_of_photo, photos, np.split(masks, 41)))
    return groups


@cache
def household(held_out: bool) -> list[Things]:
    """The elevation of 30 degrees is for choosing. The two Pringles tubes are the look-alikes."""
    groups: dict[tuple[str, str], Things] = {}
    for elevation in ("e45", "e60") if held_out else ("e30",):
        paths = sorted((INDOOR / "household_clouds").rglob(f"{elevation}_*"))
        for path, views in Teacher(scratch()).read(paths):
            things = groups.setdefault((elevation, path.parent.name[:4]), {})
            things.setdefault(path.parent.name, []).extend(views)
    return list(groups.values())


def draws(
    groups: list[Things], count: int, repeats: int
) -> Iterator[tuple[str, list[View], Things]]:
    """A thing with its first teaching, and a second teaching of it and of each look-alike. The two
    teachings have no viewpoint in common."""
    random = np.random.default_rng(0)
    for things, _ in product(groups, range(repeats)):
        for name, views in things.items():
            order = random.permutation(min(map(len, things.values())))
            later = {x: [things[x][n] for n in order[count : 2 * count]] for x in things}
            yield name, [views[n] for n in order[:count]], later


def limits() -> None:
    """On the part for choosing, between teachings of five views of two look-alikes: the least gap
    and the most agreeing keypoints, as the extreme and the value that one pair in 100 passes."""
    for title, cues in CUES.items():
        describe = RecognizerSettings(cues=cues).recognizer().describe
        appearance = cache(lambda view, describe=describe: Appearance(view, describe))
        gaps, keypoints = [], []
        for name, first, later in draws(eth80(False) + household(False), 5, 12):
            for other in later.keys() - {name}:
                pairs = list(product(map(appearance, later[other]), map(appearance, first)))
                gaps.append(min(gap(a.description, b.description) for a, b in pairs))
                keypoints.append(max(agreeing_keypoints(*pair) for pair in pairs))
        report(
            f"{title}, {len(gaps)} pairs",
            f"gap {min(gaps):.3f}, {np.percentile(gaps, 1):.3f}; "
            f"keypoints {max(keypoints)}, {np.percentile(keypoints, 99):.0f}",
        )


def moved() -> None:
    """On the held-out part: the share of a teaching's views that move when the same thing is taught
    from other viewpoints under another name, and when a look-alike is."""
    cases = [
        ("5 views of one track", 5, "track", "default cues", None),
        ("5 single views", 5, "", "default cues", None),
        ("1 view", 1, "", "default cues", None),
        ("5 views of one track", 5, "track", "no network", None),
        ("5 single views, --correct", 5, "", "default cues", True),
    ]
    for data, (title, count, teaching, cues, correct) in product((eth80, household), cases):
        memory, recognizer = Memory(scratch()), RecognizerSettings(cues=CUES[cues]).recognizer()
        same, alike = [], []
        for name, first, later in draws(data(True), count, 3):
            memory.teach(replace(x, label="old", teaching=teaching, snapshot=None) for x in first)
            for other in [name] if correct else later:
                plan = plan_teaching(memory, recognizer, "new", later[other], correct)
                (same if other == name else alike).append(len(plan.moved) / count)
            memory.undo()
        figure = f"{np.mean(same):.0%} of {len(same)} teachings"
        figure += f" | {np.mean(alike):.1%} of {len(alike)}" if alike else " |"
        report(f"{data.__name__}, {title}, {cues}", figure)


def scenes() -> None:
    """One view, taught again under another name: the kitchen mug up to 2 s later as the camera
    moves, and mOSD's tin in other scenes. No limit was chosen on either."""
    teacher = Teacher(scratch(), Config.load(overrides={"camera.stills": True}))
    names = sorted(x.stem for x in (INDOOR / "mosd/color").iterdir())
    tins = []
    for name, pixel in TIN.items():
        frame = slice(names.index(name), names.index(name) + 1)
        try:
            tins += next(teacher.read([INDOOR / "mosd"], Framing(pixel, frame)))[1]
        except TectumError:
            report(name, "the tin is not found as an object")
    ((_, mugs),) = Teacher(scratch()).read([INDOOR / "kitchen_rgbd"], Framing((397, 180), views=10))
    cases = {
        "mug, on one track": mugs,
        "mug, in two runs": [replace(x, teaching="") for x in mugs],
        "tin": tins,
    }
    for title, views in cases.items():
        memory, recognizer = Memory(scratch()), RecognizerSettings().recognizer()
        rows = []
        for first in views:
            memory.teach([replace(first, label="old")])
            rows += [
                [
                    *(
                        bool(plan_teaching(memory, recognizer, "new", [x], c).moved)
                        for c in (None, True)
                    ),
                    recognizer.recognize(x)[0] == "old",
                ]
                for x in views
                if x is not first
            ]
            memory.undo()
        judged, told, named = np.mean(rows, axis=0)
        report(
            f"{title}, {len(rows)} pairs",
            f"{named:.0%} get the old name; {judged:.0%} moved; with --correct {told:.0%}",
        )


def cost() -> None:
    """A view of the kitchen mug on the disk, and teaching it to a memory of 500 other views."""
    ((_, views),) = Teacher(scratch()).read([INDOOR / "kitchen_rgbd"], Framing((397, 180)))
    for title, kept in (("with", views), ("without", [replace(x, snapshot=None) for x in views])):
        memory = Memory(scratch())
        memory.teach(replace(x, label="mug") for x in kept * 20)
        size = (memory.folder / "memory.sqlite").stat().st_size / len(memory.taught())
        report(f"a view {title} its snapshot", f"{size / 1000:.0f} kB")
    teacher = Teacher(scratch())
    photos = [(name, x[::2][:16]) for things in eth80(True) for name, x in things.items()]
    teacher.memory.teach([replace(x, label=name) for name, some in photos for x in some][:500])
    times = [seconds(teacher.teach, label, views) for label in ("mug", "cup")]
    report(f"teaching {len(views)} views; correcting them", f"{times[0]:.2f} s; {times[1]:.2f} s")


BENCHMARKS = (limits, moved, scenes, cost)
