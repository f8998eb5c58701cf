"""Manual control: what a deflection of the stick asks of the scope."""

import math
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.model import SceneModel
from surgatt_ros.control.solver.task import Task

_VIEW_WEIGHT = 10.0  # At a limit, the roll gives way before the view does.
_GAIN_HZ = 5.0  # The rate at which a slip of the work is taken back.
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

    def __init__(self, scene: SceneModel, trocar: Array, tissue_distance_m: float) -> None:
        self._scene, self._trocar, self._tissue_distance_m = scene, trocar, tissue_distance_m
        self._kept: complex | None = None
        """The work's place when the roll began."""

    def stop(self) -> None:
        """The stick is let go."""
        self._kept = None

    def task(self, stick: Stick, work_m: Array | None) -> Task:
        """The task for this cycle. Without `work_m`, the tissue in the centre keeps its place."""
        camera, (tilt, pan, roll) = self._scene.camera, stick.angular_rad_s.tolist()
        tangent, depth_m = camera.field.centre, self._tissue_distance_m
        if work_m is not None:
            tangent, depth_m = camera.tangent(work_m)
        ahead = np.array([tangent.real, tangent.imag, 1]) * depth_m
        reach = (camera.position - self._trocar).dot(camera.rotation) + ahead
        reach_m = math.hypot(*reach.tolist())
        if tilt or pan or not roll or work_m is None:
            self._kept = None
        elif self._kept is None:
            self._kept = tangent
        elif abs(slip := tangent - self._kept) < _MAX_SLIP:  # The depth is only a guess.
            turn = slip * _GAIN_HZ * depth_m / reach_m
            tilt, pan = -turn.imag, turn.real
        axis = reach / reach_m
        weights = _VIEW_WEIGHT * np.eye(3) - (_VIEW_WEIGHT - 1) * np.outer(axis, axis)
        rows = np.zeros((3, 6))
        rows[:, 3:] = weights.dot(self._scene.optical.T)
        return Task(rows, weights.dot((tilt, pan, 0) + roll * axis), stick.advance_m_s)
