"""Stages on two machines: two network namespaces of this test's own, joined by a virtual cable."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

from graph import PROGRAMS, as_records
from tectum import Config, Pipeline, open_source
from tectum_ros.middleware import PROFILE_VARIABLES

pytestmark = pytest.mark.ros
ISOLATED = ["unshare", "--map-root-user", "--net"]
INSIDE = "TECTUM_OWN_NETWORK" in os.environ


def run(command):
    subprocess.run(command, shell=True, check=True)


def test_split_stages_give_the_same_objects_and_recover(request, root, table_bag, tmp_path):
    if INSIDE:
        # Fast DDS uses only the links that are up when it starts.
        there = request.getfixturevalue("there")
        split_cut_and_kill(request.getfixturevalue("graph"), there, table_bag)
        return
    if subprocess.call([*ISOLATED, "ip", "link", "add", "type", "veth"]):
        pytest.skip("this needs 'ip' and leave to make network namespaces")
    # Without shared memory, which would bypass the cable.
    profile = (root / "config/fastdds.xml").read_text()
    (tmp_path / "udp.xml").write_text(re.sub(r"(<userTransports>\s*).*", r"\1", profile))
    environment = os.environ | {
        "TECTUM_OWN_NETWORK": "1",
        **dict.fromkeys(PROFILE_VARIABLES, str(tmp_path / "udp.xml")),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
    }
    environment.pop("ROS_LOCALHOST_ONLY", None)
    cable = (
        "ip link set lo up && ip link add name near type veth peer name far && "
        'ip address add 10.9.9.1/24 dev near && ip link set near up && exec "$@"'
    )
    again = [sys.executable, "-m", "pytest", "-q", f"{__file__}::{request.node.name}"]
    assert subprocess.call([*ISOLATED, "sh", "-c", cable, "-", *again], env=environment) == 0


@pytest.fixture
def there():
    """The words that run a command on the far machine."""
    command = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as machine:
        machine.stdout.readline()
        there = f"nsenter --net --target {machine.pid}"
        run(f"ip link set far netns {machine.pid} && {there} ip link set lo up")
        run(f"{there} ip address add 10.9.9.2/24 dev far && {there} ip link set far up")
        run("timeout 5 sh -c 'until ip link show near | grep -q state.UP; do sleep 0.1; done'")
        yield there


def split_cut_and_kill(graph, there, bag):
    rest = [name for name in Config.load().stages if name != "camera"]
    parameters = ["-r", "__node:=far", "-p", f"stages:=[{','.join(rest)}]", "-p", "read_only:=true"]
    far_command = [*there.split(), PROGRAMS / "perception", "--ros-args", *parameters]
    graph.node(stages="[camera]", frame_timeout=3)
    far, heard = graph.start(*far_command), graph.listen("/objects")
    graph.await_nodes(2)
    graph.play(bag, "--loop", "--rate=0.3")
    graph.until(lambda: len(heard) >= 10)
    captures, pipeline = {x.header: x for x in open_source(bag).captures()}, Pipeline()
    # Whether frames are dropped depends on the kernel's socket buffers.
    for live in as_records(heard):
        result = pipeline.process(captures[live.header])
        assert [(x.id, x.box, x.distance) for x in live.objects] == [
            (x.id, x.box, x.distance) for x in result.objects
        ]

    def silence_then_objects(mend):
        for seconds in (1, 2):
            heard.clear()
            end = time.monotonic() + seconds
            graph.until(lambda end=end: time.monotonic() > end)
        assert not heard
        mend()
        graph.until(lambda: len(heard) > 5 and heard[-1].objects, 60)

    run(f"{there} ip link set far down")
    silence_then_objects(lambda: run(f"{there} ip link set far up"))
    far.stop(signal.SIGKILL)
    silence_then_objects(lambda: graph.start(*far_command))


SNIFFER = """
import socket, subprocess, sys
wire = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(0x0800))
wire.bind(("far", 0x0800))
subprocess.run(sys.argv[1:], check=True)
wire.setblocking(False)
try:
    while b"RTPS" not in wire.recv(65536):
        pass
except BlockingIOError:
    print("silent")
else:
    print("heard")
"""


@pytest.mark.parametrize(("localhost_only", "cable"), [("1", "silent"), ("0", "heard")])
def test_localhost_only_holds_with_the_shipped_profile(root, table_bag, localhost_only, cable):
    if subprocess.call([*ISOLATED, "ip", "link", "add", "type", "veth"]):
        pytest.skip("this needs 'ip' and leave to make network namespaces")
    environment = os.environ | {
        **dict.fromkeys(PROFILE_VARIABLES, str(root / "config/fastdds.xml")),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
        "ROS_LOCALHOST_ONLY": localhost_only,
    }
    network = (
        "ip link set lo up && ip link add name near type veth peer name far && "
        "ip address add 10.9.9.1/24 dev near && ip link set near up && ip link set far up && "
        "timeout 5 sh -c 'until ip link show near | grep -q state.UP; do sleep 0.1; done' && "
        'exec "$@"'
    )
    player = [PROGRAMS / "play", table_bag, "--wait=0", "--rate=100"]
    command = [*ISOLATED, "sh", "-c", network, "-", sys.executable, "-c", SNIFFER, *player]
    assert subprocess.check_output(command, env=environment, text=True).split()[-1] == cable
