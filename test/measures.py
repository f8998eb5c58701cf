"""What a run on the rig did, measured from the arm's joints and not from the planner's beliefs."""

import numpy as np
from rig import PERIOD_S, Rig

from surgatt_ros.control.solver.solver import AT_REST_M_S
from surgatt_ros.control.status import HolderState, PlannerState
from surgatt_ros.evaluation.measures import truth
from surgatt_ros.evaluation.measures.motion import Motion
from surgatt_ros.evaluation.measures.truth import SETTLED_WIDTHS  # noqa: F401


def true_arm(rig: Rig, start: int = 0) -> truth.TrueArm:
    """From cycle `start`, with the setpoints that the arm was sent as its joints."""
    trace, axis = rig.trace, rig.planner.solver.axis
    axis = trace.tips[0].shaft if axis is None else axis
    joints, tips = np.array(trace.setpoints[start:]), trace.tips[start:]
    times_s = np.arange(len(tips)) * PERIOD_S
    return truth.TrueArm(times_s, joints, tips, rig.robot, rig.planner.settings, rig.trocar, axis)


def rcm_error_m(rig: Rig) -> float:
    return float(true_arm(rig).rcm_errors_m().max())


def stranded_error_m(rig: Rig) -> float:
    """Of the worst setpoint. The arm would have ended there, had the holder died."""
    return max(rig.robot.tip(joints).rcm_error(rig.trocar) for joints in rig.trace.setpoints)


def starts(tips) -> int:
    """How often the tip got under way from rest."""
    motion = Motion()
    for step_m in np.diff([tip.position for tip in tips], axis=0):
        motion.move(step_m / PERIOD_S, PERIOD_S)
    return motion.starts


def jerks(tips):
    """From one cycle to the next."""
    return np.linalg.norm(np.diff([tip.position for tip in tips], 3, axis=0), axis=1) / PERIOD_S**3


def tip_speeds(rig: Rig):
    return np.linalg.norm(true_arm(rig).velocities_m_s(), axis=1)


def violations(rig: Rig, start: int = 0) -> list[str]:
    """The limits that the arm, or the setpoints that it was sent, exceeded from cycle `start`."""
    return list(truth.limit_violations(true_arm(rig, start))["limits_violated"])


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


def step_response(rig: Rig, start: int) -> tuple[float, float]:
    """The settling time in seconds and the share of overshoot, for a step at cycle `start`."""
    places = np.array(rig.trace.places[start:])
    times_s = np.arange(len(places)) * PERIOD_S
    work = truth.TrueWork(times_s, places, places, truth.Field(16 / 9), step_s=0.0)
    settling_s = truth.settling(work)["settling_time_s"]
    overshoot = -(places @ places[0]).min() / (places[0] @ places[0])
    return len(places) * PERIOD_S if settling_s is None else settling_s, max(0.0, float(overshoot))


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
