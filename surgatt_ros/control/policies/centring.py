"""Plain centring: the rival that the assistant is compared with."""

import math

from surgatt_ros.control.policies.settings import PolicySettings
from surgatt_ros.control.scene.scene import Scene
from surgatt_ros.control.view import View

_CENTROID_LAG_S = 0.14  # The mean age of the boxes in the heatmap.


class Centring:
    """Brings the target's box to the centre briskly, wherever it goes."""

    def __init__(self, settings: PolicySettings) -> None:
        self._settings = settings

    def view(self, scene: Scene) -> View | None:
        """The box, from the distance at which it has the wanted size."""
        if not scene.frame.valid or scene.exchange.is_awaited:
            return None
        settings, frame = self._settings, scene.frame
        if settings.target_source == "centroid":
            point_m = scene.locate(frame.centroid, _CENTROID_LAG_S)
        else:
            point_m = scene.locate(frame.box[:2])
        profile = settings.profile(scene.intention)
        size = math.sqrt(frame.box[2] * frame.box[3] / frame.aspect)
        depth_m = scene.camera.project(point_m)[1]
        return View(
            point_m,
            depth_m * size / (settings.zoom_box_size * profile.zoom) or None,
            dead_zone=(settings.start_error, settings.start_error),
            tolerance=settings.stop_error,
            gain_hz=settings.gain_hz,
            speed=profile.speed,
        )
