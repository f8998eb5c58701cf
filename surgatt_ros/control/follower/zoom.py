"""Insertion that gives a view its distance, and keeps off the tissue whatever the view asks."""

import math

from surgatt_ros.control.follower.pan import Subject
from surgatt_ros.control.follower.settings import FollowerSettings
from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.geometry import ramp
from surgatt_ros.control.scene.model import SceneModel
from surgatt_ros.control.view import Urgency, View

_GAIN_HZ = 1.2  # The rate at which the last of the error decays.
_START = 0.35  # The log ratio of the depth to the wanted one that starts a zoom,
_DWELL_S = 2.0  # once it has lasted so long.
_ALONG = 0.25  # The ratio that starts one along with a pan,
_WIDEN = 0.05  # and that to the least distance which does.
_WORTH_M = 0.005  # No zoom is shorter,
_ARRIVED_M = 0.0015  # and each ends this short of its goal.
_CREEP_M_S = 0.001  # The least speed, so that it ends.
_NEAR_PLACE = 0.15  # In image widths. A pan must be this near its end before the scope inserts,
_STEADY = 0.08  # and the point slower than this, in widths a second.
_UNSEEN_M = 0.015  # To spare when it inserts, since the nearest tissue may be beside the picture.
_SIGMAS = 2.0  # Of the depth, to spare.
_LIMIT_MARGIN_M = 0.002  # From each end of the insertion range.
_MOVED_BY_HAND_M = 0.003  # More than a stop for safety coasts.


class Zoom:
    """It may always retract, along its own shaft. It inserts only if auto_zoom is on."""

    def __init__(self, settings: FollowerSettings, scene: SceneModel, trocar: Array) -> None:
        self._settings, self._scene, self._trocar = settings, scene, trocar
        self._direction = 0  # 1 while it inserts, and -1 while it retracts.
        self._off_s = 0.0
        self._placed_m = self._last_m = -1.0
        self.is_as_placed = True
        """Whether the scope still lies where someone else left it."""
        self.pan_share = 1.0
        """Of a pan's speed. The scope backs off before it turns towards work that is too near."""

    def stop(self) -> None:
        """End the zoom, and its dwell."""
        self._direction, self._off_s, self.pan_share = 0, 0.0, 1.0

    def note(self, insertion_m: float) -> None:
        """Call in each cycle of tracking. What changed the insertion between them was a person."""
        if abs(insertion_m - self._last_m) > _MOVED_BY_HAND_M:
            self._placed_m = insertion_m
        self._last_m = insertion_m

    def room_behind_m(self, insertion_m: float) -> float:
        """How far it can retract from there."""
        return max(insertion_m - self._settings.insertion_range_m[0] - _LIMIT_MARGIN_M, 0.0)

    def speed(self, view: View, subject: Subject, way: Array, frame_s: float) -> float:
        """The wanted speed of insertion, in m/s.

        `way` has the shaft's direction and, during a pan, those that it is about to take.
        """
        is_panning, depth_m = len(way) > 1, subject.depth_m
        wanted_m = max(view.distance_m or depth_m, view.least_distance_m)
        is_placed = not is_panning or abs(subject.place - view.place) < _NEAR_PLACE
        may_insert = self._settings.auto_zoom and is_placed and abs(subject.drift) < _STEADY
        ahead_m = depth_m - wanted_m if may_insert else min(depth_m - wanted_m, 0.0)
        ahead_m, is_crowded = self._allowed(ahead_m, way, view)

        ratio = abs(math.log(depth_m / wanted_m))
        self._off_s = self._off_s + frame_s if ratio > _START else 0.0
        is_narrow = view.least_distance_m > depth_m * math.exp(_WIDEN)
        is_due = self._off_s > _DWELL_S or (is_panning and (ratio > _ALONG or is_narrow))
        is_due |= is_narrow and (view.urgency >= Urgency.CALLED_FOR or ratio > _START)
        if ahead_m * self._direction < _ARRIVED_M:
            self._direction = 0
        if not self._direction and abs(ahead_m) > _WORTH_M and (is_due or is_crowded):
            self._direction = 1 if ahead_m > 0 else -1
        return self._direction * max(abs(ahead_m) * _GAIN_HZ, _CREEP_M_S)

    def _allowed(self, ahead_m: float, way: Array, view: View) -> tuple[float, bool]:
        """As much of an advance as there is room for, and whether there is too little already."""
        settings, scene, insertion_m = self._settings, self._scene, self._last_m
        stand_off_m, behind_m = settings.min_tissue_distance_m, self.room_behind_m(insertion_m)
        deepest_m = settings.insertion_range_m[1] - _LIMIT_MARGIN_M
        free_m = scene.tissue.free_insertion_m(way, stand_off_m)
        room_m = min(deepest_m, self._placed_m + settings.max_zoom_in_m, free_m - _UNSEEN_M)
        room_m -= insertion_m
        # A scope that the surgeon has put nearer stays there, until it has to move.
        self.is_as_placed &= len(way) == 1 and not self._direction
        is_too_deep = free_m < insertion_m and not self.is_as_placed
        retreat_m = insertion_m - free_m + _WORTH_M if is_too_deep else 0.0
        is_moving = len(way) > 1 or bool(settings.auto_zoom and view.distance_m)
        sure_m, spare_m = self._gap_to_work_m(is_moving)
        room_m, self.pan_share = min(room_m, spare_m), 1.0
        # A surgeon who jogs in close is not pushed back out.
        least_m = min(stand_off_m, 0.5 * (scene.correction.distance_m or math.inf))
        if sure_m < least_m and behind_m > _LIMIT_MARGIN_M:
            retreat_m = max(retreat_m, least_m - sure_m + _WORTH_M)
            self.pan_share = ramp(sure_m, least_m / 2, least_m)
        ahead_m = min(ahead_m, -retreat_m or max(room_m, 0.0))
        return max(ahead_m, -behind_m), retreat_m > 0

    def _gap_to_work_m(self, is_moving: bool) -> tuple[float, float]:
        """How far beyond the scope's tip the work surely lies, and how much of that is spare."""
        work, insertion_m = self._scene.work, self._last_m
        if not work:
            return math.inf, math.inf
        stand_off_m = self._settings.min_tissue_distance_m
        # What it has inserted by itself, it gives back once the work may have climbed unseen.
        trusted_m = self._placed_m + stand_off_m
        sure_m = max(work.least_reach_m(self._scene.time_s), trusted_m) - insertion_m
        spare_m = sure_m - stand_off_m
        if is_moving and work.depth.is_a_bound:
            gap_m, error = math.dist(work.tip_m, self._trocar) - insertion_m, work.depth.error
            sure_m = min(sure_m, gap_m * (1 - error))
            spare_m = min(spare_m, gap_m - stand_off_m / (1 - _SIGMAS * error))
        return sure_m, spare_m
