"""How well a closed loop assisted: its framing, its distance, and its obedience to the surgeon.

A measure is None if the run has nothing to take it from.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pinocchio as pin
from scipy.spatial import KDTree

from surgatt_ros.control.robot import Array
from surgatt_ros.sim.rig import PERIOD_S
from surgatt_ros.sim.scene import optics, truth
from surgatt_ros.sim.scene.world import Scene, State

_AT_REST_S, _OFFSET_KEPT_S = 0.2, 10.0  # After a jog.


def summarise(
    scene: Scene, states: Sequence[State], depths_m: Mapping[int, float | None]
) -> dict[str, Any]:
    """`depths_m` has the planner's estimates, by cycle."""
    tips = np.array([truth.very_tips(scene, state) for state in states])
    working = [scene.scenario.working_at(cycle * PERIOD_S) for cycle in range(len(states))]
    work = tips[np.arange(len(states)), working]
    errors = [abs(depth / work[cycle, 2] - 1) for cycle, depth in depths_m.items() if depth]
    recall_mm, recall_deg = _recall_error(scene, states)
    figures = {
        "all_tips_in_view_fraction": optics.is_in_view(optics.project(tips)).all(1).mean(),
        "tissue_clearance_min_mm": _clearance_m(scene, states) * 1e3,
        "depth_known_fraction": len(errors) / max(len(depths_m), 1),
        "depth_error_p95": np.percentile(errors, 95) if errors else None,
        "depth_error_max": max(errors, default=None),
        "withdrawal_shift": _withdrawal_shift(scene, states),
        "offset_error": _offset_error(scene, optics.project(work)),
        "recall_error_mm": recall_mm,
        "recall_error_deg": recall_deg,
    }
    return {name: None if v is None else round(float(v), 4) for name, v in figures.items()}


def _cycle(time_s: float) -> int:
    return round(time_s / PERIOD_S)


def _clearance_m(scene: Scene, states: Sequence[State]) -> float:
    surface = KDTree(np.vstack([part.points.reshape(-1, 3) for part in scene.site.parts]))
    lenses = [scene.body.actInv(state.camera.translation) for state in states]
    return float(surface.query(lenses)[0].min())


def _withdrawal_shift(scene: Scene, states: Sequence[State]) -> float | None:
    """How far the place that the instrument left then moved in the picture, in widths."""
    withdrawal = scene.scenario.withdrawal
    if not withdrawal or not (after := states[_cycle(withdrawal.time_s) :]):
        return None
    places = optics.project(np.array([state.camera.actInv(after[0].tips[0]) for state in after]))
    return float(np.linalg.norm(places - places[0], axis=1).max())


def _offset_error(scene: Scene, places: Array) -> float | None:
    """From where the first jog left the work in the picture, to where it is 10 s on, in widths."""
    jogs = scene.scenario.jogs
    if not jogs or (last := _cycle(jogs[0].end_s + _OFFSET_KEPT_S)) >= len(places):
        return None
    return math.dist(places[_cycle(jogs[0].end_s + _AT_REST_S)], places[last])


def _recall_error(scene: Scene, states: Sequence[State]) -> tuple[float, float] | tuple[None, None]:
    """From the stored view to the last recall's, at the next command or else at the end."""
    commands = [one for one in scene.scenario.commands if _cycle(one.time_s) < len(states)]
    views = [*(states[_cycle(one.time_s)].camera for one in commands), states[-1].camera]
    stored = error = None
    for command, view, next_view in zip(commands, views, views[1:], strict=False):
        if command.order == "store_view":
            stored = view
        elif command.order == "recall_view" and stored is not None:
            error = stored.actInv(next_view)
    if error is None:
        return None, None
    return math.hypot(*error.translation) * 1e3, math.degrees(math.hypot(*pin.log3(error.rotation)))
