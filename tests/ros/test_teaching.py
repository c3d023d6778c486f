import os
import re
import select
import shutil
import signal
import socket
import sqlite3
import time
import urllib.error
import urllib.request
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from drivers import Driver, Stream
from graph import PROGRAMS
from tectum import Memory
from tectum.records import View
from tectum.simulate.hand import HandSimulation
from tectum_ros.messages import build, message_class

pytestmark = pytest.mark.ros
DEPTH = "/tof/depth/image_raw"
TEACH, FIND = "tectum_msgs/action/Teach", "tectum_msgs/action/Find"
BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def names(message):
    return sorted(x.label for x in message.objects)


def test_teach_find_and_forget_with_two_cameras_on_one_memory(graph, table_bag):
    for namespace in ("/front", "/rear"):
        graph.node(namespace=namespace, recording=table_bag, target_frame="odom")
    front, rear = graph.listen("/front/objects"), graph.listen("/rear/objects")
    clicks = graph.probe.create_publisher(
        type(build("geometry_msgs/PointStamped")), "/clicked_point", 1
    )
    assert "no frame has come" in graph.act("/front/teach", TEACH, label="cup", seconds=0.2).message
    graph.play(table_bag, "--loop", "--rate=0.5")
    graph.until(lambda: front and rear)

    on_carton = build("geometry_msgs/Point", x=0.18, y=0.08, z=0.9)
    clicks.publish(build("geometry_msgs/PointStamped", header=front[0].header, point=on_carton))
    can = max(front[-1].objects, key=lambda x: x.position.y)
    feedback = []
    assert graph.act(
        "/front/teach", TEACH, feedback, label="boîte/1", target=1, id=can.id, seconds=0.6
    ).success
    assert feedback[-1].views >= 1
    assert graph.act("/front/teach", TEACH, label="carton", target=2, seconds=0.6).success
    graph.until(lambda: names(rear[-1]) == ["boîte/1", "carton", "unknown", "unknown"])

    asked_after = rear[-1].header.stamp
    answer = graph.act("/rear/find", FIND, label="carton", timeout=20.0)
    (carton,) = answer.found.objects
    assert (carton.position.x, carton.position.y, carton.position.z) == pytest.approx(
        (0.2, 0.08, 0.82), abs=0.02
    )
    assert answer.frames == [f"rear/carton_{carton.id}"]
    assert answer.found.header.stamp != asked_after
    assert carton.mask.height > 0 < len(carton.points[0].data)
    assert "was not seen" in graph.act("/rear/find", FIND, label="cat", timeout=0.3).message

    for fields, message in [
        ({"label": "unknown"}, "reserved"),
        ({"label": "x", "id": 9999, "seconds": 0.5}, "no object with the id"),
        ({"label": "x", "seconds": 60.0, "views": 100, "cancel": True}, "cancelled"),
    ]:
        result = graph.act("/front/teach", TEACH, **fields)
        assert (result.success, message in result.message) == (False, True)
    assert graph.call(
        "/rear/objects/rename", "tectum_msgs/srv/Rename", label="boîte/1", new_label="can"
    ).success
    assert graph.call("/rear/objects/forget", "tectum_msgs/srv/Forget", label="carton").success
    assert not graph.call("/rear/objects/forget", "tectum_msgs/srv/Forget", label="carton").success
    assert graph.call("/front/objects/list", "tectum_msgs/srv/ListObjects").labels == ["can"]
    graph.until(lambda: names(front[-1]) == ["can", *["unknown"] * 3])


def service(graph, name, kind, **fields):
    return graph.call(name, f"tectum_msgs/srv/{kind}", **fields)


def test_a_correction_is_looked_at_changed_and_undone_by_service(graph, table_bag):
    graph.node(recording=table_bag)
    heard = graph.listen("/objects")
    graph.play(table_bag, "--loop")
    graph.until(lambda: heard)
    looking = {"seconds": 10.0, "views": 1}
    assert graph.act("/teach", TEACH, label="mug", **looking).success
    assert "no correction 7" in graph.act("/teach", TEACH, label="x", correction=7).message
    assert graph.act("/teach", TEACH, label="twin", correction=2, **looking).moved == 0
    assert "teaching 'twin'" in service(graph, "/objects/undo", "Undo").message
    result = graph.act("/teach", TEACH, label="tin", correction=1, **looking)
    assert (result.moved, result.moved_from) == (1, ["mug"]) and "moved 1 view" in result.message
    graph.until(lambda: "tin" in names(heard[-1]) and "mug" not in names(heard[-1]))

    listed = service(graph, "/objects/views", "ListViews", label="tin", pictures=True)
    old, new = listed.ids
    snapshot = Memory().full_view(old).snapshot
    assert bytes(listed.pictures[0].data) == snapshot.picture.tobytes()
    assert np.isfinite(snapshot.depth).any() and snapshot.camera and snapshot.header.stamp_ns
    assert time.time() - 120 < listed.taught_at[0] < listed.taught_at[1]
    assert service(graph, "/objects/move", "MoveView", id=old[:8], label="box").success
    assert service(graph, "/objects/delete", "DeleteView", id=new).success
    assert "no view has" in service(graph, "/objects/delete", "DeleteView", id=new).message
    assert Memory().taught() == {old: "box"}
    assert all(service(graph, "/objects/undo", "Undo").success for _ in range(3))
    assert Memory().taught() == {old: "mug"}


def test_frames_go_on_while_teaching_and_services_wait_for_the_disk(graph, table_bag):
    picture = np.full((9, 9, 3), 99, "u1")
    Memory().teach([View("grey", picture, picture[..., 0])])
    node, heard = graph.node(recording=table_bag, read_only=True), graph.listen("/objects")
    graph.play(table_bag, "--loop")
    graph.until(lambda: heard)
    rename = message_class("tectum_msgs/srv/Rename")
    client = graph.probe.create_client(rename, "/objects/rename")
    graph.until(client.service_is_ready)
    answers = []

    def frames_come():
        answers.append(client.call_async(rename.Request(label="grey", new_label="gray")))
        so_far = len(heard)
        graph.until(lambda: len(heard) > so_far + 20, 20)
        assert not answers[0].done()
        other_writer.rollback()

    with closing(sqlite3.connect(Memory().folder / "memory.sqlite")) as other_writer:
        other_writer.execute("BEGIN IMMEDIATE")
        assert graph.act("/teach", TEACH, meanwhile=frames_come, label="can", views=1).success
    graph.until(answers[0].done)
    assert sorted(Memory().taught().values()) == ["can", "gray"]
    assert node.stop() == 0


def test_a_stalled_download_stops_neither_frames_nor_shutdown(graph, table_bag, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        graph.environment |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{silent_hub.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_ETAG_TIMEOUT": "60",
            "no_proxy": "127.0.0.1",
        }
        node, heard = graph.node(recording=table_bag), graph.listen("/objects")
        graph.play(table_bag, "--loop")
        graph.until(lambda: heard)

        def stop():
            graph.until(lambda: select.select([silent_hub], [], [], 0)[0], 20)
            so_far = len(heard)
            graph.until(lambda: len(heard) > so_far + 10, 20)
            node.popen.send_signal(signal.SIGINT)

        result = graph.act("/teach", TEACH, meanwhile=stop, label="can", views=1)
        assert "stopped" in result.message and node.popen.wait(20) == 0
    assert not Memory().taught()


def page_address(graph):
    node = graph.start(PROGRAMS / "page", "--ros-args", "-p", "port:=0")
    graph.until(lambda: "the page is at" in node.output)
    return re.search(r"http://127.0.0.1:\d+/", node.output)[0]


def status(address, body=None, **headers):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return direct.open(urllib.request.Request(address, body, headers)).status
    except urllib.error.HTTPError as error:
        return error.code


def test_a_command_teaches_while_the_node_saves(graph, tectum, table_bag):
    node, heard = graph.node(save_interval=0.05), graph.listen("/objects")
    graph.play(table_bag, "--loop")
    graph.until(lambda: len(heard) > 5)
    for _ in range(4):
        tectum("teach", "carton", table_bag, "--at", "145,70", "--frames", ":1")
    graph.until(lambda: "carton" in [x.label for x in heard[-1].objects])
    assert node.stop() == 0 and "ERROR" not in node.output
    assert len(Memory().taught()) == 4


def test_the_node_and_the_page_give_their_shared_memory_back(graph):
    programs = [graph.node(), graph.start(PROGRAMS / "page", "--ros-args", "-p", "port:=0")]
    graph.until(lambda: "running" in programs[0].output and "the page is at" in programs[1].output)
    for program in programs:
        files = map(os.path.realpath, Path(f"/proc/{program.popen.pid}/fd").iterdir())
        segments = [x for x in files if re.fullmatch(r"/dev/shm/fast\w+_[0-9a-f]{16}_el", x)]
        assert program.stop() == 0
        assert segments and not any(map(os.path.exists, segments))


def test_other_sites_cannot_drive_the_page(graph):
    address = page_address(graph)
    body = b'{"label": "cup"}'
    json = {"Content-Type": "application/json"}
    assert status(address + "state") == 200
    assert status(address + "forget", body, **json) == 400, "allowed, but there is no cup"
    assert status(address + "forget", b"[", **json) == 400
    assert status(address + "forget", body, **json, Origin="http://other.example") == 403
    assert status(address + "forget", body, **{"Content-Type": "text/plain"}) == 403
    assert status(address + "state", Host="other.example") == 403


def test_beyond_loopback_the_page_needs_its_token(graph):
    refused = graph.start(PROGRAMS / "page", "--ros-args", "-p", "host:=127.0.0.2")
    graph.until(lambda: refused.ended)
    assert "give a token" in refused.output
    graph.environment["TECTUM_PAGE_TOKEN"] = "a-long-enough-token"
    address = page_address(graph) + "state"
    assert [status(address + x) for x in ("", "?token=wrong", "?token=a-long-enough-token")] == [
        403,
        403,
        200,
    ]


def test_in_a_browser_a_click_and_a_name_teach_an_object(graph, table_bag, tmp_path):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the path")
    graph.node()
    address, label = page_address(graph), "<img src=x onerror=alert(1)> café"
    graph.play(table_bag, "--loop")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS).new_page()
        page.goto(address)
        page.wait_for_function("() => document.getElementById('camera').naturalWidth > 0")
        expect(page.locator("#strangers .card")).to_have_count(4)
        size = page.locator("#camera").bounding_box()
        for _ in range(30):  # the table's loop may restart, which renumbers the tracks
            page.click("#camera", position={"x": 0.45 * size["width"], "y": 0.3 * size["height"]})
            if page.is_enabled("#label"):
                page.fill("#label", label)
                page.keyboard.press("Enter")
                expect(page.locator("#message")).not_to_contain_text("Looking")
            if Memory().taught():
                break
            time.sleep(0.2)
        expect(page.locator("#known b")).to_have_text([label])
        expect(page.locator("#strangers .card")).to_have_count(3)
        page.locator("#strangers button").first.click()
        page.fill("#label", "stranger")
        page.keyboard.press("Enter")
        expect(page.locator("#known b")).to_have_text([label, "stranger"])
        page.screenshot(path=tmp_path / "page.png", full_page=True)
        page.once("dialog", lambda dialog: dialog.accept())
        page.locator("#known button", has_text="Forget").first.click()
        expect(page.locator("#known b")).to_have_text(["stranger"])

        graph.node("hands", profile="hands", **{"topics.image": DEPTH, "topics.depth": DEPTH})
        Driver(graph, [Stream("depth", DEPTH, "16UC1")], next(HandSimulation().captures()))
        graph.until(page.locator("#sign").is_visible)
        page.fill("#sign", "stop")
        page.click("button[name=posture]")
        graph.until(lambda: "posture stop" in page.inner_text("#event"))
        expect(page.locator("#signs b")).to_have_text(["stop"])
        page.screenshot(path=tmp_path / "hands.png", full_page=True)
