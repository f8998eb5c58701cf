"""What a run on the rig did, measured from the arm's joints and not from the planner's beliefs."""

from collections.abc import Sequence

import numpy as np
from rig import PERIOD_S, Rig

from surgatt_ros.control.planning.planner import AT_REST_M_S
from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.settings import MotionLimits
from surgatt_ros.control.status import HolderState, PlannerState

SETTLED_WIDTHS = 0.05
_STARTED_M_S = 2 * AT_REST_M_S


def _rate(values: Array) -> Array:
    return np.diff(values, axis=0) / PERIOD_S


def _length(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=-1)


def rcm_error_m(rig: Rig) -> float:
    return max(tip.rcm_error(rig.trocar) for tip in rig.trace.tips)


def stranded_error_m(rig: Rig) -> float:
    """Of the worst setpoint. The arm would have ended there, had the holder died."""
    return max(rig.robot.tip(joints).rcm_error(rig.trocar) for joints in rig.trace.setpoints)


def speeds(tips: Sequence[Tip]) -> Array:
    return _length(_rate(np.array([tip.position for tip in tips])))


def starts(tips: Sequence[Tip]) -> int:
    """How often the tip got under way from rest."""
    speeds_m_s = speeds(tips)
    is_moving = speeds_m_s[(speeds_m_s < AT_REST_M_S) | (speeds_m_s > _STARTED_M_S)] > _STARTED_M_S
    return int((np.diff(is_moving.astype(int), prepend=0) > 0).sum())


def jerks(tips: Sequence[Tip], cycles: int = 1) -> Array:
    """From positions that are so many `cycles` apart."""
    values = np.array([tip.position for tip in tips])
    for _ in range(3):
        values = (values[cycles:] - values[:-cycles]) / (cycles * PERIOD_S)
    return _length(values)


def tip_speeds(rig: Rig) -> Array:
    return speeds(rig.trace.tips)


def violations(rig: Rig, start: int = 0) -> list[str]:
    """The limits that the arm, or the setpoints that it was sent, exceeded from cycle `start`."""
    trace, axis = rig.trace, rig.planner.solver.axis
    axis = trace.tips[0].shaft if axis is None else axis
    joints = np.array(trace.setpoints[start:])
    tips = trace.tips[start:]
    return list(exceeded(rig.robot, rig.planner.settings, rig.trocar, axis, joints, tips))


def overstep_m(rig: Rig) -> float:
    """How far the tip went past the cone, which it began on the axis of, or the insertion range."""
    limits, tips = rig.planner.settings, rig.trace.tips
    insertion = np.array([tip.insertion(rig.trocar) for tip in tips])
    pivot = np.arccos(np.clip([tip.shaft @ tips[0].shaft for tip in tips], -1, 1))
    least, most = limits.insertion_range_m
    beyond = (pivot - limits.max_pivot_rad) * insertion
    return float(np.max([least - insertion, insertion - most, beyond], initial=0))


def faults(rig: Rig) -> set[str]:
    """Those that no silence of a part explains."""
    causes = [plan.cause for plan in rig.trace.plans if plan.state is PlannerState.FAULT]
    causes += [rig.holder.cause] * (rig.holder.state is HolderState.FAULT)
    names = {cause.reason.name for cause in causes}
    return {n for n in names if not (rig.silent and n.endswith(("SILENT", "HOLDER_FAULT")))}


def exceeded(
    robot: Robot,
    limits: MotionLimits,
    trocar: Array,
    pivot_axis: Array,
    joints: Array,
    tips: Sequence[Tip],
) -> dict[str, int]:
    """For each limit that a motion broke, the number of cycles in which it did."""
    positions = np.array([tip.position for tip in tips])
    shafts = np.array([tip.shaft for tip in tips])
    insertion = np.array([tip.insertion(trocar) for tip in tips])
    pivot = np.arccos(np.clip(shafts @ pivot_axis / _length(pivot_axis), -1, 1))
    least, most = limits.insertion_range_m
    excess = {
        "joint position": np.maximum(robot.lower - joints, joints - robot.upper).max(1),
        "joint speed": (np.abs(_rate(joints)) - robot.max_speed).max(1),
        "joint acceleration": (np.abs(_rate(_rate(joints))) - robot.max_acceleration).max(1),
        "tip speed": speeds(tips) - limits.max_tip_speed_m_s,
        "tip acceleration": _length(_rate(_rate(positions))) - limits.max_tip_acceleration_m_s2,
        "pivot speed": _length(_rate(shafts)) - limits.max_pivot_speed_rad_s,
        "pivot cone": pivot - limits.max_pivot_rad,
        "insertion": np.maximum(least - insertion, insertion - most),
    }
    counts = {name: int((values > 1e-6).sum()) for name, values in excess.items()}
    return {name: count for name, count in counts.items() if count}


def step_response(rig: Rig, start: int) -> tuple[float, float]:
    """The settling time in seconds and the share of overshoot, for a step at cycle `start`."""
    places = np.array(rig.trace.places[start:])
    outside = np.flatnonzero(_length(places) > SETTLED_WIDTHS)
    overshoot = -(places @ places[0]).min() / (places[0] @ places[0])
    return float(outside[-1] + 1) * PERIOD_S, max(0.0, float(overshoot))


def time_to_rest_s(rig: Rig, start: int) -> float:
    moving = np.flatnonzero(tip_speeds(rig)[start:] >= AT_REST_M_S)
    return float(moving[-1] + 1) * PERIOD_S if len(moving) else 0.0


def horizon_error_deg(rig: Rig, from_vertical_deg: float = 30.0) -> float:
    """The worst tilt of the image, while both the shaft and the view are that far from vertical."""
    worst, steepest = 0.0, np.cos(np.radians(from_vertical_deg))
    for tip in rig.trace.tips:
        x, y, z = (tip.rotation @ rig.optical)[2]
        if max(abs(z), abs(tip.shaft[2])) <= steepest:
            worst = max(worst, abs(np.degrees(np.arctan2(x, -y))))
    return worst
