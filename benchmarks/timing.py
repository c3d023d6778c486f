"""Timing the command and the nodes from outside."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from common import ROOT, scratch
from tectum.io.ros.sensors import stamp_of

sys.path.append(str(ROOT / "tests"))  # for its graph of real nodes, and its drivers

# A child's peak memory starts at its parent's, so a small process stands between.
STARTER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def command(*arguments, cores=None):
    pinned = ["taskset", "-c", cores] if cores else []
    program = [*pinned, sys.executable, "-m", "tectum", *map(str, arguments)]
    output = subprocess.check_output([sys.executable, "-Sc", STARTER, *program])
    return Cost(*map(float, output.split()))


def run(source, *options, memory=None, cores=None):
    """Of `tectum run`: its summary, and its cost."""
    out = scratch()
    cost = command("run", source, "--out", out, "--memory", memory or out, *options, cores=cores)
    return json.loads((out / "summary.json").read_text()), cost


def wait(graph, duration):
    end = time.monotonic() + duration
    graph.until(lambda: time.monotonic() > end, duration + 10)


def arrivals(graph, topic="/objects", kind="tectum_msgs/ObjectArray"):
    """When each message reaches the probe, by its stamp. It fills as the graph spins."""
    from tectum_ros.messages import message_class

    times = {}
    graph.probe.create_subscription(
        message_class(kind), topic, lambda x: times.update({stamp_of(x): time.monotonic()}), 200
    )
    return times


def delays(sent, came):
    """Milliseconds, for each stamp that came."""
    return [1000 * (came[stamp] - at) for stamp, at in sent.items() if stamp in came]


def replayed(graph, bag, topic, kind, rate=1):
    """Play a bag through, and give when each message of one topic was sent."""
    player = graph.play(bag, f"--rate={rate}")
    graph.until(lambda: graph.probe.count_subscribers(topic))  # or it would start for the probe
    sent = arrivals(graph, topic, kind)
    graph.until(lambda: player.ended, 600)
    return sent


def node_megabytes(node, field="VmHWM"):
    status = Path(f"/proc/{node.popen.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024
