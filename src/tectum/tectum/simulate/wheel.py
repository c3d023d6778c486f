"""A driven wheel that slips twice, as the topics of a robot without a camera."""

from collections.abc import Iterator

import numpy as np

from tectum.io.ros import sensors
from tectum.io.ros.recording import Recorded
from tectum.io.ros.types import build
from tectum.records import NANOSECONDS, Header
from tectum.simulate.scenes import START_NS

RATE, RADIUS, LAG = 20, 0.1, 4
SAMPLES = 1200
SLIPS = (range(900, 920), range(1100, 1115))


def wheel_messages(samples: int = SAMPLES, noise: float = 1.0) -> Iterator[Recorded]:
    """The wheel follows the command 0.2 s late. Slopes slow it and raise the current."""
    random, seconds = np.random.default_rng(0), np.arange(-LAG, samples) / RATE
    command = 0.6 + 0.35 * np.sin(0.9 * seconds) + 0.15 * np.sin(2.3 * seconds)
    load = 0.5 + 0.5 * np.sin(0.53 * seconds + 1)
    for index in range(samples):
        speed = command[index] * (1 - 0.25 * load[index]) / RADIUS
        current = 1 + 4 * load[index] + 1.5 * command[index]
        if any(index in slip for slip in SLIPS):  # it spins up, and the load falls a little
            speed, current = 1.4 * speed + 1, 0.9 * current
        speed, current = (speed, current) + noise * random.normal(0, 0.04, 2)
        stamp = START_NS + index * NANOSECONDS // RATE
        ahead = sensors.encode_components("Vector3", (command[index + LAG], 0, 0), build)
        yield Recorded.of("/cmd_vel", Header(stamp, ""), build("geometry_msgs/Twist", linear=ahead))
        header = Header(stamp + NANOSECONDS // RATE // 2, "")
        joints = {"name": ["wheel"], "velocity": [speed], "effort": [current]}
        state = build(
            "sensor_msgs/JointState", header=sensors.encode_header(header, build), **joints
        )
        yield Recorded.of("/joint_states", header, state)
