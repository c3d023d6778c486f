"""Which way the people of PETS09 face, from the camera's Tsai calibration."""

from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from common import DATA
from tectum import open_source

PETS = DATA / "road/mot/PETS09-S2L1"
RATE, REACH = 7, 3


def ground_points(pixels):
    """Where pixels (n, 2) lie on the ground, and where the camera stands, in metres."""
    parts = ElementTree.parse(PETS / "View_001.xml").getroot()
    tsai = {name: float(x) for part in parts for name, x in part.attrib.items()}
    sensor = (pixels - (tsai["cx"], tsai["cy"])) * (tsai["dpx"] / tsai["sx"], tsai["dpy"])
    sensor *= 1 + tsai["kappa1"] * (sensor**2).sum(axis=1, keepdims=True)
    rotation = Rotation.from_euler("xyz", [tsai[x] for x in ("rx", "ry", "rz")]).as_matrix()
    camera = -np.array([tsai[x] for x in ("tx", "ty", "tz")]) @ rotation / 1000
    rays = np.column_stack([sensor, np.full(len(sensor), tsai["focal"])]) @ rotation
    return camera[:2] - rays[:, :2] * camera[2] / rays[:, 2:], camera[:2]


def true_facings():
    """Frame, person, box and side (an index of SIDES) of all who walk clearly one way."""
    tracks = {}
    for frame, entries in sorted(open_source(PETS).annotations().items()):
        for entry in entries:
            tracks.setdefault(entry.object.id, []).append((frame, entry.object.box))
    for person, track in tracks.items():
        boxes = np.array([box for _, box in track])
        feet, camera = ground_points(np.column_stack([boxes[:, ::2].mean(axis=1), boxes[:, 3]]))
        for n in range(REACH, len(track) - REACH):
            seconds = (track[n + REACH][0] - track[n - REACH][0]) / RATE
            velocity = complex(*(feet[n + REACH] - feet[n - REACH])) / seconds
            # From the viewing ray, anticlockwise from above: back, left, front, right.
            quarters = np.angle(velocity / complex(*(feet[n] - camera))) / (np.pi / 2)
            if abs(velocity) > 0.5 and abs(quarters - round(quarters)) * 90 <= 35:
                yield track[n][0], person, boxes[n], round(quarters) % 4
