"""All that is learnt for one class, and how it is saved."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.learn import state
from tectum.records import Array
from tectum.vision.context.static import StaticContext
from tectum.vision.detection.conv import ConvHead
from tectum.vision.detection.examples import Example
from tectum.vision.detection.facing import Facing
from tectum.vision.detection.features import Backbone, FeatureMaps
from tectum.vision.detection.hog import HogHead
from tectum.vision.detection.propre import PropreHead
from tectum.vision.detection.selection import Cells, strongest

Kind = Literal["conv", "propre", "hog"]
Head = ConvHead | PropreHead | HogHead


@dataclass
class Detector:
    label: str
    head: Head
    calibration: tuple[float, float] = (1.0, 0.0)
    """Slope and offset that make the head's scores log-odds."""
    threshold: float = 0.5
    validation: float = np.nan
    """AP on frames that it did not learn from."""
    facing: Facing | None = None
    context: StaticContext = field(default_factory=StaticContext)
    mounting: str = ""
    """The camera that the context holds for."""
    rehearsal: tuple[Example, ...] = ()
    """Some of its examples, so that later training does not forget them."""
    exam: tuple[Example, ...] = ()
    """Examples that it has never learnt from, and never will."""

    def scan(self, feature_maps: FeatureMaps) -> Cells:
        cells = self.head.scan(feature_maps)
        logits = self.calibration[0] * cells.logits + self.calibration[1]
        boxes = cells.boxes.clip(0, feature_maps.image.shape[1::-1] * 2)
        kept = strongest(np.where((boxes[:, 2:] - boxes[:, :2] > 2).all(axis=1), logits, -np.inf))
        return Cells(boxes[kept], logits[kept])

    def try_out(self, backbone: Backbone) -> None:
        """Open its networks and check its arrays, before a frame has to wait for that."""
        image = np.random.default_rng(0).integers(0, 256, (160, 160, 3), np.uint8)
        feature_maps, box = FeatureMaps(image, backbone), np.array([[20.0, 20, 80, 120]])
        try:
            self.scan(feature_maps)
            if isinstance(self.head, PropreHead):
                self.head.judge(feature_maps, box)
            if self.facing:
                self.facing.sides(feature_maps, box, 0)
        except TectumError:
            raise
        except Exception:  # NumPy, OpenCV and ONNX Runtime each have their own
            raise _damaged(self.label) from None

    def arrays(self) -> dict[str, Array]:
        plain = ("calibration", "threshold", "validation", "mounting")
        arrays = {name: np.array(getattr(self, name)) for name in plain}
        arrays |= {"kind": np.array(self.head.kind)} | state.flatten(self.context, "context.")
        if isinstance(self.head, ConvHead):
            arrays |= {f"head.{name}": x for name, x in self.head.weights.items()}
        else:
            arrays |= state.flatten(self.head, "head.")
        arrays |= state.flatten(self.facing, "facing.") if self.facing else {}
        for group, examples in (("rehearsal", self.rehearsal), ("exam", self.exam)):
            for number, x in enumerate(examples):
                sides = np.full(len(x.boxes), -1) if x.sides is None else x.sides
                parts = (cv2.imencode(".jpg", x.image)[1], x.boxes, x.ignored, sides)
                arrays |= {f"{group}.{number}.{k}": part for k, part in enumerate(parts)}
        return arrays

    @classmethod
    def restored(
        cls, label: str, arrays: Mapping[str, Array], *, examples: bool = False
    ) -> "Detector":
        """Running it needs no `examples`."""
        try:
            head = _head(arrays)
            facing = None
            if "facing.weights" in arrays:
                facing = Facing(head if isinstance(head, HogHead) else None)
                state.restore(facing, arrays, "facing.")
            slope, offset = arrays["calibration"].tolist()
            return cls(
                label,
                head,
                (slope, offset),
                float(arrays["threshold"]),
                float(arrays["validation"]),
                facing,
                StaticContext.restored(arrays, "context."),
                str(arrays["mounting"]),
                *(_examples(arrays, x) if examples else () for x in ("rehearsal", "exam")),
            )
        except (KeyError, ValueError, TypeError):
            raise _damaged(label) from None


def saved_context(label: str, arrays: Mapping[str, Array], camera: str) -> StaticContext | None:
    """That of a saved detector, if it holds for this camera."""
    try:
        own = str(arrays["mounting"]) == camera
        return StaticContext.restored(arrays, "context.") if own else None
    except (KeyError, ValueError, TypeError):
        raise _damaged(label) from None


def _damaged(label: str) -> TectumError:
    return TectumError(
        f"the detector of '{label}' is damaged; restore the earlier one, or forget it"
    )


def _head(arrays: Mapping[str, Array]) -> Head:
    if (kind := str(arrays["kind"])) == "conv":
        return ConvHead({k[5:]: x for k, x in arrays.items() if k.startswith("head.")})
    head: Head = PropreHead() if kind == "propre" else HogHead()
    state.restore(head, arrays, "head.")
    return head


def _examples(arrays: Mapping[str, Array], group: str) -> tuple[Example, ...]:
    count = sum(name.startswith(f"{group}.") for name in arrays) // 4
    parts = ([arrays[f"{group}.{number}.{k}"] for k in range(4)] for number in range(count))
    return tuple(Example(cv2.imdecode(file, cv2.IMREAD_COLOR), *rest) for file, *rest in parts)
