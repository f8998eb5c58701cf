"""The surgeon's orders: hold, resume, store a view, and recall it."""

import math

import numpy as np
import pinocchio as pin

from surgatt_ros.control.messages import Answer
from surgatt_ros.control.planning.glide import AT_REST, Glide
from surgatt_ros.control.planning.servo import Task, pivot_task
from surgatt_ros.control.robot import Array, Tip

PEDAL_PATIENCE_S = 5.0
"""How long a recall waits for the pedal. A forgotten one must not surprise a later press."""
_GAIN_HZ = 1.6
_ROLL_RAD_S = 0.4
_ARRIVED_M, _ARRIVED_RAD = 2e-4, 2e-3
_NEARLY_M = 0.004
_ROLL_ROW = np.array([0, 0, 0, 0, 0, 1.0])


class Recall:
    """The way to a stored view. It retracts before it turns, and turns before it inserts."""

    def __init__(self, view: Tip, trocar: Array, max_jerk_m_s3: float, asked_s: float) -> None:
        self._view, self._trocar = view, trocar
        self._glide = Glide(max_jerk_m_s3)
        self.asked_s = asked_s
        self.has_begun = False

    def task(self, tip: Tip, speeds: tuple[float, float], elapsed_s: float) -> Task | None:
        """None on arrival. `speeds` are the most that it may pivot and advance by."""
        self.has_begun = True
        insertion = tip.insertion(self._trocar)
        x, y, _ = (self._view.shaft.dot(tip.rotation) * insertion).tolist()
        aside, ahead = math.hypot(x, y), self._view.insertion(self._trocar) - insertion
        roll = float(pin.log3(tip.rotation.T @ self._view.rotation)[2])
        wanted = AT_REST
        if max(aside, abs(ahead)) > _ARRIVED_M or abs(roll) > _ARRIVED_RAD:
            gain = min(_GAIN_HZ, speeds[0] * insertion / (aside + 1e-9)) * (ahead > -_NEARLY_M)
            advance = max(-speeds[1], min(speeds[1] * (aside < _NEARLY_M), ahead * _GAIN_HZ))
            wanted = (x * gain, y * gain, advance)
        if (velocity := self._glide.follow(wanted, elapsed_s)) is None:
            return None
        rolling = max(-_ROLL_RAD_S, min(_ROLL_RAD_S, roll * 2 * _GAIN_HZ))
        return pivot_task(velocity, insertion, _ROLL_ROW, rolling)


class Orders:
    """What the surgeon has asked for. It lasts from one press of the pedal to the next."""

    def __init__(self, trocar: Array) -> None:
        self._trocar = trocar
        self._view: Tip | None = None
        self.is_held = False
        self.recall: Recall | None = None

    def hold(self) -> Answer:
        self.is_held, self.recall = True, None
        return Answer(True, "The view is held until resume.")

    def resume(self) -> Answer:
        self.is_held, self.recall = False, None
        return Answer(True, "The scope follows again, while the pedal is pressed.")

    def store_view(self, tip: Tip | None) -> Answer:
        if tip is None:
            return Answer(False, "No joint states are arriving, so no view was stored.")
        self._view = tip
        return Answer(True, "The view is stored.")

    def recall_view(self, max_jerk_m_s3: float, now_s: float) -> Answer:
        if self._view is None:
            return Answer(False, "No view is stored: use store_view first.")
        self.recall = self.recall or Recall(self._view, self._trocar, max_jerk_m_s3, now_s)
        self.recall.asked_s = now_s
        return Answer(
            True,
            f"The scope goes to the stored view, and holds it until resume. It needs the pedal "
            f"within {PEDAL_PATIENCE_S:g} s.",
        )

    def is_recalling(self, is_armed: bool, is_overruled: bool, now_s: float) -> bool:
        """A jog or a fault ends a recall, and so does the pedal's release. The view then holds."""
        if (recall := self.recall) is None:
            return False
        is_late = not 0 <= now_s - recall.asked_s <= PEDAL_PATIENCE_S
        if is_overruled or (not is_armed if recall.has_begun else is_late):
            self.recall = None
            return False
        self.is_held |= is_armed
        return is_armed
