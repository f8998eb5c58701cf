"""A gripper that shares the arm's joint states, and publishes faster, with no stamps."""

import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from probing import probing
from sensor_msgs.msg import JointState

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import Now
from surgatt_ros.nodes.common.control_node import ControlNode
from surgatt_ros.nodes.common.conversions import to_header

ECM = Robot("ecm")
FINGERS = [f"finger_{number}" for number in range(5)]


@pytest.fixture
def shared(tmp_path):
    """The probe, and what sends a message of the arm and then ten of the gripper."""
    with probing(tmp_path) as probe:
        arm, gripper = (probe.node.create_publisher(JointState, "joint_states", 20) for _ in "ag")

        def send():
            header = to_header(time.time())
            arm.publish(JointState(header=header, name=ECM.joint_names, position=ECM.home))
            for number in range(10):
                gripper.publish(JointState(name=FINGERS, position=[float(number)] * 5))

        yield probe, send


def test_cycle_gets_the_newest_message_of_each_device(shared):
    (probe, send), heard = shared, []

    class Listener(ControlNode):
        def cycle(self, now):
            pass

    def has_both():
        heard.clear()
        node.run_cycle()
        return heard == [(ECM.joint_names, ECM.home[0]), (FINGERS, 9.0)]

    node = Listener("listener")
    try:
        node.listen_to_joints("joint_states", lambda names, at, *_: heard.append((names, at[0])))
        assert probe.until(has_both, send)
    finally:
        node.destroy_node()


def test_pause_within_a_cycle_is_no_silence_of_the_joints(shared):
    """A second passes after the joints are taken, in which the arm would report again."""
    (probe, send), ages_s = shared, []
    clock = SimpleNamespace(time_s=0.0, heard_s=0.0)

    class Paused(ControlNode):
        def now(self):
            return Now(clock.time_s, clock.time_s)

        def cycle(self, now):
            ages_s.append(now.steady_s - clock.heard_s)

    def hear_and_pause(_names, _positions, _stamp_s, now):
        clock.heard_s, clock.time_s = now.steady_s, now.steady_s + 1

    node = Paused("paused")
    try:
        node.listen_to_joints("joint_states", hear_and_pause)
        probe.until(lambda: clock.time_s, lambda: (send(), node.run_cycle()))
    finally:
        node.destroy_node()
    assert max(ages_s) <= 0


def test_doctor_judges_the_arms_messages_alone(shared):
    probe, send = shared
    probe.node.create_timer(0.03, send)
    doctor = ("-m", "surgatt_ros.cli.main", "doctor", "--live", "--robot", "ecm", "--duration", "1")
    said = subprocess.run([sys.executable, *doctor], capture_output=True, text=True).stdout
    assert "They name the 4 joints of ecm" in said
    assert "The stamps on /joint_states" not in said and "several publishers" not in said
