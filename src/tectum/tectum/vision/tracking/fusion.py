"""Joining one frame's observations into one sighting for each thing."""

from collections.abc import Sequence

import numpy as np

from tectum.geometry.boxes import areas, as_array, best_pairs, intersections, iou, widened
from tectum.records import Array, Detection, Region, Track
from tectum.vision.detection.categories import HOLDERS

SAME, PIECE = 0.5, 0.3
"""Overlaps from which two boxes show one thing, and from which a region is a piece of a box."""
INSIDE = 0.6
"""Of a region's box."""
BESIDE, SAME_SIZE = 0.25, 3.0
"""Where depth is out of register with colour: the overlap of widened boxes from which they still
show one thing, and the greatest ratio of their areas."""


def fuse(
    regions: Sequence[Region], detections: Sequence[Detection], categorized: Sequence[Detection]
) -> list[Track]:
    """Sightings, not yet tracked. A detection takes the 3D of the region that it agrees with, and
    absorbs the regions that are pieces of it. `categorized` are carried from an earlier frame, so
    they yield to a detection, and take the box of their region."""
    reported = [x for x in detections if x.category.is_reported]
    rivals = iou(_boxes(categorized), _boxes(reported)).max(axis=1, initial=0) > SAME
    categorized = [x for x, yields in zip(categorized, rivals, strict=True) if not yields]
    reported += categorized
    sightings, absorbed = list(map(of_detection, reported)), np.zeros(len(regions), bool)
    if reported and regions:
        overlap = iou(_boxes(reported), _boxes(regions))
        pieces = _pieces(reported, regions, overlap)
        pairs = best_pairs(_agreement(reported, regions, overlap), BESIDE)
        for found, region in pairs:
            agrees = overlap[found, region] >= SAME
            sightings[found] = _joined(reported[found], regions[region], agrees)
            absorbed[region] = True
        absorbed |= pieces.any(axis=0)
    doubtful = (x for x in detections if not x.category.is_reported)
    apart = (region for region, gone in zip(regions, absorbed, strict=True) if not gone)
    return [*sightings, *map(of_detection, doubtful), *map(_of_region, apart)]


def on_regions(detections: Sequence[Detection], regions: Sequence[Region]) -> list[Detection]:
    """Those that show the same thing as a region."""
    if not (detections and regions):
        return []
    agreement = _agreement(detections, regions, iou(_boxes(detections), _boxes(regions)))
    return [detections[number] for number, _ in best_pairs(agreement, BESIDE)]


def _agreement(detections: Sequence[Detection], regions: Sequence[Region], overlap: Array) -> Array:
    """Over 1 where their boxes agree. Under it, for a carried box and a region of about its size
    just beside it."""
    boxes, region_boxes = _boxes(detections), _boxes(regions)
    ratio = areas(boxes)[:, None] / areas(region_boxes).clip(1e-9)
    beside = iou(widened(boxes, 0.5), widened(region_boxes, 0.5))
    beside *= (ratio < SAME_SIZE) & (ratio > 1 / SAME_SIZE)
    beside *= np.array([_is_carried(x) and x.category.label not in HOLDERS for x in detections])[
        :, None
    ]
    return np.where(overlap >= SAME, 1 + overlap, beside)


def _pieces(detections: Sequence[Detection], regions: Sequence[Region], overlap: Array) -> Array:
    """Whether each region is part of each detection, as a backrest is of a chair."""
    region_boxes = _boxes(regions)
    inside = intersections(_boxes(detections), region_boxes) > INSIDE * areas(region_boxes)
    pieces = inside | (overlap > PIECE)
    for found, region in zip(*np.nonzero(pieces), strict=True):
        if _is_carried(detections[found]):
            pieces[found, region] = not _stands_apart(regions[region], detections[found])
    return pieces


def _stands_apart(region: Region, found: Detection) -> bool:
    """A general model finds furniture too, in whose box other things stand."""
    if found.category.label in HOLDERS:
        return region.support >= 0 or region.box3d is None
    if region.box3d is None or found.box3d is None:
        return False
    reach = (max(found.box3d.size) + max(region.box3d.size)) / 2
    if abs(region.box3d.distance - found.box3d.distance) > reach:
        return True
    # It stands on a table or a seat that the detection reaches well below.
    return region.support > 0 and found.box[3] - region.box[3] > region.box[3] - region.box[1]


def _joined(found: Detection, region: Region, agrees: bool) -> Track:
    box = region.box if agrees and _is_carried(found) else found.box
    if region.box3d is None and found.mask is not None:
        return of_detection(found)
    box3d = region.box3d or found.box3d
    return Track(-1, box, region.mask, box3d, region.saliency, found.category)


def _is_carried(found: Detection) -> bool:
    return found.category.raw_score is None


def of_detection(found: Detection) -> Track:
    return Track(-1, found.box, found.mask, found.box3d, category=found.category)


def _of_region(region: Region) -> Track:
    return Track(-1, region.box, region.mask, region.box3d, region.saliency)


def _boxes(observations: Sequence[Region] | Sequence[Detection]) -> Array:
    return as_array([x.box for x in observations])
