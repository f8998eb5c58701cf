"""Which second instrument belongs in the picture, and in what part."""

from typing import NamedTuple

from surgatt_ros.control.scene.geometry import Place
from surgatt_ros.control.scene.scene import Leaving, Scene, SceneInstrument

_JOIN_S = 1.0  # For which a helper must keep its place beside the work,
_JOIN_M = 0.008  # to within the strokes of two hands,
_JOIN_M_S = 0.012  # once it has slowed to this against it. One that turns round stays for less.
_STAY = 1.25  # Once in the shot, it may go this many times as far,
_PASSING_M_S = 0.02  # but no faster than this against the work.
_ALIKE_S = 0.7  # Two hands are equals once their instruments have been alike for so long,
_DOUBT_S = 2.0  # and stay so through this much doubt about their types.


class Partner(NamedTuple):
    """A second instrument."""

    instrument: SceneInstrument
    is_equal: bool
    """The hands share the task, as two graspers do. Otherwise it only helps, by holding."""


class Partners:
    """A helper has kept near the work, and is not passing. An equal may go wherever it likes."""

    def __init__(self, near_m: float) -> None:
        self._near_m = near_m
        self._beside: dict[int, tuple[float, Place]] = {}  # Since when, and where in metres.
        self._pair: set[int] = set()  # The ids of the work and its helper.
        self._alike_s = self._time_s = 0.0

    def choose(self, scene: Scene, work: SceneInstrument) -> Partner | None:
        """The partner in this frame."""
        others = [
            one for one in scene.instruments if one is not work and one.leaving < Leaving.SURELY
        ]
        helper, equal = self._helper(scene, work, others), self._equal(scene, work, others)
        self._pair = {work.id, helper.id} if helper else set()
        if equal and self._near_m:
            return Partner(equal, is_equal=True)
        return Partner(helper, is_equal=False) if helper else None

    def _equal(
        self, scene: Scene, work: SceneInstrument, others: list[SceneInstrument]
    ) -> SceneInstrument | None:
        elapsed_s, self._time_s = min(abs(scene.time_s - self._time_s), _ALIKE_S), scene.time_s
        hands = (one for one in others if {one.hand, work.hand} == {"left", "right"})
        other = min(hands, key=lambda one: one.id, default=None)  # The one that was there first.
        if other and all(one.in_view and not one.went_over_edge for one in (other, work)):
            is_alike = other.passive == work.passive and (work.passive or other.type == work.type)
            self._alike_s += elapsed_s if is_alike else -elapsed_s
            self._alike_s = min(max(self._alike_s, 0.0), _DOUBT_S)
        return other if self._alike_s > _ALIKE_S else None

    def _helper(
        self, scene: Scene, work: SceneInstrument, others: list[SceneInstrument]
    ) -> SceneInstrument | None:
        camera, time_s = scene.camera, work.seen_s
        place, depth_m = camera.project(work.tip_m)
        width_m = depth_m / camera.field.focal
        before, self._beside, apart_m = self._beside, {}, {}
        for one in others:
            offset_m = (camera.project(one.tip_m)[0] - place) * width_m
            speed_m_s = abs(camera.flow(one.tip_m, one.drift_m_s - work.drift_m_s)) * width_m
            if one.in_view and abs(offset_m) < self._near_m and speed_m_s < _JOIN_M_S:
                since = before.get(one.id, (time_s, offset_m))
                has_moved = abs(offset_m - since[1]) > _JOIN_M
                self._beside[one.id] = (time_s, offset_m) if has_moved else since
                if time_s - self._beside[one.id][0] > _JOIN_S:
                    apart_m[one] = abs(offset_m)
            is_passing = speed_m_s > _PASSING_M_S + work.stroke_m_s and not one.in_step
            is_near = abs(offset_m) <= self._near_m * _STAY and time_s - one.seen_s < _DOUBT_S
            if {work.id, one.id} == self._pair and is_near and not is_passing:
                apart_m[one] = 0.0
        return min(apart_m, key=apart_m.__getitem__, default=None)
