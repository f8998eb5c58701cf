"""The way back to a stored view, through space that is known to be free."""

import math

import numpy as np
import pinocchio as pin

from surgatt_ros.control.follower.follower import pivot_task
from surgatt_ros.control.follower.settings import FollowerSettings
from surgatt_ros.control.follower.smoothing import AT_REST, JerkLimiter
from surgatt_ros.control.robot import Array, Tip
from surgatt_ros.control.scene.geometry import unit
from surgatt_ros.control.scene.model import SceneModel
from surgatt_ros.control.scene.trail import Trail
from surgatt_ros.control.solver.task import Task
from surgatt_ros.control.view import CALM_GAIN_HZ

_ROLL_RAD_S = 0.4  # Half of the default limit.
_ARRIVED_M = 2e-4  # Of the tip from the stored view,
_ARRIVED_RAD = 2e-3  # and of the roll. Neither shows in the picture.
_NEARLY_M = 0.002  # How far it may cut a corner of the way.
_STRAIGHT_M = 0.001  # A smaller bend is no corner.
_ASIDE_M = 0.009  # The room that it leaves an instrument beside the shaft,
_AHEAD_M = 0.02  # and ahead. At these distances the instrument is still in view.
_ROLL_ROW = np.array([0, 0, 1.0])


class Recall:
    """It retracts, turns back the way that the scope came, and goes in along the stored shaft.

    It turns no deeper than the scope was anywhere on that way, and stays short of any instrument
    or tissue that has come into it since.
    """

    def __init__(
        self, view: Tip, trail: Trail, trocar: Array, settings: FollowerSettings, asked_s: float
    ) -> None:
        self._view, self._trail, self._trocar = view, trail, trocar
        self._least_m = settings.insertion_range_m[0] + _NEARLY_M
        self._clearance_m = settings.min_tissue_distance_m
        self._smoothing = JerkLimiter(settings.max_tip_jerk_m_s3)
        self._corners: list[Array] = []
        """The shaft's directions that are still to be passed. The next one is the last."""
        self.asked_s = asked_s
        self.has_begun = False
        self.is_blocked = False
        """Something keeps it from the stored view."""

    def task(self, scene: SceneModel, speeds: tuple[float, float], elapsed_s: float) -> Task | None:
        """None at the end. `speeds` are the most that it may pivot and advance by."""
        tip = scene.tip
        if not self.has_begun:
            self.has_begun, self._corners = True, self._trail.corners(_STRAIGHT_M)
        insertion, stored_m = tip.insertion(self._trocar), self._view.insertion(self._trocar)
        corners, trail = self._corners, self._trail
        aside = complex(*corners[-1].dot(tip.rotation[:, :2])) * insertion
        if len(corners) > 1 and abs(aside) < _NEARLY_M:
            corners.pop()
        is_turning = len(corners) > 1 or abs(aside) > _NEARLY_M
        shafts = trail.shafts if is_turning else trail.shafts[:1]
        free_m = _free_insertion_m(shafts, scene.tracks.nearest_points(_AHEAD_M) - self._trocar)
        free_m = min(
            free_m, scene.tissue.free_insertion_m(shafts[::4], self._clearance_m + _STRAIGHT_M)
        )
        goal_m = min(stored_m, free_m, *[insertion, *trail.insertions_m] * is_turning)
        ahead = max(goal_m, min(self._least_m, stored_m)) - insertion
        self.is_blocked = free_m < stored_m - _NEARLY_M
        roll = float(pin.log3(tip.rotation.T @ self._view.rotation)[2])

        wanted = AT_REST
        is_short = abs(ahead) > (_NEARLY_M if self.is_blocked else _ARRIVED_M)
        if is_turning or is_short or abs(aside) > _ARRIVED_M or abs(roll) > _ARRIVED_RAD:
            speed = CALM_GAIN_HZ * (abs(aside) + _NEARLY_M * (len(corners) > 1))
            sideways = unit(aside) * min(speed, speeds[0] * insertion) * (ahead > -_NEARLY_M)
            advance = max(-speeds[1], min(speeds[1], ahead * CALM_GAIN_HZ))
            wanted = (sideways.real, sideways.imag, advance)
        if (velocity := self._smoothing.follow(wanted, elapsed_s)) is None:
            return None
        rolling = max(-_ROLL_RAD_S, min(_ROLL_RAD_S, roll * 2 * CALM_GAIN_HZ))
        return pivot_task(velocity, insertion, _ROLL_ROW, rolling)


def _free_insertion_m(shafts: Array, points: Array) -> float:
    """How deep the scope may be in all these directions. `points` are from the trocar."""
    along = points.dot(shafts.T)
    is_in_the_way = (points**2).sum(1)[:, None] - along**2 < _ASIDE_M**2
    return float(along[is_in_the_way].min(initial=math.inf)) - _AHEAD_M
