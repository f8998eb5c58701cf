"""The assistant: it frames the work as a practised human would, and lets a withdrawal go."""

from surgatt_ros.control.policies.framing import Framing
from surgatt_ros.control.policies.settings import PolicySettings
from surgatt_ros.control.scene.geometry import Place, stretch
from surgatt_ros.control.scene.scene import Scene
from surgatt_ros.control.scene.tracks import Track
from surgatt_ros.control.view import CALM_SPEED, Urgency, View

_CHOSEN_TOLERANCE = 0.015  # In image widths, about a place that the surgeon has chosen.
_NEW_S = 1.0  # An instrument that was first seen so lately is still coming in.


class Assistant:
    """Keeps the working tip where the surgeon wants it, and a second instrument in view."""

    def __init__(self, settings: PolicySettings) -> None:
        self._settings = settings
        self._framing = Framing(settings.second_instrument_m)
        self._work: Track | None = None
        self._left: Track | None = None  # The last work, if it went out of the picture.
        self._arriving: Track | None = None
        self._is_doubtful = False

    def view(self, scene: Scene) -> View | None:
        """The shot of the working instrument, unless that is on its way out or in."""
        if (work := scene.work) is None:
            return None
        if not scene.frame.valid or scene.exchange.is_awaited:
            return self._look_after(scene.exchange.tool or work, scene)
        shot = self._framing.compose(scene, work, self._work)
        place, depth_m = scene.camera.project(work.tip_m)
        self._note_arrival(work, place - shot.place)
        if self._is_away(work, scene) or scene.is_correcting:
            return None
        chosen, profile = scene.correction, self._settings.profile(scene.intention)
        distance_m = chosen.distance_m or self._settings.working_distance_m / profile.zoom
        return View(
            work.tip_m,
            distance_m if work.depth.is_known else None,
            least_distance_m=depth_m * shot.widening,
            place=shot.place,
            horizon_rad=chosen.horizon_rad,
            instrument=work,
            urgency=Urgency.RELUCTANT if self._is_doubtful else shot.urgency,
            tolerance=_CHOSEN_TOLERANCE if chosen.place else None,
            speed=CALM_SPEED * profile.speed,
        )

    def _look_after(self, lost: Track, scene: Scene) -> View | None:
        """Towards an instrument that was just seen to work its way out of the picture.

        The scope goes no further than to where it was last seen, so it never searches.
        """
        is_fresh = lost.id and lost in scene.instruments and lost is not self._arriving
        if not (is_fresh and lost.was_at_edge) or lost.withdrawal.is_likely or self._is_doubtful:
            return None
        if lost.withdrawal.is_sure or scene.is_correcting:
            return None
        speed = CALM_SPEED * self._settings.profile(scene.intention).speed
        horizon_rad = scene.correction.horizon_rad
        return View(lost.tip_m, horizon_rad=horizon_rad, urgency=Urgency.PRESSING, speed=speed)

    def _note_arrival(self, work: Track, error: Place) -> None:
        """After a withdrawal, what comes in at the edge is not met half-way."""
        last, self._work = self._work, work
        if last and last is not work:
            if last.withdrawal.is_sure or last.withdrawal.is_possible or last is self._arriving:
                self._left = last
            is_new = work.seen_s - work.born_s < _NEW_S
            if self._left and is_new and work.born_s > self._left.born_s:
                self._arriving = work
        has_arrived = work.withdrawal.has_paused or stretch(error, self._settings.dead_zone) < 1
        if work is self._arriving and has_arrived:
            self._arriving = None

    def _is_away(self, work: Track, scene: Scene) -> bool:
        """A pan that began in doubt is given up as readily as it would have been put off."""
        is_uncommitted = self._is_doubtful or not scene.is_panning
        self._is_doubtful = work.withdrawal.is_possible and is_uncommitted
        if work.withdrawal.is_sure or work is self._arriving:
            return True
        self._left = None
        return work.withdrawal.is_likely and (self._is_doubtful or not scene.is_panning)
