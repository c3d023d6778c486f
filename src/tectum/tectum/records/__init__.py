"""The frozen values that stages hand to each other.

Units are metres, radians and pixels, in the camera's optical frame unless a header names another.
An unmeasured value is None (NaN inside an array). The `tectum_msgs` definitions derive from these
classes, comments included: run `make generate` after changing one.
"""

from tectum.records.base import (
    FILLED,
    NANOSECONDS,
    SIDES,
    STILL_FRAME,
    UNKNOWN,
    Array,
    Box,
    Covariance,
    Header,
    Picture,
    Point,
    Quaternion,
    Tensor,
    Transform,
    Vector,
)
from tectum.records.camera import Calibration, Camera, Capture, Frame, Link, Ranging
from tectum.records.context import Confidence, Expectation, Forecast, Priors, StaticPrior
from tectum.records.hands import Hand, HandEvent, Hands, Zone
from tectum.records.maps import Axis, NeuralMap, Reading, Readings, Signal
from tectum.records.objects import Object, ObjectArray
from tectum.records.observations import (
    Box3D,
    Category,
    Detection,
    DetectionArray,
    Match,
    Region,
    RegionArray,
    Track,
    TrackArray,
)
from tectum.records.scene import Depth, Saliency, Support
from tectum.records.views import Snapshot, Stranger, StrangerArray, View

__all__ = [
    "FILLED",
    "NANOSECONDS",
    "SIDES",
    "STILL_FRAME",
    "UNKNOWN",
    "Array",
    "Axis",
    "Box",
    "Box3D",
    "Calibration",
    "Camera",
    "Capture",
    "Category",
    "Confidence",
    "Covariance",
    "Depth",
    "Detection",
    "DetectionArray",
    "Expectation",
    "Forecast",
    "Frame",
    "Hand",
    "HandEvent",
    "Hands",
    "Header",
    "Link",
    "Match",
    "NeuralMap",
    "Object",
    "ObjectArray",
    "Picture",
    "Point",
    "Priors",
    "Quaternion",
    "Ranging",
    "Reading",
    "Readings",
    "Region",
    "RegionArray",
    "Saliency",
    "Signal",
    "Snapshot",
    "StaticPrior",
    "Stranger",
    "StrangerArray",
    "Support",
    "Tensor",
    "Track",
    "TrackArray",
    "Transform",
    "Vector",
    "View",
    "Zone",
]
