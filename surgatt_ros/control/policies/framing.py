"""Where the work should be in the picture, and how wide that must be for a second instrument."""

import math
from typing import NamedTuple

from surgatt_ros.control.scene.geometry import CameraPose, FieldOfView, Place, unit
from surgatt_ros.control.scene.scene import Scene, SceneInstrument
from surgatt_ros.control.view import Urgency

ROOMY = 0.72
"""How far out a working end is put, where 1 is the picture's edge."""
_CRAMPED = 0.15  # So much further out, it calls for a pan,
_CRAMPED_S = 0.7  # if it will be there this soon.
_MAX_SHIFT = 0.42  # Of the way to a helper. The work stays nearer the centre than it is.
_MAX_ASIDE = 0.45  # Where 1 is the edge. The work needs room to move in.
_MAX_WIDENING = 1.8  # Of the distance, in one retraction for a helper.
_LAG_S = 0.5  # Of a calm pan, which therefore aims so far ahead.
_PARTING_M_S = 0.005  # The scope does not retract for a helper that the work is leaving behind.
_BOTH_ROOMY = 0.62  # Two hands that both move need more room,
_BOTH_CRAMPED = 0.8  # and call for it sooner.
_GONE_M_S = 0.02  # How fast a hand is taken to go on out of view,
_GONE_M = 0.015  # and how far at most.


class Composition(NamedTuple):
    """How to show the work."""

    place: Place
    """For the working tip."""
    widening: float = 0.0
    """The least distance that shows both instruments, as a multiple of the present one."""
    urgency: Urgency = Urgency.USUAL


def reach(camera: CameraPose, one: SceneInstrument, after_s: float = 0.0) -> Place:
    """The outermost place of an instrument's working end, so much later."""
    place = camera.project(one.tip_m)[0] + camera.flow(one.tip_m, one.drift_m_s) * after_s
    return max(place, place + one.body, key=camera.field.edge)


def with_helper(
    scene: Scene, work: SceneInstrument, helper: SceneInstrument, roomy: float
) -> Composition:
    """Shift from the work's own place just enough to have the helper within `roomy`."""
    camera = scene.camera
    apart = camera.project(helper.tip_m)[0] - camera.project(work.tip_m)[0]
    apart += camera.flow(helper.tip_m, helper.drift_m_s) * _LAG_S
    apart = max(apart, apart + helper.body, key=camera.field.edge)
    shot = _shift(camera.field, scene.correction.place, apart, roomy)
    is_parting = math.dist(helper.drift_m_s, work.drift_m_s) > _PARTING_M_S + work.stroke_m_s
    if (helper.leaving or is_parting) and not helper.in_step:
        return shot._replace(widening=min(shot.widening, 1.0))
    if helper.in_step and camera.field.edge(reach(camera, helper, _CRAMPED_S)) > roomy + _CRAMPED:
        return shot._replace(urgency=Urgency.PRESSING)
    if camera.field.edge(camera.project(helper.tip_m)[0]) > roomy + _CRAMPED:
        return shot._replace(urgency=Urgency.CALLED_FOR)
    return shot


def with_equal(scene: Scene, work: SceneInstrument, other: SceneInstrument) -> Composition | None:
    """Centre what both hands take up, now and along their ways. None if no retraction would do."""
    camera, field = scene.camera, scene.camera.field
    place, depth_m = camera.project(work.tip_m)
    own, others = (_places(scene, one) for one in (work, other))
    if field.edge(own[0] - others[0]) / 2 > 1 + scene.room_behind_m / depth_m:
        return None
    xs, ys = zip(*((p.real, p.imag) for p in own + others), strict=True)
    middle = complex(min(xs) + max(xs), min(ys) + max(ys)) / 2
    widening = max(field.edge(p - middle) for p in own + others) / _BOTH_ROOMY
    # Until the picture is wide enough for both, the hand that works keeps its room.
    outermost = max((p - middle for p in own), key=field.edge)
    middle += outermost * max(0.0, 1 - _BOTH_CRAMPED / (field.edge(outermost) + 1e-9))
    if max(map(field.edge, own + others)) > _BOTH_CRAMPED:
        return Composition(place - middle, widening, Urgency.PRESSING)
    return Composition(place - middle, widening)


def _places(scene: Scene, one: SceneInstrument) -> list[Place]:
    """Its working end, now and soon. One that was lost at the edge has gone on beyond that."""
    camera = scene.camera
    place, depth_m = camera.project(one.tip_m)
    ahead = camera.flow(one.tip_m, one.drift_m_s) * _CRAMPED_S
    if one.went_over_edge and not one.in_view:
        gone_m = min((scene.time_s - one.seen_s) * _GONE_M_S, _GONE_M)
        ahead += unit(one.body) * gone_m / depth_m * camera.field.focal
    return [place, place + one.body, place + ahead, place + one.body + ahead]


def _shift(field: FieldOfView, home: Place, apart: Place, roomy: float) -> Composition:
    """Shift from `home` just enough for a second end that is so far `apart` from the first."""
    if field.edge(home + apart) <= roomy:
        return Composition(home, (1 - _MAX_SHIFT) * field.edge(apart) / roomy)
    # By bisection, the greatest share of the way that fits. The shift must make up the rest.
    share = 0.0
    for halvings in range(1, 9):
        if field.edge(home + apart * (share + 0.5**halvings)) <= roomy:
            share += 0.5**halvings
    place = home - apart * min(1 - share, _MAX_SHIFT)
    most = max(_MAX_ASIDE, field.edge(home))
    widening = min((1 - _MAX_SHIFT) / max(share, 1e-3), _MAX_WIDENING)
    return Composition(place * min(1.0, most / max(field.edge(place), 1e-9)), widening)
