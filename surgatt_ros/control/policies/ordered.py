"""The view that the surgeon has ordered. It takes the place of any policy until resume."""

from dataclasses import replace

import numpy as np

from surgatt_ros.control.messages import Shot
from surgatt_ros.control.policies.framing import with_equal
from surgatt_ros.control.policies.settings import PolicySettings
from surgatt_ros.control.scene.scene import Leaving, Scene, SceneInstrument
from surgatt_ros.control.view import PROMPT_GAIN_HZ, Urgency, View

_THERE = 0.06  # In image widths. From then on the view is kept calmly.
_FAR_M = 1.0  # Further than any scope retracts.


class Ordered:
    """Goes to the view at once, and then keeps it. A withdrawn instrument is still let go."""

    def __init__(self, shot: Shot, settings: PolicySettings) -> None:
        self.shot, self._settings = shot, settings
        self._is_there = False

    def view(self, scene: Scene) -> View | None:
        """None while no instrument of the ordered hand is known."""
        if (view := self._wanted(scene)) is None:
            return None
        view = replace(view, horizon_rad=scene.correction.horizon_rad)
        error = scene.camera.project(view.point_m)[0] - view.place
        self._is_there |= abs(error) < _THERE and not scene.is_panning
        if self._is_there:
            return view
        return replace(view, urgency=Urgency.PRESSING, gain_hz=PROMPT_GAIN_HZ)

    def _wanted(self, scene: Scene) -> View | None:
        camera = scene.camera
        present = [one for one in scene.instruments if one.leaving < Leaving.SURELY]
        present.sort(key=lambda one: (not one.in_view, not one.working, one.since_s))
        if self.shot == "overview":
            ahead = camera.position + camera.rotation[:, 2] * self._settings.working_distance_m
            tips_m = [one.tip_m for one in present if one.in_view] or [ahead]
            return View(np.mean(tips_m, 0), least_distance_m=_FAR_M, speed=1.0)
        if self.shot != "follow_both":
            named = (one for one in present if self.shot == f"follow_{one.hand}")
            return self._of(one) if (one := next(named, None)) else None
        if not present:
            return None
        first, *rest = present
        second = min(rest, key=lambda one: one.hand == first.hand, default=None)
        if not (both := second and with_equal(scene, first, second)):
            return self._of(first)
        least_m = camera.project(first.tip_m)[1] * both.widening
        view = self._of(first)
        return replace(view, least_distance_m=least_m, place=both.place, urgency=both.urgency)

    def _of(self, one: SceneInstrument) -> View:
        is_zoomed = self._settings.auto_zoom and one.has_depth and one.in_view
        distance_m = self._settings.working_distance_m if is_zoomed else None
        return View(one.tip_m, distance_m, instrument=one if one.in_view else None)
