"""Where the work should be in the picture, and how wide that must be for a second instrument."""

from typing import NamedTuple

from surgatt_ros.control.scene.geometry import CameraPose, FieldOfView, Place
from surgatt_ros.control.scene.scene import Scene
from surgatt_ros.control.scene.tracks import Track
from surgatt_ros.control.view import Urgency

_ROOMY = 0.72  # How far out the second working end is put, where 1 is the picture's edge.
_CRAMPED = 0.15  # So much further out, it calls for a pan,
_CRAMPED_S = 0.7  # if it will be there this soon.
_MAX_SHIFT = 0.42  # Of the way to it. The work stays nearer the centre than it is.
_MAX_ASIDE = 0.45  # Where 1 is the edge. The work needs room to move in.
_MAX_WIDENING = 1.8  # Of the distance, in one retraction.
_LAG_S = 0.5  # Of a calm pan, which therefore aims so far ahead.
_JOIN_S = 1.0  # For which a second instrument must keep its place beside the first,
_JOIN_M = 0.008  # to within the strokes of two hands,
_JOIN_M_S = 0.012  # once it has slowed to this against it. One that turns round stays for less.
_STAY = 1.25  # Once in the shot, it may go this many times as far,
_PASSING_M_S = 0.02  # but no faster than this against the work.


class Shot(NamedTuple):
    """A composition of the picture."""

    place: Place
    """For the working tip."""
    widening: float = 0.0
    """The least distance that shows both instruments, as a multiple of the present one."""
    urgency: Urgency = Urgency.USUAL


class Framing:
    """Makes room for a partner: an instrument that has kept near the work, and is not passing."""

    def __init__(self, near_m: float) -> None:
        self._near_m = near_m
        self._beside: dict[Track, tuple[float, Place]] = {}  # Since when, and where in metres.
        self._partner: Track | None = None
        self._home, self._roomy = 0j, _ROOMY

    def compose(self, scene: Scene, work: Track, last_work: Track | None) -> Shot:
        """The shot for this frame."""
        camera, home = scene.camera, scene.correction.place
        if self._partner is work:  # The attention has gone to the other hand.
            self._partner = last_work
        partner = self._partner = self._choose(scene.instruments, work, camera)
        is_corrected, self._home = home != self._home, home
        if is_corrected:
            self._roomy = _ROOMY
        if partner is None:
            return Shot(home)

        def outer(place: Place) -> Place:
            return max(place, place + partner.body, key=camera.field.edge)

        place = camera.project(partner.tip_m)[0]
        if is_corrected and home:  # The surgeon is content with the partner where it is.
            self._roomy = max(_ROOMY, camera.field.edge(outer(place)))
        drift = camera.flow(partner.tip_m, partner.drift_m_s)
        apart = outer(place + drift * _LAG_S - camera.project(work.tip_m)[0])
        shot = _shift(camera.field, home, apart, self._roomy)
        if partner.withdrawal.is_possible and not partner.is_in_step:
            return shot._replace(widening=min(shot.widening, 1.0))
        if camera.field.edge(outer(place + drift * _CRAMPED_S)) <= self._roomy + _CRAMPED:
            return shot
        return shot._replace(urgency=Urgency.PRESSING if partner.is_in_step else Urgency.CALLED_FOR)

    def _choose(self, tracks: list[Track], work: Track, camera: CameraPose) -> Track | None:
        place, depth_m = camera.project(work.tip_m)
        width_m, time_s = depth_m / camera.field.focal, work.seen_s
        apart_m = {
            track: (camera.project(track.tip_m)[0] - place) * width_m
            for track in tracks
            if track is not work and not track.withdrawal.is_sure
        }
        speeds_m_s = {
            track: abs(camera.flow(track.tip_m, track.drift_m_s - work.drift_m_s)) * width_m
            for track in apart_m
        }
        before, self._beside = self._beside, {}
        for track, offset_m in apart_m.items():
            if track.in_view and abs(offset_m) < self._near_m and speeds_m_s[track] < _JOIN_M_S:
                since = before.get(track, (time_s, offset_m))
                has_moved = abs(offset_m - since[1]) > _JOIN_M
                self._beside[track] = (time_s, offset_m) if has_moved else since
        if (partner := self._partner) and partner in apart_m:
            is_passing = speeds_m_s[partner] > _PASSING_M_S and not partner.is_in_step
            if abs(apart_m[partner]) <= self._near_m * _STAY and not is_passing:
                return partner
        settled = [one for one, (since_s, _) in self._beside.items() if time_s - since_s > _JOIN_S]
        return min(settled, key=lambda one: abs(apart_m[one]), default=None)


def _shift(field: FieldOfView, home: Place, apart: Place, roomy: float) -> Shot:
    """Shift from `home` just enough for a second end that is so far `apart` from the first."""
    if field.edge(home + apart) <= roomy:
        return Shot(home, (1 - _MAX_SHIFT) * field.edge(apart) / roomy)
    # By bisection, the greatest share of the way that fits. The shift must make up the rest.
    share = 0.0
    for halvings in range(1, 9):
        if field.edge(home + apart * (share + 0.5**halvings)) <= roomy:
            share += 0.5**halvings
    place = home - apart * min(1 - share, _MAX_SHIFT)
    most = max(_MAX_ASIDE, field.edge(home))
    widening = min((1 - _MAX_SHIFT) / max(share, 1e-3), _MAX_WIDENING)
    return Shot(place * min(1.0, most / max(field.edge(place), 1e-9)), widening)
