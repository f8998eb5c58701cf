"""The simulator node: an arm behind a position controller's topics, a camera and a surgeon."""

import time
from contextlib import ExitStack
from typing import Literal

import numpy as np
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header

from surgatt_ros.control.loop import PERIOD_S, VirtualPedal
from surgatt_ros.control.virtual_arm import ArmKind
from surgatt_ros.data import topics
from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.common.base import NEWEST, OK, RELIABLE, WARN, Health, run
from surgatt_ros.nodes.common.observations import ObservationPublisher
from surgatt_ros.nodes.virtual.scene_node import SceneNode, SceneSettings
from surgatt_ros.nodes.virtual.surgeon import Surgeon
from surgatt_ros.nodes.virtual.virtual_arm import setpoint_problem
from surgatt_ros.sim.ground_truth import GroundTruth
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.simulation import Exposure, Simulation

_FIRST_STAMP_S = 100  # The nodes take a stamp of zero for a missing one.
_MAX_LATE_S = 0.05
_PEDAL_CYCLES = round(VirtualPedal.PERIOD_S / PERIOD_S)


class SimulatorSettings(SceneSettings):
    engine: Literal["mujoco", "gazebo"] = "mujoco"
    """Gazebo may be slower than real time, so it needs use_sim_time."""
    ground_truth: bool = False
    """Publish the true target and instruments, in place of perception."""
    arm: ArmKind = "realistic"
    """Unequal lags and noisy encoders, or joints that all lag by exactly 30 ms."""


class SimulatorNode(SceneNode):
    """With use_sim_time it publishes `/clock`, and otherwise it keeps up with the wall clock."""

    def __init__(self, paced: bool = True) -> None:
        """One that is not `paced` moves only on `step`."""
        super().__init__()
        self.settings = settings = self.read_settings(SimulatorSettings)
        if settings.engine == "gazebo" and not self._simulated:
            raise SettingError("Parameter engine is gazebo, which needs use_sim_time to be true.")
        scene, self.surgeon = settings.scene(), None
        if settings.pedal:
            self.surgeon = Surgeon(self, scene.scenario, lambda: self.simulation.time_s)
        self._open = ExitStack()
        self.simulation = self._open.enter_context(Simulation(scene, settings.engine, settings.arm))
        self._origin_ns = _FIRST_STAMP_S * 10**9 if self._simulated else time.time_ns()
        self._problem = ""
        self._joints = self.create_publisher(JointState, topics.JOINTS, RELIABLE)
        if self._simulated:
            self._ticks = self.create_publisher(Clock, "/clock", RELIABLE)
        if settings.ground_truth:
            self._truth = GroundTruth(scene)
            self._observations = ObservationPublisher(self)
        self.create_subscription(Float64MultiArray, topics.SETPOINTS, self._on_setpoint, NEWEST)
        if paced:
            tick = self.step if self._simulated else self._catch_up
            self.create_timer(PERIOD_S, tick, clock=self._steady_clock)

    def health(self) -> Health:
        return WARN if self._problem else OK, self._problem, {"engine": self.settings.engine}

    def close(self) -> None:
        self._open.close()

    def now_ns(self) -> int:
        return self._nanoseconds(self.simulation.time_s)

    def header(self, time_s: float, frame: str = "camera") -> Header:
        return Header(stamp=Time(nanoseconds=self._nanoseconds(time_s)).to_msg(), frame_id=frame)

    def step(self, expose: bool = True) -> Exposure | None:
        """Advance one control cycle, and publish what is due in it."""
        simulation = self.simulation
        exposure = simulation.step(expose)
        header = self.header(simulation.time_s, "")
        if self._simulated:
            self._ticks.publish(Clock(clock=header.stamp))
        names, joints = simulation.scene.robot.joint_names, simulation.read_joints().tolist()
        self._joints.publish(JointState(header=header, name=names, position=joints))
        if self.surgeon and round(simulation.time_s / PERIOD_S) % _PEDAL_CYCLES == 0:
            played_s = simulation.scene.scenario.wrapped(simulation.time_s)
            self.surgeon.work(played_s, self.header(simulation.time_s))
        if exposure:
            self.show(exposure.image, header := self.header(exposure.time_s))
            if self.settings.ground_truth:
                seen = self._truth.observe(exposure.state, exposure.time_s)
                self._observations.publish(seen, header, optics.SIZE)
        return exposure

    def _nanoseconds(self, time_s: float) -> int:
        return self._origin_ns + round(time_s * 1e9)

    def _catch_up(self) -> None:
        """A slow computer loses frames, and not time."""
        late_s = (time.time_ns() - self.now_ns()) / 1e9
        if abs(late_s) > 1:  # The process was suspended, or the clock was set.
            self._origin_ns += round(late_s * 1e9)
            return
        for cycles_left in range(int(late_s / PERIOD_S), 0, -1):
            self.step(expose=cycles_left * PERIOD_S < _MAX_LATE_S)

    def _on_setpoint(self, message: Float64MultiArray) -> None:
        self._problem = setpoint_problem(message, self.simulation.scene.robot)
        if not self._problem:
            self.simulation.arm.setpoint = np.array(message.data)


def main() -> None:
    run(SimulatorNode)


if __name__ == "__main__":
    main()
