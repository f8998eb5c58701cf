"""The assistant: it frames the task as a practised human would."""

from dataclasses import replace

from surgatt_ros.control.policies.comings import Comings
from surgatt_ros.control.policies.framing import ROOMY, Composition, reach, with_equal, with_helper
from surgatt_ros.control.policies.partners import Partner, Partners
from surgatt_ros.control.policies.settings import IntentProfile, PolicySettings
from surgatt_ros.control.policies.stitch import Stitch
from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.geometry import stretch
from surgatt_ros.control.scene.scene import Leaving, Scene, SceneInstrument
from surgatt_ros.control.view import CALM_SPEED, PROMPT_GAIN_HZ, Urgency, View

_CHOSEN_TOLERANCE = 0.015  # In image widths, about a place that the surgeon has chosen.
_IN_PLACE = 0.5  # Of the dead zone. A new instrument that is so near has been taken up.
_LOOK_S = 2.0  # For which it looks towards an instrument that has gone over the picture's edge.
_STILL_AND_CLOSE = IntentProfile(zoom=1.5, speed=0.6, still=True)
_BY_VERB = {"clip": _STILL_AND_CLOSE, "cut": _STILL_AND_CLOSE, "pack": IntentProfile(zoom=0.65)}
"""How it frames an intention that `profiles` does not name."""


class Assistant:
    """Keeps the work where the surgeon wants it, and the other hand in view."""

    def __init__(self, settings: PolicySettings) -> None:
        self._settings = settings
        self._partners = Partners(settings.second_instrument_m)
        self._comings, self._stitch = Comings(), Stitch()
        self._home, self._roomy = 0j, ROOMY

    def view(self, scene: Scene) -> View | None:
        """Both hands, or else the work. The view stays while a thread is pulled."""
        if self._stitch.is_pulled(scene) or scene.is_correcting or (work := scene.work) is None:
            return None
        partner = self._partners.choose(scene, work)
        is_shared = partner and partner.is_equal and work.leaving < Leaving.SURELY
        if partner and is_shared and not scene.correction.place:
            if (work.in_view or partner.instrument.in_view) and (
                both := with_equal(scene, work, partner.instrument)
            ):
                return self._shot(work, scene, both)
            partner = None
        if not work.in_view:
            return self._look_after(work, scene)
        error = scene.camera.project(work.tip_m)[0] - scene.correction.place
        is_in_place = stretch(error, self._settings.dead_zone) < _IN_PLACE
        if self._comings.is_passing(work, scene, is_in_place):
            return None
        if self._comings.is_new:
            self._partners = Partners(self._settings.second_instrument_m)
            alone = Composition(scene.correction.place, urgency=Urgency.PRESSING)
            return replace(self._shot(work, scene, alone), gain_hz=PROMPT_GAIN_HZ)
        shot = self._compose(scene, work, partner)
        if self._comings.is_doubtful:
            shot = shot._replace(urgency=Urgency.RELUCTANT)
        return self._shot(work, scene, shot)

    def _compose(self, scene: Scene, work: SceneInstrument, partner: Partner | None) -> Composition:
        if (home := scene.correction.place) != self._home:
            self._home, self._roomy = home, ROOMY
            if home and partner:  # The surgeon is content with the partner where it is.
                edge = scene.camera.field.edge(reach(scene.camera, partner.instrument))
                self._roomy = max(ROOMY, edge)
        if partner is None:
            return Composition(home)
        return with_helper(scene, work, partner.instrument, self._roomy)

    def _shot(self, work: SceneInstrument, scene: Scene, shot: Composition) -> View:
        chosen, profile = scene.correction, self._profile(scene)
        distance_m = chosen.distance_m or self._settings.working_distance_m / profile.zoom
        is_still = profile.still and shot.urgency < Urgency.PRESSING
        return replace(
            self._view_of(work.tip_m, scene, Urgency.RELUCTANT if is_still else shot.urgency),
            distance_m=distance_m if self._settings.auto_zoom and work.has_depth else None,
            least_distance_m=scene.camera.project(work.tip_m)[1] * shot.widening,
            place=shot.place,
            instrument=work,
            tolerance=_CHOSEN_TOLERANCE if chosen.place else None,
        )

    def _look_after(self, lost: SceneInstrument, scene: Scene) -> View | None:
        """Towards an instrument that was just seen to work its way out of the picture.

        The scope goes no further than to where it was last seen, so it never searches.
        """
        is_fresh = lost.went_over_edge and scene.time_s - lost.seen_s <= _LOOK_S
        if not is_fresh or lost.leaving >= Leaving.LIKELY or self._comings.is_doubtful:
            return None
        return self._view_of(lost.tip_m, scene, Urgency.PRESSING)

    def _view_of(self, point_m: Array, scene: Scene, urgency: Urgency) -> View:
        speed, horizon_rad = CALM_SPEED * self._profile(scene).speed, scene.correction.horizon_rad
        return View(point_m, horizon_rad=horizon_rad, urgency=urgency, speed=speed)

    def _profile(self, scene: Scene) -> IntentProfile:
        return self._settings.profile(scene.intention, _BY_VERB)
