"""Insertion that keeps the work at a distance, and keeps off the tissue."""

import math

from surgatt_ros.control.planning.assistant.settings import AssistantSettings
from surgatt_ros.control.scene.depth import Depth

_GAIN_HZ = 1.2
_START, _ALONG, _WIDEN = 0.35, 0.25, 0.05  # Log ratios of the depth to the wanted depth.
_DWELL_S = 2.0
_WORTH_M, _ARRIVED_M = 0.005, 0.0015
_CREEP_M_S = 0.001
_SIGMAS = 2.0
_LIMIT_MARGIN_M = 0.002
_MOVED_BY_HAND_M = 0.003


class Zoom:
    def __init__(self, settings: AssistantSettings) -> None:
        self._settings = settings
        self.chosen_m: float | None = None
        """The depth that the surgeon has jogged to."""
        self.direction = 0
        """1 while it inserts, and -1 while it retracts."""
        self.room_m = math.inf
        """From the scope's tip to the work, less the depth's error."""
        self._off_s = 0.0
        self._placed_m = self._last_m = -1.0

    def pause(self) -> None:
        self.direction, self._off_s = 0, 0.0

    def note(self, insertion_m: float) -> None:
        """Call in each cycle of tracking. What changed the insertion between them was a person."""
        if abs(insertion_m - self._last_m) > _MOVED_BY_HAND_M:
            self._placed_m = insertion_m
        self._last_m = insertion_m

    def is_crowded(self, insertion_m: float) -> bool:
        """Whether the work is too near, and retracting can mend that."""
        least_m = self._settings.insertion_range_m[0] + 2 * _LIMIT_MARGIN_M
        return self.room_m < self._least_room_m() and insertion_m > least_m

    def rate(
        self,
        depth: Depth,
        gap_m: float,
        insertion_m: float,
        *,
        closer: float,
        widening: float,
        may_insert: bool,
        is_panning: bool,
        elapsed_s: float,
    ) -> float:
        """The wanted speed of insertion. `gap_m` is how much deeper than the scope the work is."""
        settings = self._settings
        if not (settings.auto_zoom and depth.is_known):
            self.pause()
            self.room_m = math.inf
            return 0.0
        self.room_m = gap_m * (1 - depth.error)
        needed_m = depth.metres * widening
        wanted_m = max(self.chosen_m or settings.working_distance_m / closer, needed_m)
        least, most = settings.insertion_range_m
        deepest_m = min(most - _LIMIT_MARGIN_M, self._placed_m + settings.max_zoom_in_m)
        spare_m = gap_m - settings.min_tissue_distance_m / (1 - _SIGMAS * depth.error)
        ahead_m = depth.metres - wanted_m
        if ahead_m > 0:
            ahead_m = max(min(ahead_m, spare_m, deepest_m - insertion_m), 0.0) * may_insert
        if is_crowded := self.is_crowded(insertion_m):
            ahead_m = min(ahead_m, self.room_m - self._least_room_m() - _WORTH_M)
        ahead_m = max(ahead_m, min(least + _LIMIT_MARGIN_M - insertion_m, 0.0))

        ratio = abs(math.log(depth.metres / wanted_m))
        self._off_s = self._off_s + elapsed_s if ratio > _START else 0.0
        is_due = self._off_s > _DWELL_S or (is_panning and ratio > _ALONG)
        is_urgent = is_crowded or (is_panning and math.log(max(widening, 1.0)) > _WIDEN)
        if ahead_m * self.direction < _ARRIVED_M:
            self.direction = 0
        if not self.direction and abs(ahead_m) > _WORTH_M and (is_due or is_urgent):
            self.direction = 1 if ahead_m > 0 else -1
        return self.direction * max(abs(ahead_m) * _GAIN_HZ, _CREEP_M_S)

    def _least_room_m(self) -> float:
        """A surgeon who jogs in close is not pushed back out."""
        return min(self._settings.min_tissue_distance_m, 0.5 * (self.chosen_m or math.inf))
