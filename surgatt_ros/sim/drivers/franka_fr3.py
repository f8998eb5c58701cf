"""A Franka FR3 under franka_ros2, with a JointTrajectoryController on its efforts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from surgatt_ros.control.robot import Array
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.sim.driver import GUIDED, INACTIVE, LAST_WORDS_S, Driver, Report

_MODES = {"guiding_mode": 3, "reflex": 4, "user_stop": 5, INACTIVE: 1}
_MOVE = 2  # With those, the modes of franka_msgs/FrankaRobotState.
_REFLEX_RAD = 0.08  # A guess: a step in the controller's goal is a step in torque.
_GAINS_NM_RAD = np.array([600, 600, 600, 600, 250, 150, 50])  # Of fr3_ros_controllers.yaml.
_UNMODELLED_NM = np.array([0, 0.72, 0, -0.6, 0, -0.15, 0])  # A guess: friction, and a wrong load.


class Point(NamedTuple):
    """Of a trajectory, timed from its start."""

    time_s: float
    positions: Array
    velocities: Array


class Franka(Driver):
    """A trajectory starts from the measured joints, unless it has a point at time zero."""

    robot_name = "fr3"
    joints_topic = "/franka/joint_states"
    rate_hz = 1000.0
    command_topic = "/fr3_arm_controller/joint_trajectory"
    command_type = "trajectory_msgs/msg/JointTrajectory"
    lag_s = 0.02
    stiffness = _GAINS_NM_RAD  # It has no integral term.
    sag = _UNMODELLED_NM / _GAINS_NM_RAD
    stops = {
        GUIDED: "switch to gravity compensation",
        INACTIVE: "deactivate the controller",
        "guiding_mode": "press the guiding buttons, in programming mode",
        "reflex": "bump the arm, or send it a step",
        "user_stop": "press the user stop",
    }
    _points: Sequence[Point] = ()
    _played_s = 0.0

    def enter(self, state: str) -> None:
        """A stop drops the trajectory."""
        super().enter(state)
        self._points = ()

    def on_command(self, message: Any) -> None:
        """Take a JointTrajectory."""
        points = [
            Point(seconds(p.time_from_start), np.array(p.positions), np.array(p.velocities))
            for p in message.points
        ]
        self.on_trajectory(list(message.joint_names), points)

    def on_trajectory(self, names: list[str], points: Sequence[Point]) -> None:
        """The controller drops one that is malformed, or that does not end at rest."""
        is_valid = (
            sorted(names) == sorted(self.robot.joint_names)
            and points
            and all(len(p.positions) == len(p.velocities) == len(names) for p in points)
            and (np.diff([point.time_s for point in points]) > 0).all()
            and np.abs(points[-1].velocities).max() <= np.finfo(np.float32).eps
        )
        if is_valid and self.is_active:
            order = [names.index(name) for name in self.robot.joint_names]
            start = [Point(0.0, self.joints, np.zeros(len(order)))] * (points[0].time_s > 0)
            given = [Point(p.time_s, p.positions[order], p.velocities[order]) for p in points]
            self._points, self._played_s = start + given, 0.0

    def advance(self, elapsed_s: float) -> None:
        """Play the trajectory on."""
        if self._points:  # The middle of the step stands for all of it.
            self.command = self._sample(self._played_s + elapsed_s / 2)
            self._played_s += elapsed_s
        super().advance(elapsed_s)

    def reports(self) -> dict[str, Report]:
        """The controller's reference, the robot's mode and the controllers."""
        mode = None if self.is_gone else {"robot_mode": _MODES.get(self.state, _MOVE)}
        kind = "franka_msgs/msg/FrankaRobotState"
        goal = {"positions": self.setpoint.tolist()}
        state = {"joint_names": self.robot.joint_names, "reference": goal}
        return {
            "/fr3_arm_controller/controller_state": Report(
                "control_msgs/msg/JointTrajectoryControllerState",
                state if self.is_active else None,
                is_latched=False,
            ),
            "/franka_robot_state_broadcaster/robot_state": Report(kind, mode, is_latched=False),
            "/controller_manager/activity": self._activity(
                "fr3_arm_controller", "gravity_compensation_example_controller"
            ),
        }

    @property
    def is_gone(self) -> bool:
        """An error of the hardware ends the broadcasters."""
        return self.state in ("reflex", "user_stop") and self.state_s > LAST_WORDS_S

    def _sample(self, time_s: float) -> Array:
        """A cubic between each two points."""
        for first, second in zip(self._points, self._points[1:], strict=False):
            if time_s < second.time_s:
                span_s = second.time_s - first.time_s
                done = (time_s - first.time_s) / span_s
                bend = (1 - done) * first.velocities - done * second.velocities
                ahead = (second.positions - first.positions) * done**2 * (3 - 2 * done)
                return first.positions + ahead + bend * span_s * done * (1 - done)
        return self._points[-1].positions

    def _tripped(self, command: Array) -> str:
        is_step = np.abs(command - self.joints).max() > _REFLEX_RAD
        return "reflex" if is_step or self._is_beyond_limits(command, self.lag_s) else ""
