"""Each kind of pedal, emulated, through the real adapter to a simulated arm, on the arm's clock."""

import errno
import math
import re
import time
from contextlib import ExitStack

import evdev
import pytest
import rclpy
from probing import PATIENCE_S
from rclpy.qos import DurabilityPolicy, QoSProfile
from reading import ROOT
from rig import centring_rig
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Bool

from surgatt_ros.control.joystick import JoySettings
from surgatt_ros.data.files.resources import find_config
from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.common.base import ERROR, OK, take
from surgatt_ros.nodes.joy_adapter import JoyAdapterNode
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.pedals import links
from surgatt_ros.nodes.pedals.keyboard import KeyboardPedal

USB, BLUETOOTH, CYCLE_S = 3, 5, 0.02
LATCHED = QoSProfile(depth=5, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.001)
    return result


def list_device(node, name, bus=USB, vendor=0x1234, product=1):
    """As sysfs does."""
    folder = links.DEVICES / node / "device"
    (folder / "id").mkdir(parents=True)
    (folder / "name").write_text(f"{name}\n")
    for part, value in {"bustype": bus, "vendor": vendor, "product": product}.items():
        (folder / "id" / part).write_text(f"{value:04x}\n")


class Bench:
    """A device is `is_down` and `is_plugged`, and sends in `emit` what it would in one cycle."""

    driver, arguments = "driver", ()

    def __init__(self, stack):
        stack.enter_context(private_domain())
        rclpy.init(args=["--ros-args", "--disable-external-lib-logs", *self.arguments])
        stack.callback(rclpy.shutdown)
        self.rig, self.cycles = centring_rig("ecm"), 0
        self.is_down, self.is_plugged = False, True
        self.adapter, self.node = JoyAdapterNode(), rclpy.create_node(self.driver)
        for node in (self.adapter, self.node):
            stack.callback(node.destroy_node)
        self.adapter.now = lambda: self.rig.now
        self.enables = self.node.create_subscription(Bool, "planner/enable", print, 10)
        until(self.adapter._pedal.get_subscription_count)

    def offer(self, kind, topic, qos=10):
        publisher = self.node.create_publisher(kind, topic, qos)
        until(publisher.get_subscription_count)
        return publisher

    def run(self, seconds):
        for _ in range(round(seconds / CYCLE_S)):
            self.cycles += 1
            self.emit()
            self.adapter.beats[0].callback()
            self.rig.pedal = until(lambda: take(self.enables))[0].data
            self.rig.run(CYCLE_S)

    def emit(self):
        pass

    def press(self):
        for self.is_down in (True, False, True):
            self.run(0.2)


class JoyNode(Bench):
    """It repeats its state at 20 Hz, until the system removes the device."""

    driver, row = "joy_node", "joy_node`"

    def __init__(self, stack):
        super().__init__(stack)
        self.joys = self.offer(Joy, "joy")

    def emit(self):
        if self.is_plugged and self.cycles % 5 in (0, 2):
            self.joys.publish(Joy(axes=[0.0] * 6, buttons=[int(self.is_down)]))
            self.adapter._joy.callback(until(lambda: take(self.adapter._joy))[0])


class GameControllerNode(JoyNode):
    driver = row = "game_controller_node"


class Keyboard(Bench):
    """It also stands in for evdev's device, since making a real one needs root and uinput."""

    row, key = "`pedal_device`", evdev.ecodes.KEY_B
    arguments = ("-p", "pedal_device:=/dev/input/event7", "-p", "pedal_keys:=[b]")

    def __init__(self, stack):
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(evdev, "InputDevice", lambda _: self)
        super().__init__(stack)

    def active_keys(self):
        if not self.is_plugged:
            raise OSError(errno.ENODEV, "No such device")
        return [self.key] * self.is_down

    grab = close = Bench.emit


class Dvrk(Bench):
    """Its pedals are latched, and tell only their changes. One node publishes them and the arm."""

    row = "`pedal_topic`"
    arguments = ("-p", "pedal_topic:=/console/camera")
    arguments += ("--params-file", str(find_config("holder", "dvrk_ecm")))

    def __init__(self, stack):
        super().__init__(stack)
        self.pedal, self.told = self.offer(Joy, "/console/camera", LATCHED), False
        self.joints = self.offer(JointState, "/ECM/measured_js")

    def emit(self):
        if self.is_plugged:
            if self.told != self.is_down:
                self.pedal.publish(Joy(buttons=[int(self.is_down)]))
            self.told = self.is_down
            self.joints.publish(JointState())


@pytest.fixture
def stack(tmp_path, monkeypatch):
    monkeypatch.setattr(links, "DEVICES", tmp_path)
    with ExitStack() as stack:
        yield stack


@pytest.mark.parametrize("kind", [JoyNode, GameControllerNode, Keyboard, Dvrk])
def test_unplugged_pedal_stops_the_arm_as_soon_as_the_manual_says(stack, kind):
    page = (ROOT / "docs/arms.md").read_text()
    stated_s = float(re.search(rf"{kind.row}.* ([\d.]+) s \|", page)[1])
    bench = kind(stack)
    rig = bench.rig

    def travel_m(seconds):
        start = rig.trace.tips[-1].position
        bench.run(seconds)
        return math.dist(start, rig.trace.tips[-1].position)

    bench.press()
    rig.put_tool(0.4, 0.0)
    bench.run(0.7)
    assert (travel_m(0.1) > 0.001, bench.adapter.health()[:2]) == (True, (OK, ""))
    bench.is_plugged = False
    bench.run(stated_s)
    assert not rig.pedal
    bench.run(0.3)  # It brakes.
    assert travel_m(0.1) < 0.1 * 0.0005
    bench.is_plugged, bench.is_down = True, False  # Until its first report has come.
    bench.run(0.06)
    bench.is_down = True
    assert (travel_m(0.4) < 1e-5, "Release the button" in bench.adapter.health()[1]) == (True, True)
    bench.press()
    assert rig.pedal


@pytest.mark.parametrize(("kind", "node"), [(JoyNode, "js1"), (Keyboard, "event7")])
def test_wireless_pedal_is_refused(stack, kind, node):
    list_device("js0", "Microsoft X-Box 360 pad")
    list_device(node, "Foot", BLUETOOTH)
    bench = kind(stack)
    bench.press()
    level, sentence, _ = bench.adapter.health()
    assert (bench.rig.pedal, level, sentence[:16]) == (False, ERROR, "Foot is wireless")


@pytest.mark.parametrize(
    ("name", "vendor", "product", "is_wireless"),
    [
        ("Logitech Gamepad F310", 0x046D, 0xC21D, False),
        ("Logitech Gamepad F710", 0x046D, 0xC21F, True),
        ("Xbox 360 Wireless Receiver", 0x045E, 0x0719, True),
        ("Sony Interactive Entertainment Wireless Controller", 0x054C, 0x09CC, False),
        ("Sony Interactive Entertainment DUALSHOCK®4 USB Wireless Adaptor", 0x054C, 0x0BA0, True),
    ],
)
def test_receiver_on_usb_is_told_from_a_cable(stack, name, vendor, product, is_wireless):
    list_device("js0", name, USB, vendor, product)
    assert bool(links.why_a_joystick_is_wireless()) == is_wireless


def test_silence_of_game_controller_node_has_its_own_remedy(stack):
    assert "set its deadzone to 0.0" in GameControllerNode(stack).adapter.health()[1]


def test_dvrks_quick_tap_is_no_press(stack):
    bench = Dvrk(stack)
    for buttons in ([1], [0], [2]):
        bench.pedal.publish(Joy(buttons=buttons))
        bench.run(0.1)
    assert not bench.rig.pedal


def test_pedal_that_tells_only_its_changes_needs_a_heartbeat_from_its_own_node(stack):
    with pytest.raises(SettingError, match="would stay pressed if its driver died"):
        JoySettings.parse({"pedal_topic": "/console/camera"})
    bench = Dvrk(stack)
    bench.node.destroy_publisher(bench.joints)
    bench.joints = (other := rclpy.create_node("other")).create_publisher(
        JointState, "/ECM/measured_js", 1
    )
    stack.callback(other.destroy_node)
    bench.press()
    level, sentence, _ = bench.adapter.health()
    assert (bench.rig.pedal, level, "would not be noticed" in sentence) == (False, ERROR, True)


def test_keyboard_pedal_names_its_key_and_a_wrong_file(stack, tmp_path):
    (path := tmp_path / "notes").touch()
    pedal = KeyboardPedal(str(path), ["KEY_B"])
    assert (pedal.read(), "/dev/input/by-id" in pedal.problem) == ([], True)
    with pytest.raises(SettingError, match="Linux has no KEY_PEDAL"):
        KeyboardPedal(str(path), ["pedal"])
    bench = Keyboard(stack)
    bench.key = evdev.ecodes.KEY_PAGEDOWN
    bench.press()
    assert (bench.rig.pedal, "sends KEY_PAGEDOWN" in bench.adapter.health()[1]) == (False, True)
