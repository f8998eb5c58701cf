"""Manual control: what a deflection of the stick asks of the scope."""

import math
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.planning.servo import Servo, Task
from surgatt_ros.control.robot import Array, Tip

_VIEW_WEIGHT = 10.0  # At a limit, the roll gives way before the view does.
_GAIN_HZ = 5.0
_MAX_SLIP = 0.14  # In tangents. Work that strays further has jumped, or the picture is wrong.


class Stick(NamedTuple):
    """One message of `planner/jog`."""

    angular_rad_s: Array
    """About the optical frame's x, y and z."""
    advance_m_s: float
    heard_s: float


class Jog:
    """A roll turns the scope about the line from the trocar to the work, which so keeps its place.

    An angled scope that rolled about its shaft, or about its view, would swing off the work.
    """

    def __init__(self, servo: Servo, trocar: Array) -> None:
        self._servo, self._trocar = servo, trocar
        self._kept: complex | None = None
        """The work's place when the roll began."""

    def stop(self) -> None:
        """The stick is let go."""
        self._kept = None

    def task(self, stick: Stick, tip: Tip) -> Task:
        """The task for this cycle."""
        servo, (tilt, pan, roll) = self._servo, stick.angular_rad_s.tolist()
        x, y, depth_m = servo.project(tip)
        camera = (servo.camera_position(tip) - self._trocar).dot(tip.rotation).dot(servo.optical)
        reach = camera + np.array([x, y, 1]) * depth_m
        reach_m = math.hypot(*reach.tolist())
        if tilt or pan or not roll or servo.point is None:
            self._kept = None
        elif self._kept is None:
            self._kept = complex(x, y)
        elif abs(slip := complex(x, y) - self._kept) < _MAX_SLIP:  # The depth is only a guess.
            turn = slip * _GAIN_HZ * depth_m / reach_m
            tilt, pan = -turn.imag, turn.real
        axis = reach / reach_m
        weights = _VIEW_WEIGHT * np.eye(3) - (_VIEW_WEIGHT - 1) * np.outer(axis, axis)
        rows = np.zeros((3, 6))
        rows[:, 3:] = weights.dot(servo.optical.T)
        return Task(rows, weights.dot((tilt, pan, 0) + roll * axis), stick.advance_m_s)
