"""Plain centring: the rival that the assistant is compared with."""

from surgatt_ros.control.policies.settings import PolicySettings
from surgatt_ros.control.scene.scene import Scene
from surgatt_ros.control.view import View


class Centring:
    """Brings the target's box to the centre briskly, wherever it goes."""

    def __init__(self, settings: PolicySettings) -> None:
        self._settings = settings

    def view(self, scene: Scene) -> View | None:
        """The box, from the distance at which it has the wanted size."""
        if (target := scene.target) is None:
            return None
        settings = self._settings
        point_m = target.centroid_m if settings.target_source == "centroid" else target.box_m
        profile, depth_m = settings.profile(scene.intention), scene.camera.project(point_m)[1]
        distance_m = depth_m * target.size / (settings.zoom_box_size * profile.zoom)
        return View(
            point_m,
            distance_m if settings.auto_zoom and distance_m else None,
            dead_zone=(settings.start_error, settings.start_error),
            tolerance=settings.stop_error,
            gain_hz=settings.gain_hz,
            speed=profile.speed,
        )
