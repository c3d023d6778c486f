"""What no camera can have measured. Each check gives the cause and its remedy, or None."""

import numpy as np

from tectum.records import Array, Calibration

OFF_CENTRE = (0.12, 0.2)
"""Of the width and height. A matrix for half the resolution is off by 0.25 in both."""
SHORTEST_FOCAL = 0.05
"""Of the width: a pinhole that sees 170 degrees."""
CLOSEST_SCENE = 0.05
"""Metres. No depth camera measures this near."""
FARTHEST_FOREGROUND = {0.001: 6.0, 1.0: 50.0}
"""Metres within which a camera sees something, by the unit that was assumed for its depth.
Millimetres come from depth cameras, and floats from stereo and simulators too."""
LEAST_READINGS = 16


def lens_fault(lens: Calibration) -> str | None:
    fx, _, cx, _, fy, cy = lens.intrinsics[:6] if lens.intrinsics else _without_shift(lens)
    if min(fx, fy) < SHORTEST_FOCAL * lens.width:
        return f"the focal length is {fx:g} for an image {lens.width} wide; give it in pixels"
    off = np.abs(np.divide((cx, cy), (lens.width, lens.height)) - 0.5)
    if not lens.cropped and (off > OFF_CENTRE).any():
        return (
            f"the calibration's centre ({cx:g}, {cy:g}) is far from that of the {lens.width} x "
            f"{lens.height} image; give the calibration of this resolution, or set camera.cropped"
        )
    return None


def cloud_fault(points: Array) -> str | None:
    ranges = np.linalg.norm(points[:: 1 + len(points) // 500], axis=1)
    ranges = ranges[ranges > 0]
    if ranges.size and (middle := np.median(ranges)) > 10 * FARTHEST_FOREGROUND[1.0]:
        return f"the cloud lies {middle:.0f} m away; publish it in metres"
    return None


class DepthCheck:
    """Of one stream. Once it has shown something near, a distant scene is believed."""

    def __init__(self) -> None:
        self._unit_confirmed = False

    def fault(self, metres: Array, assumed_unit: float | None) -> str | None:
        step = 1 + max(metres.shape) // 160
        sample = metres[::step, ::step]
        readings = np.sort(sample[(sample > 0) & (sample < np.inf)])
        if len(readings) < LEAST_READINGS:
            return (
                "the depth image has no readings; uncover the sensor, move it back, or check the "
                "depth's unit"
            )
        if assumed_unit is None:
            return None
        strays = len(readings) // 50
        nearest, farthest = readings[strays], readings[-1 - strays]
        limit = FARTHEST_FOREGROUND[1.0 if self._unit_confirmed else assumed_unit]
        if farthest > CLOSEST_SCENE and nearest < limit:
            self._unit_confirmed = True
            return None
        return (
            f"read as {'metres' if assumed_unit == 1 else 'millimetres'}, the depth spans "
            f"{nearest:.3g} to {farthest:.3g} m, so it has another unit; give the metres of one "
            "unit as --depth-scale, or as the parameter depth_scale"
        )


def _without_shift(lens: Calibration) -> tuple[float, ...]:
    return (*lens.projection[:3], *lens.projection[4:7])
