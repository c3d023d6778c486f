"""The thesis's detector: histograms of oriented gradients under a linear SVM, at many scales."""

from collections.abc import Sequence

import cv2
import numpy as np

from tectum._util.progress import Progress
from tectum.geometry.boxes import iou
from tectum.records import Array
from tectum.vision.detection.examples import GREY, Example, mirrored
from tectum.vision.detection.features import Backbone, FeatureMaps
from tectum.vision.detection.selection import Cells, strongest

CELL = 8
SCALE_STEP = 1.09
LEAST_MARGIN, SHARPNESS = -1.0, 3.0
MOST_ZOOM, MOST_NEGATIVES = 2.0, 20_000
MINING_FRAMES = 60


class HogHead:
    """A window holds the object's box, with a margin of background round it."""

    kind = "hog"
    nesting = 0.7
    SAVED = ("window", "inner", "zoom", "weights")

    def __init__(self) -> None:
        """With Dalal and Triggs's weights for people, which OpenCV brings along."""
        self.window, self.inner, self.zoom = np.array([64, 128]), np.array([35.0, 90.0]), 1.6
        self.weights = cv2.HOGDescriptor.getDefaultPeopleDetector().ravel()
        self.weights[-1] -= 0.3  # at the SVM's own border, most windows are wrong

    def scan(self, feature_maps: FeatureMaps) -> Cells:
        descriptor = self._descriptor()
        descriptor.setSVMDetector(self.weights)
        image = cv2.resize(feature_maps.image, None, fx=self.zoom, fy=self.zoom)
        if (np.array(image.shape[1::-1]) < self.window).any():
            return Cells(np.empty((0, 4)), np.empty(0))
        windows, margins = descriptor.detectMultiScale(
            image, LEAST_MARGIN, (CELL, CELL), (2 * CELL,) * 2, SCALE_STEP, groupThreshold=0
        )
        windows, margins = np.reshape(windows, (-1, 4)), np.ravel(margins)
        # OpenCV's threads give them in any order, and cut them off at the border.
        order = np.lexsort((*windows.T, margins))
        order = order[strongest(margins[order], LEAST_MARGIN)]
        corner, size = windows[order, :2], windows[order, 2:]
        whole = (size / self.window).max(axis=1, keepdims=True) * self.window
        middle = np.where(corner > 0, corner + whole / 2, size - whole / 2)
        half = whole * self.inner / self.window / 2
        return Cells(
            np.hstack([middle - half, middle + half]) / self.zoom, SHARPNESS * margins[order]
        )

    def describe(self, image: Array, boxes: Array) -> Array:
        """The histograms of the window round each box."""
        descriptor, rows = self._descriptor(), []
        for low, high in boxes.reshape(-1, 2, 2):
            scale = self.inner / np.maximum(high - low, 1)
            matrix = np.column_stack([np.diag(scale), (self.window - scale * (low + high)) / 2])
            crop = cv2.warpAffine(image, matrix, self.window.tolist(), borderValue=GREY)
            rows.append(descriptor.compute(crop))
        return np.reshape(rows, (len(boxes), descriptor.getDescriptorSize())).astype(np.float32)

    def _descriptor(self) -> cv2.HOGDescriptor:
        cell = (CELL, CELL)
        return cv2.HOGDescriptor(
            self.window.tolist(), (2 * CELL,) * 2, cell, cell, 9, _gammaCorrection=True
        )


def train_hog(examples: Sequence[Example], backbone: Backbone, progress: Progress) -> HogHead:
    """From the boxes, random background, and then twice the background that it got wrong."""
    from sklearn.svm import LinearSVC

    head, random = HogHead(), np.random.default_rng(0)
    sizes = np.vstack([x.boxes[:, 2:] - x.boxes[:, :2] for x in examples])
    aspect = np.median(sizes[:, 0] / sizes[:, 1]).clip(0.2, 5)
    head.inner = 44 * np.array([aspect**0.5, aspect**-0.5])
    head.window = CELL * np.rint(head.inner / CELL + 2).astype(int)
    head.zoom = float(min(head.inner[1] / np.quantile(sizes[:, 1], 0.1), MOST_ZOOM))

    def background(example: Example, boxes: Array) -> Array:
        taken = np.vstack([example.boxes, example.ignored])
        return head.describe(example.image, boxes[iou(boxes, taken).max(axis=1, initial=0) < 0.3])

    both = (x for example in examples for x in (example, mirrored(example)))
    positives, negatives = np.vstack([head.describe(x.image, x.boxes) for x in both]), []
    for example in examples:
        count = -(-MOST_NEGATIVES // 4 // len(examples))
        corners = random.random((count, 2)) * example.image.shape[1::-1]
        half = random.choice(sizes, count) / 2
        negatives.append(background(example, np.hstack([corners - half, corners + half])))
    for mining in progress((True, True, False), 3, "Training"):
        samples = np.vstack([positives, *negatives])
        svm = LinearSVC(C=0.02, dual=True, intercept_scaling=10, random_state=0, max_iter=5000)
        svm.fit(samples, np.arange(len(samples)) < len(positives))
        head.weights = np.append(svm.coef_, svm.intercept_).astype(np.float32)
        for number in random.permutation(len(examples))[: MINING_FRAMES * mining]:
            cells = head.scan(FeatureMaps(examples[number].image, backbone))
            hardest = strongest(cells.logits, most=MOST_NEGATIVES // MINING_FRAMES // 2)
            negatives.append(background(examples[number], cells.boxes[hardest]))
    return head
