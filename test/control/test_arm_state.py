"""The planner and the holder, with each shipped preset, on the model of its driver."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
from rig import Rig

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.safety.arm_state import Signal, controller_signal, gravest
from surgatt_ros.control.safety.holder import Holder
from surgatt_ros.control.status import FINE, HolderState, Reason
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.data.files.resources import find_config
from surgatt_ros.settings import nest
from surgatt_ros.sim.drivers import PRESETS, find_driver
from surgatt_ros.sim.drivers.franka_fr3 import Franka, Point
from surgatt_ros.sim.lab import Lab

DRIVERS = {preset: find_driver(preset) for preset in PRESETS}
REASONS = {
    "kuka_lbr": {
        "guide": "HAND_GUIDED",
        "deactivate": "CONTROLLER_INACTIVE",
        "emergency_stop": "EMERGENCY_STOP",
        "disconnect": "CONTROLLER_INACTIVE",
    },
    "dvrk_ecm": {
        "guide": "HAND_GUIDED",
        "disable": "ARM_DISABLED",
        "pause": "ARM_DISABLED",
        "fault": "PROTECTIVE_STOP",
    },
    "ur": {
        "guide": "HAND_GUIDED",
        "deactivate": "CONTROLLER_INACTIVE",
        "protective_stop": "PROTECTIVE_STOP",
        "safeguard_stop": "PROTECTIVE_STOP",
        "emergency_stop": "EMERGENCY_STOP",
        "stop_program": "ARM_DISABLED",
        "slow": "SPEED_SCALED",
    },
    "franka_fr3": {
        "guide": "HAND_GUIDED",
        "deactivate": "CONTROLLER_INACTIVE",
        "guiding_mode": "HAND_GUIDED",
        "reflex": "PROTECTIVE_STOP",
        "user_stop": "EMERGENCY_STOP",
    },
}


def as_message(fields):
    return json.loads(json.dumps(fields), object_hook=lambda each: SimpleNamespace(**each))


class Driven:
    """It takes the place of a rig's arm."""

    def __init__(self, preset):
        given = nest(read_parameters([find_config("holder", preset)], "holder"))
        kind, lag_s = DRIVERS[preset], given.get("joint_lag_s", DRIVERS[preset].lag_s)
        self.rig = rig = Rig(
            given["robot"],
            mode="manual",
            joint_lag_s=(lag_s,) * len(Robot(given["robot"]).home),
        )
        rig.holder = Holder(rig.holder.settings, seeded="seed_topic" in given)
        self.driver, rig.arm = kind(rig.robot, rig.robot.home), self
        self.signals = [Signal.parse(values) for values in given["arm_state"].values()]
        self.signals += filter(None, [controller_signal(given["output_topic"])])
        self.said, self.is_heard = {}, True
        step = rig.holder.step
        rig.holder.step = lambda now: self.send(step(now))

    joints = property(lambda self: self.driver.joints)
    setpoint = property(lambda self: self.driver.setpoint)

    def send(self, setpoint):
        if setpoint and isinstance(self.driver, Franka):
            point = Point(0.0, setpoint.positions, setpoint.velocities * 0)
            self.driver.on_trajectory(self.rig.robot.joint_names, [point])
        elif setpoint and not setpoint.final:
            self.driver.on_positions(setpoint.positions)

    def advance(self, elapsed_s):
        rig, driver = self.rig, self.driver
        driver.advance(elapsed_s)
        rig.holder.on_seed(rig.robot.joint_names, driver.setpoint.tolist(), 0, rig.now)
        reports = driver.reports()
        for signal in self.signals:
            if signal.topic in reports and (report := reports[signal.topic]).fields:
                assert report.type == signal.type
                self.said[signal.topic, signal.field] = signal.judge(as_message(report.fields))
        if self.is_heard and (cause := gravest(self.said.values())) != rig.holder.arm_stop:
            rig.holder.on_arm_state(cause, rig.now)
        (rig.silent.add if driver.measured() is None else rig.silent.discard)("joints")

    def read(self):
        return self.joints

    def jog(self, seconds):
        for _ in range(round(seconds / 0.05)):
            self.rig.planner.on_jog(np.array([0, 0.2, 0]), 0.0, self.rig.time_s, self.rig.now)
            self.rig.run(0.05)

    def moved_m(self, since):
        return math.dist(
            self.rig.robot.tip(self.joints).position, self.rig.robot.tip(since).position
        )


@pytest.mark.parametrize(("preset", "stop"), [(p, s) for p in DRIVERS for s in DRIVERS[p].stops])
def test_each_stop_has_its_reason_and_clearing_it_moves_nothing(preset, stop):
    arm = Driven(preset)
    rig, driver = arm.rig, arm.driver
    rig.press()
    arm.jog(0.4)
    assert arm.moved_m(rig.robot.home) > 0.003
    driver.enter(stop)
    arm.jog(0.3)
    assert (rig.holder.state, rig.holder.cause.reason.name) == (
        HolderState.FAULT,
        REASONS[preset][stop],
    )
    rig.press()  # A press during the stop gets nothing.
    arm.jog(0.1)
    assert rig.holder.state is not HolderState.ACTIVE
    if stop == "guide":
        assert driver.is_free
        driver.arm.place(rig.robot.home)
    stopped = arm.joints
    driver.enter("")
    arm.jog(0.3)
    rig.press(released_s=0.3)
    rig.run(0.2)
    assert (rig.holder.state, arm.moved_m(stopped) < 1e-4) == (HolderState.ACTIVE, True)
    arm.jog(0.3)
    assert arm.moved_m(stopped) > 0.002


def test_a_stop_that_is_reported_late_explains_the_following_error():
    arm = Driven("ur")
    arm.rig.press()
    arm.jog(0.4)
    arm.is_heard = False
    arm.driver.enter("safeguard_stop")
    arm.jog(0.6)
    assert arm.rig.holder.cause.reason is Reason.FOLLOWING_ERROR
    stopped, arm.is_heard = arm.joints, True
    assert arm.moved_m(arm.driver.command) > 0.002  # The jump that is waiting to happen.
    arm.jog(0.1)
    arm.driver.enter("")
    arm.jog(0.3)
    assert (arm.rig.holder.cause.reason, arm.moved_m(stopped) < 1e-4) == (
        Reason.PROTECTIVE_STOP,
        True,
    )


@pytest.mark.parametrize(
    ("preset", "stop"),
    [
        ("kuka_lbr", ""),
        ("ur", "protective_stop"),
        ("dvrk_ecm", "fault"),
        ("franka_fr3", "reflex"),
    ],
)
def test_a_step_moves_no_arm_and_trips_each_driver_but_the_kukas(preset, stop):
    arm = Driven(preset)
    step = arm.joints + 0.3
    arm.send(SimpleNamespace(positions=step, velocities=step, final=False))
    arm.driver.advance(0.01)
    assert (arm.driver.state, arm.moved_m(arm.rig.robot.home)) == (stop, 0)


@pytest.mark.parametrize(("force_n", "reason"), [(0.3, "NONE"), (1.0, "FOLLOWING_ERROR")])
def test_fr3_yields_to_a_sideways_force_as_its_gains_say(force_n, reason):
    arm = Driven("franka_fr3")
    arm.rig.press()
    arm.driver.load(np.array([0, force_n, 0]), 0.09)
    arm.rig.run(0.3)
    assert arm.rig.holder.cause.reason.name == reason
    yields_mm_n = []
    for force in np.eye(3)[:2]:
        driver = Franka(arm.rig.robot, arm.rig.robot.home)
        driver.load(force, 0.09)
        driver.advance(1.0)
        yields_mm_n.append(driver.robot.tip(driver.joints).rcm_error(arm.rig.trocar) * 1e3)
    assert sorted(yields_mm_n) == pytest.approx([1.4, 2.2], abs=0.05)


def test_emulated_fr3_comes_back_when_the_lean_is_cleared():
    lab, off_mm = Lab("franka_fr3"), []
    lab.driver.on_positions(lab.driver.setpoint)
    for act in ("lean", "clear"):
        lab.act(act)
        lab.advance(1.0)
        off_mm.append(lab.driver.robot.tip(lab.driver.joints).rcm_error(lab.scene.trocar) * 1e3)
    assert (off_mm[0] > 1, off_mm[1] < 0.01) == (True, True)


def test_a_field_that_the_message_lacks_stops_the_arm_and_a_missing_entry_does_not():
    signal = controller_signal("/lbr/forward_position_controller/commands")
    assert signal.topic == "/lbr/controller_manager/activity"
    assert signal.judge(as_message({"controllers": []})) == FINE
    assert signal.judge(as_message({"other": 1})).reason is Reason.ARM_STATE_UNKNOWN
    scaling = Signal(topic="t", type="std_msgs/Float64", field="data", full_speed=99)
    assert scaling.judge(as_message({"data": math.nan})).reason is Reason.SPEED_SCALED
