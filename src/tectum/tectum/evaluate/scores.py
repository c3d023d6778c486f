"""Matching found objects to true ones, and the figures that follow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tectum.evaluate.ranking import LEAST_IOU
from tectum.geometry.boxes import areas, as_array, best_pairs, intersections, iou
from tectum.io.labels.boxes import Annotation
from tectum.records import Object


@dataclass
class Scores:
    """Add frames in order, then read `summary`. Boxes match whatever their labels."""

    frames: int = 0
    objects: int = 0
    true: int = 0
    false: int = 0
    id_switches: int = 0
    matches: list[tuple[Object, Object]] = field(default_factory=list)
    """Pairs of a true object and the one found for it."""
    _ids: dict[int, int] = field(default_factory=dict)

    def add(self, found: Sequence[Object], annotations: Sequence[Annotation]) -> None:
        truth = [entry.object for entry in annotations if entry.scored]
        boxes = as_array([x.box for x in found])
        pairs = best_pairs(iou(as_array([x.box for x in truth]), boxes), LEAST_IOU)
        unscored = as_array([entry.object.box for entry in annotations if not entry.scored])
        explained = np.any(intersections(unscored, boxes) >= 0.5 * areas(boxes), axis=0)
        for true_index, index in pairs:
            true, match = truth[true_index], found[index]
            explained[index] = True
            self.matches.append((true, match))
            if true.id >= 0 and match.id >= 0:
                self.id_switches += self._ids.get(true.id, match.id) != match.id
                self._ids[true.id] = match.id
        self.frames += 1
        self.objects += len(found)
        self.true += len(truth)
        self.false += int(np.count_nonzero(~explained))

    def summary(self) -> dict[str, float | None]:
        """A figure without a basis is None."""
        found = len(self.matches)
        measured = [(t, x) for t, x in self.matches if x.distance_source not in (None, "learned")]
        return {
            "frames": self.frames,
            "true_boxes": self.true,
            "objects_per_frame": _share(self.objects, self.frames),
            "recall": _share(found, self.true),
            "precision": _share(found, found + self.false),
            "id_switches": self.id_switches,
            **_errors("distance", ((t.distance, x.distance) for t, x in measured)),
            **_errors("learned", ((t.distance, x.learned_distance) for t, x in self.matches)),
        }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _errors(
    name: str, distances: Iterable[tuple[float | None, float | None]]
) -> dict[str, float | None]:
    true, given = np.reshape([pair for pair in distances if None not in pair], (-1, 2)).T
    relative, some = np.abs(given / true - 1), len(true) > 0
    return {
        f"{name}_count": len(true),
        f"{name}_median_error": float(np.median(relative)) if some else None,
        f"{name}_mean_error": float(relative.mean()) if some else None,
        f"{name}_rmse": float(np.sqrt(np.mean((given - true) ** 2))) if some else None,
    }
