"""A head that learns in seconds and without PyTorch, from running sums and prototypes.

A linear map of the network's features proposes boxes. The features inside each box are projected
onto their main directions; from those one read-out corrects the box, and PROPRE judges it.
"""

import copy
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from tectum._util.progress import Progress
from tectum.geometry.boxes import iou
from tectum.learn.answers import Answers
from tectum.learn.propre import Design, Propre
from tectum.learn.ridge import Ridge
from tectum.learn.samples import Batch
from tectum.records import Array
from tectum.vision.detection.examples import Example, random_view
from tectum.vision.detection.features import CHANNELS, Backbone, FeatureMaps, cell_centres
from tectum.vision.detection.selection import Cells, select, strongest

STRIDE = 16
NEAR = sum(CHANNELS[1:4])
"""Channels that a cell also reads of its eight neighbours."""
CELL_FEATURES = 9 * NEAR + CHANNELS[4]
GRIDS, MARGIN = ((3, 3), (5, 5), (4, 4), (4, 4), (2, 2)), 0.2
DIRECTIONS, MAP_DIRECTIONS = 640, 96
PROPOSALS = 120
CHUNK = 80
"""Views whose features are held at once."""


class PropreHead:
    kind = "propre"
    nesting = 1.0
    SAVED = ("heat", "placing", "basis", "spreads", "fit", "correction", "map")

    def __init__(self) -> None:
        self.heat, self.placing = Ridge(CELL_FEATURES, 1, 1e-3), Ridge(CELL_FEATURES, 4, 1e-2)
        self.basis = self.spreads = np.empty(0, np.float32)
        """Fixed by the first training, so that the sums over them stay valid."""
        self.fit, self.correction = Ridge(DIRECTIONS + 2, 1, 3e-3), Ridge(DIRECTIONS + 2, 4, 1e-2)
        self.map = Propre(Design((16, 16)), MAP_DIRECTIONS + 5, 1)

    def scan(self, feature_maps: FeatureMaps) -> Cells:
        cells = self._propose(feature_maps)
        boxes = self._corrected(cells.boxes, self._project(feature_maps, cells.boxes))
        boxes = select(Cells(boxes, cells.logits), rivalry=0.75)[1]
        return Cells(boxes, self.judge(feature_maps, boxes) if len(boxes) else np.empty(0))

    def judge(self, feature_maps: FeatureMaps, boxes: Array) -> Array:
        """Rough log-odds, from how well each box is expected to fit an object."""
        fit = self._answers.outputs(self._for_map(self._project(feature_maps, boxes)))[:, 1]
        return 8 * (fit + self.map.centre[0]) - 4

    def after(
        self, examples: Sequence[Example], backbone: Backbone, views: int, progress: Progress
    ) -> "PropreHead":
        """A copy that has also learnt this many views of the examples."""
        head, random = copy.deepcopy(self), np.random.default_rng(0)
        head.__dict__.pop("_answers", None)
        order = np.resize(random.permutation(len(examples)), max(views, len(examples)))

        def look(number: int) -> tuple[Example, FeatureMaps]:
            example = examples[order[number]]
            if number >= len(examples):
                example = random_view(example, np.random.default_rng(number))
            return example, FeatureMaps(example.image, backbone).looked()

        chunks = np.array_split(np.arange(len(order)), -(-len(order) // CHUNK))
        with ThreadPoolExecutor(2) as pool:
            for chunk in progress(chunks, len(chunks), "Learning"):
                seen = list(pool.map(look, chunk))
                head._learn_cells(seen, random)
                head._learn_boxes(seen, random)
        return head

    @cached_property
    def _answers(self) -> Answers:
        return Answers(self.map)

    def _dense(self, feature_maps: FeatureMaps) -> Array:
        """Heat, offset and log size for every cell: its features times the weights, as a 3 x 3
        convolution."""
        near, far = _cell_maps(feature_maps)
        weights = np.hstack([self.heat.weights, self.placing.weights])
        kernels = weights[: 9 * NEAR].reshape(3, 3, NEAR, 5)
        out = far @ weights[9 * NEAR : -1] + weights[-1]
        rows, columns = out.shape[:2]
        spread = (near.reshape(-1, NEAR) @ kernels).reshape(3, 3, rows + 2, columns + 2, 5)
        for y, x in np.ndindex(3, 3):
            out += spread[y, x, y : y + rows, x : x + columns]
        return out

    def _propose(self, feature_maps: FeatureMaps) -> Cells:
        out = self._dense(feature_maps)
        chosen = strongest(out[..., 0].ravel(), 0.03, PROPOSALS)
        heat, offset, size = np.split(out.reshape(-1, 5)[chosen].astype(float), (1, 3), axis=1)
        size = np.exp(size.clip(1.5, 7))
        middle = cell_centres(*out.shape[:2], STRIDE)[chosen] + offset * size
        return Cells(_boxes(middle, size), heat[:, 0])

    def _project(self, feature_maps: FeatureMaps, boxes: Array) -> Array:
        return self._projected(feature_maps.pooled(boxes, GRIDS, MARGIN), boxes)

    def _projected(self, pooled: Array, boxes: Array) -> Array:
        sizes = np.log(_middle_and_size(boxes)[1] / 64).astype(np.float32)
        return np.hstack([pooled @ self.basis[:-1] + self.basis[-1], sizes])

    def _corrected(self, boxes: Array, projected: Array) -> Array:
        change, (middle, size) = self.correction(projected).clip(-1, 1), _middle_and_size(boxes)
        return _boxes(middle + change[:, :2] * size, size * np.exp(change[:, 2:]))

    def _for_map(self, projected: Array) -> Array:
        main = projected[:, :MAP_DIRECTIONS] / self.spreads
        return np.hstack([main, self.fit(projected), 2 * self.correction(projected)])

    def _learn_cells(
        self, seen: list[tuple[Example, FeatureMaps]], random: np.random.Generator
    ) -> None:
        features, heats, placings = [], [], []
        for example, feature_maps in seen:
            near, far = _cell_maps(feature_maps)
            centres = cell_centres(*far.shape[:2], STRIDE)
            # A box far away stands in where there is none.
            middle, size = _middle_and_size(np.vstack([example.boxes, [-99, -99, -98, -98]]))
            gaps = (((centres[:, None] - middle) / np.maximum(size / 4, STRIDE / 2)) ** 2).sum(2)
            heat, ignored = np.exp(-gaps.min(axis=1) / 2), example.ignored
            inside = (centres[:, None] > ignored[:, :2]) & (centres[:, None] < ignored[:, 2:])
            # Background is drawn mostly where it has been taken for an object.
            chance = 0.03 + 0.7 * self._dense(feature_maps)[..., 0].ravel().clip(0)
            drawn = (random.random(len(heat)) < chance) & ~np.any(inside.all(axis=2), axis=1)
            cells = np.flatnonzero((heat > 0.1) | drawn)
            y, x = np.divmod(cells, far.shape[1])
            features.append(
                np.hstack([*(near[y + i, x + j] for i, j in np.ndindex(3, 3)), far[y, x]])
            )
            own = gaps[cells].argmin(axis=1)
            placings.append(
                np.hstack([(middle[own] - centres[cells]) / size[own], np.log(size[own])])
            )
            heats.append(heat[cells, None])
        inputs, heat, placing = map(np.vstack, (features, heats, placings))
        self.heat.learn(inputs, heat)
        self.placing.learn(inputs[heat[:, 0] > 0.3], placing[heat[:, 0] > 0.3])

    def _learn_boxes(
        self, seen: list[tuple[Example, FeatureMaps]], random: np.random.Generator
    ) -> None:
        parts = []
        for example, feature_maps in seen:
            proposed = self._propose(feature_maps).boxes
            jittered = np.repeat(example.boxes, 6, axis=0)
            sides = np.tile(_middle_and_size(jittered)[1], 2)
            jittered = jittered + random.normal(0, 0.11, jittered.shape) * sides
            boxes = np.vstack([proposed[random.random(len(proposed)) < 0.5], jittered])
            truth = np.vstack([example.boxes, [-99, -99, -98, -98]])
            overlap = iou(boxes, truth)
            fit = overlap.max(axis=1)
            clear = (fit > 0.4) | (iou(boxes, example.ignored).max(axis=1, initial=0) < 0.3)
            boxes, nearest = boxes[clear], truth[overlap.argmax(axis=1)[clear]]
            parts.append(
                (feature_maps.pooled(boxes, GRIDS, MARGIN), boxes, nearest, fit[clear, None])
            )
        pooled, boxes, nearest, fit = map(np.vstack, zip(*parts, strict=True))
        if not self.basis.size:
            self._choose_basis(pooled)
        projected = self._projected(pooled, boxes)
        (middle, size), (true_middle, true_size) = map(_middle_and_size, (boxes, nearest))
        change = np.hstack([(true_middle - middle) / size, np.log(true_size / size)])
        wanted, close = ((fit - 0.25) / 0.5).clip(0, 1), fit[:, 0] > 0.3
        self.fit.learn(projected, wanted)
        self.correction.learn(projected[close], change[close])
        order = random.permutation(len(wanted))
        self.map.learn(Batch(self._for_map(projected[order]), 0 * order, wanted[order]))

    def _choose_basis(self, pooled: Array) -> None:
        mean, deviation = pooled.mean(axis=0), pooled.std(axis=0) + 1e-3
        standard, count = (pooled - mean) / deviation, pooled.shape[1]
        last = (count - DIRECTIONS, count - 1)
        variances, directions = eigh(standard.T @ standard / len(pooled), subset_by_index=last)
        basis = directions[:, ::-1] / deviation[:, None]
        self.basis = np.vstack([basis, -mean @ basis])
        # Half whitened, and together as long as the read-outs that join them.
        roots = np.sqrt(variances[::-1][:MAP_DIRECTIONS].clip(1e-6))
        self.spreads = np.sqrt(roots * roots.sum())


def _cell_maps(feature_maps: FeatureMaps) -> tuple[Array, Array]:
    """As (rows, columns, channels): what neighbours share, with a border, and what they do not."""
    _, fine, middle, late, coarse = (maps[0] for maps in feature_maps.maps)
    near = np.pad(np.vstack([fine[:, ::2, ::2], middle, late]), ((0, 0), (1, 1), (1, 1)))
    return near.transpose(1, 2, 0).copy(), coarse.transpose(1, 2, 0).repeat(2, 0).repeat(2, 1)


def _middle_and_size(boxes: Array) -> tuple[Array, Array]:
    return (boxes[:, :2] + boxes[:, 2:]) / 2, np.maximum(boxes[:, 2:] - boxes[:, :2], 2)


def _boxes(middle: Array, size: Array) -> Array:
    return np.hstack([middle - size / 2, middle + size / 2])
