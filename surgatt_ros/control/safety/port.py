"""The port, as the surgeon placed the scope in it. Our own motion never redefines it.

The planner and the holder each have their own, and come to the same one from the joints alone.
"""

import math

import numpy as np

from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.safety.memory import Placing, PortMemory, Run
from surgatt_ros.control.settings import MAX_SETPOINT_ERROR_M, CheckedLimits
from surgatt_ros.control.status import FINE, Cause, Reason

_PLAY_M = 0.001  # Of a shaft in its cannula. Taking out an offset this small drags nothing.
_AT_REST_RAD = 0.03  # An arm may settle by this much while its driver restarts.
_IN_MOTION_RAD = 0.15  # One that was moving when we died has gone on to the end of its braking.
_CREEPING_RAD_S = 0.03  # From this joint speed, braking ends well within the bound for rest.


class Port:
    """Call `press` at each press of the pedal, and `follow` in each cycle that has the arm."""

    def __init__(self, robot: Robot, trocar: Array, owner: str, run: Run | None) -> None:
        """With `run` it is remembered on disk. Without, it knows only its own presses."""
        self._trocar = trocar
        self._memory = PortMemory(owner, robot, trocar, run) if run else None
        self._is_mechanical = robot.mechanical_rcm is not None
        self.pivot = trocar.copy()
        """The point that the shaft passes through. A press changes this same array."""
        self._axis: Array | None = None
        self._is_first_press = True
        self._left: Placing | None = None
        self._is_worth_keeping = False
        self.is_inherited = False
        """Whether the last press found the scope where an earlier process had left it."""

    def axis(self, limits: CheckedLimits) -> Array | None:
        """The cone's, as a unit vector. Without pivot_axis there is none before the first press."""
        if limits.pivot_axis is None:
            return self._axis
        return np.array(limits.pivot_axis) / math.hypot(*limits.pivot_axis)

    def start_again(self) -> None:
        """Take the next press as a new process would."""
        self._is_first_press = True

    def press(self, tip: Tip, limits: CheckedLimits) -> Cause:
        """A scope that is not where we left it has been placed by hand."""
        left, memory = self._left, self._memory
        if memory and memory.problem and limits.pivot_axis is None:
            return Cause(Reason.CONE_NOT_KEPT, memory.problem)
        if memory and left is None:
            left = memory.recall(tip.shaft)
        left = left if left and left.explains(tip.shaft) else None
        self.is_inherited = left is not None and self._left is None
        if left and tip.rcm_error(np.array(left.pivot)) < MAX_SETPOINT_ERROR_M:
            self.pivot[:] = left.pivot
        elif (error_m := tip.rcm_error(self._trocar)) > limits.max_rcm_error_m:
            return Cause(Reason.OFF_TROCAR, f"It is {error_m * 1e3:.1f} mm off.")
        elif not self._is_mechanical:
            # A gradual change, so that two processes whose readings differ a little still agree.
            taken_out_m = min(error_m, max(0.0, 2 * _PLAY_M - error_m))
            miss = tip.rotation[:, :2] @ tip.offset(self._trocar)
            self.pivot[:] = self._trocar + miss * (1 - taken_out_m / error_m if error_m else 0.0)
        if self._is_first_press:
            self._axis = np.array(left.axis) if left else tip.shaft.copy()
            self._is_first_press = False
        is_moved = math.dist(self.pivot, self._trocar) > 0
        self._is_worth_keeping = limits.pivot_axis is None or is_moved
        self._note(tip.shaft.tolist(), _AT_REST_RAD)
        return FINE

    def follow(self, shaft: list[float], velocity: Array) -> None:
        """Note where the arm would be left if this process ended now, at this joint velocity."""
        is_moving = math.hypot(*velocity.tolist()) > _CREEPING_RAD_S
        left, reach_rad = self._left, _IN_MOTION_RAD if is_moving else _AT_REST_RAD
        if left and (reach_rad != left.reach_rad or math.dist(shaft, left.shaft) > reach_rad / 3):
            self._note(shaft, reach_rad)

    def _note(self, shaft: list[float], reach_rad: float) -> None:
        places = {"axis": self._axis, "pivot": self.pivot, "shaft": shaft}
        self._left = Placing.parse({**places, "reach_rad": reach_rad})
        if self._memory and self._is_worth_keeping:
            self._memory.keep(self._left)
