"""The live view: a real console, planner and holder, with this process as camera and perception."""

import base64
import http.client
import re
import signal
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from browsing import chromium, expect
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from masking import masking_node
from probing import probing
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Bool
from std_srvs.srv import Trigger
from surgatt_ros.msg import (
    FovTarget,
    HolderStatus,
    Instruments,
    PlannerStatus,
    PrimaryIntention,
    Workflow,
)

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import Reason
from surgatt_ros.data import topics
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.drawing.overlay import YELLOW
from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import to_image_message
from surgatt_ros.nodes.common.observations import to_instrument
from surgatt_ros.nodes.launch.processes import NodeProcesses, start_view

ECM, TISSUE = Robot("ecm"), (60, 70, 180)
GRASPER = Instrument(7, Box(0.25, 0.5, 0.2, 0.3), 0.9, (0.3, 0.6))
ARM = {"robot": "ecm", "rate_hz": 20.0, "max_stamp_error_s": 5.0}
ARM |= dict.fromkeys(("joints_timeout_s", "command_timeout_s", "pedal_timeout_s"), 5.0)
PICTURE = 'document.getElementById("picture").toDataURL()'
COUNT_PICTURES = 'pictures = 0; element("picture").addEventListener("picture", () => pictures++)'
WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


class Room:
    def __init__(self, probe):
        self.probe, self.is_filming, self.is_pressed = probe, True, False
        self.is_silent = False
        """Towards the console."""
        probe.processes.start("planner", ARM | {"mode": "manual", "holder_timeout_s": 5.0})
        probe.processes.start("holder", ARM)
        self.address = start_view(probe.processes, {})
        kinds = {
            topics.RAW_IMAGE: Image,
            topics.INSTRUMENTS: Instruments,
            topics.TARGET: FovTarget,
            topics.JOINTS: JointState,
            topics.PEDAL: Bool,
            topics.INTENT: PrimaryIntention,
            topics.WORKFLOW: Workflow,
            topics.DIAGNOSTICS: DiagnosticArray,
        }
        self.sent = {name: probe.node.create_publisher(k, name, 1) for name, k in kinds.items()}
        probe.listen(topics.STATUS, PlannerStatus)
        probe.listen(topics.HOLDER_STATUS, HolderStatus)
        probe.node.create_timer(0.1, self._publish)

    def _publish(self):
        header = to_header(time.time())
        report = DiagnosticStatus(name="intent", level=DiagnosticStatus.WARN, message="<b>Hot</b>")
        messages = {
            topics.JOINTS: JointState(header=header, name=ECM.joint_names, position=ECM.home),
            topics.PEDAL: Bool(data=self.is_pressed),
            topics.INTENT: PrimaryIntention(label="dissect_fat", confidence=0.5),
            topics.WORKFLOW: Workflow(phase="<i>last</i>", phase_confidence=0.9),
            topics.DIAGNOSTICS: DiagnosticArray(status=[report]),
        }
        if self.is_silent:
            del messages[topics.INTENT], messages[topics.WORKFLOW], messages[topics.DIAGNOSTICS]
        elif self.is_filming:
            image = np.full((360, 640, 3), TISSUE, np.uint8)
            messages[topics.INSTRUMENTS] = Instruments(
                header=header, instruments=[to_instrument(GRASPER)]
            )
            messages[topics.TARGET] = FovTarget(header=header, reason="no_instrument")
            messages[topics.RAW_IMAGE] = to_image_message(image, header)
        for topic, message in messages.items():
            self.sent[topic].publish(message)

    def press(self):
        """Until the holder has the arm."""
        while self.probe.next(topics.HOLDER_STATUS).state != HolderStatus.ACTIVE:
            for self.is_pressed in (False, True):
                time.sleep(0.4)

    def ask(self, method, path, **headers):
        connection = http.client.HTTPConnection(urlsplit(self.address).netloc)
        connection.request(method, path, headers=headers)
        status = connection.getresponse().status
        connection.close()
        return status

    def ends(self, list_them):
        return {name for name, _ in list_them("console", "/")} - {"/rosout", "/parameter_events"}


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    with probing(tmp_path_factory.mktemp("console")) as probe:
        yield Room(probe)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, room):
    page, asked, errors = browser.new_page(viewport={"width": 960, "height": 540}), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("websocket", lambda socket: asked.append(socket.url))
    page.on("pageerror", errors.append)
    page.goto(room.address)
    yield page
    page.close()
    assert {urlsplit(url).netloc for url in asked} == {urlsplit(room.address).netloc}
    assert not errors


def picture_on(page):
    shot = np.frombuffer(base64.b64decode(page.evaluate(PICTURE).partition(",")[2]), np.uint8)
    return cv2.imdecode(shot, cv2.IMREAD_COLOR).astype(int)


def test_page_shows_the_overlay_and_the_state_and_marks_what_is_stale(page, room):
    def has_the_tip():
        picture = picture_on(page)
        return np.allclose([picture[216, 192], picture[300, 500]], [YELLOW, TISSUE], atol=40)

    room.probe.until(has_the_tip)
    expect(page.locator("#reason")).to_have_text(Reason.PEDAL_RELEASED.sentence)
    expect(page.locator("#remedy")).to_have_text("Hold it down to let the scope move.")
    expect(page.locator("#intention")).to_have_text("dissect fat 50%")
    expect(page.locator("#phase")).to_have_text("<i>last</i> 90%")
    expect(page.locator("#steps span").last).to_have_attribute("title", "dissect fat")
    expect(page.locator("#legend")).to_have_text("dissect fat")
    expect(page.locator("#trocar")).to_have_text("0.00 mm")
    expect(page.locator("#nodes .warning")).to_have_text(["intent<b>Hot</b>"])  # As text.
    expect(page.locator("#nodes .absent")).to_have_text(["perceptionNot heard from"])
    expect(page.locator("#stale")).to_be_hidden()

    expect(page.locator("#map .scope")).to_have_attribute("d", "M0 0L0 -90")
    for order, shown in (("overview", "overview"), ("resume", "")):
        assert room.probe.call(Trigger, f"planner/{order}", Trigger.Request()).success
        expect(page.locator("#order")).to_have_text(shown)

    room.is_filming = False
    expect(page.locator("#stale")).to_contain_text("STALE. No new picture")
    room.is_filming = True
    expect(page.locator("#stale")).to_be_hidden()


def test_stop_button_latches_a_fault_until_the_next_press(page, room):
    room.press()
    page.click("#stop")
    room.probe.next(topics.STATUS, lambda m: m.reason_code == Reason.STOP_PRESSED)
    room.probe.next(topics.HOLDER_STATUS, lambda m: m.state != m.ACTIVE)
    expect(page.locator("#state")).to_have_text("FAULT")
    expect(page.locator("#remedy")).to_have_text("Release the pedal and press it again.")
    assert room.probe.next(topics.STATUS).state == PlannerStatus.FAULT  # The pedal is still down.
    room.press()
    room.is_pressed = False


def test_console_can_only_stop_and_reads_nothing_while_no_page_is_open(room):
    node = room.probe.node
    room.probe.until(lambda: ("console", "/") in node.get_node_names_and_namespaces())
    published = {f"/{topics.STOP}", topics.DIAGNOSTICS}
    room.probe.until(lambda: room.ends(node.get_publisher_names_and_types_by_node) == published)
    room.probe.until(lambda: not room.ends(node.get_subscriber_names_and_types_by_node))
    room.probe.until(lambda: not room.sent[topics.RAW_IMAGE].get_subscription_count())


def test_only_its_own_page_on_its_own_address_is_answered(room):
    own = urlsplit(room.address)
    assert own.hostname == "127.0.0.1"
    assert room.ask("GET", "/", Host=f"localhost:{own.port}") == 200
    assert room.ask("GET", "/live", Origin=f"http://{own.netloc}", **WEBSOCKET) == 101
    for method, path, more in (
        ("GET", "/", {}),
        ("GET", "/live", WEBSOCKET),
        ("POST", "/stop", {}),
    ):
        assert room.ask(method, path, Host=f"other.invalid:{own.port}", **more) == 403
        for origin in ("http://other.invalid", "http://127.0.0.1:1", "null"):
            assert room.ask(method, path, Origin=origin, **more) == 403
    assert (room.ask("GET", "/stop"), room.ask("GET", "/server.py")) == (405, 404)


def test_port_that_is_taken_is_named(room, tmp_path):
    port = urlsplit(room.address).port
    with NodeProcesses(tmp_path) as second, pytest.raises(SurgattError) as raised:
        start_view(second, {"port": port})
    assert f"port {port}: Address already in use. Set another" in str(raised.value)


def test_warning_of_a_lost_stop_lasts_until_the_arm_has_stopped(page, room):
    room.press()
    expect(page.locator("#state")).to_have_text("HOLD")
    page.route("**/stop", lambda request: request.abort())
    page.click("#stop")
    expect(page.locator("#unsent")).to_contain_text("The stop may not have arrived.")
    page.wait_for_timeout(500)  # Several panels say that the arm may still move.
    expect(page.locator("#unsent")).to_be_visible()
    room.is_pressed = False
    expect(page.locator("#state")).to_have_text("DISABLED")
    assert page.inner_text("#unsent") == ""


def listening_ports(process):
    """For each thread that listens to shared memory: its port's file, and that file's inodes."""
    maps = Path(f"/proc/{process.pid}/maps").read_text()
    found = {}
    for thread in Path(f"/proc/{process.pid}/task").iterdir():
        with suppress(OSError):
            if port := re.fullmatch(r"dds.shm.(\d{5})\n", (thread / "comm").read_text()):
                file = f"/dev/shm/fastrtps_port{port[1]}"
                found[thread] = Path(file), set(re.findall(rf"(\d+) +{file}$", maps, re.M))
    return found


def test_picture_returns_after_a_freeze_even_if_a_sender_deletes_the_new_port(page, room):
    """Fast DDS's senders do that after some thaws. Here it is done every time."""
    room.press()
    expect(page.locator("#stale")).to_be_hidden()
    console = room.probe.processes.running["console"]
    ((listener, (port, inodes)),) = room.probe.until(lambda: listening_ports(console)).items()
    console.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#state")).to_have_text("NOT CONNECTED")
        expect(page.locator("#stale")).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.locator("#unsent")).to_contain_text("The stop may not have arrived.")
        room.probe.until(lambda: not listening_ports(console)[listener][1])  # Taken for dead.
        room.is_silent = True
        time.sleep(0.3)
    finally:
        console.send_signal(signal.SIGCONT)
    room.probe.until(lambda: listening_ports(console).get(listener, (port, inodes))[1])
    if listener.exists():
        port.unlink(missing_ok=True)
    room.is_silent = False
    page.evaluate(COUNT_PICTURES)  # One or two may be left from before the freeze.
    room.probe.until(lambda: page.evaluate("pictures") >= 10)
    expect(page.locator("#reason")).to_have_text(Reason.STOP_PRESSED.sentence)
    expect(page.locator("#stale")).to_be_hidden()
    assert page.inner_text("#unsent") == ""
    names = room.probe.node.get_node_names
    room.probe.until(lambda: names().count("console") == 1)
    room.is_pressed = False


def test_page_hides_what_only_perception_was_told_to_mask_even_after_a_freeze(page, room):
    def is_masked():
        picture = picture_on(page)
        return np.allclose([picture[340, 600], picture[250, 600]], [(0, 0, 0), TISSUE], atol=20)

    with masking_node():
        room.probe.until(is_masked)
    processes = room.probe.processes
    rejoined = processes.log("console").count("joined ROS again")
    processes.running["console"].send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#state")).to_have_text("NOT CONNECTED")
    finally:
        processes.running["console"].send_signal(signal.SIGCONT)
    room.probe.until(lambda: processes.log("console").count("joined ROS again") > rejoined)
    page.wait_for_timeout(500)
    expect(page.locator("#stale")).to_be_hidden()
    assert is_masked()
