"""What only a simulator knows of a run, and the measures that need it.

A simulated run is short, so each measure is a function of whole series. Times count from the
run's start. Places are in image widths from the picture's centre, with x right and y down.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.settings import MotionLimits
from surgatt_ros.evaluation.measures.motion import Figures, Motion

SETTLED_WIDTHS = 0.05  # From the centre, as docs/studies.md defines it.
_FAR_WIDTHS = 1.0  # An error counts as this at most, or a tip beside the lens would swamp the mean.
_AT_REST_S = 0.2  # The scope has stopped this long after a jog.
_OFFSET_KEPT_S = 10.0  # After a jog, as docs/studies.md defines `offset_error`.
_ROUNDING = 1e-6  # In SI units. A limit that is passed by less is kept.


class Field(NamedTuple):
    """The outline of the picture: a rectangle, and within it the scope's circle, in widths."""

    aspect: float
    radius: float = math.inf

    @property
    def centred_radius(self) -> float:
        """Half the circle's radius, or a quarter of the width if there is no circle."""
        return min(self.radius, 0.5) / 2

    def shows(self, places: Array) -> NDArray[np.bool_]:
        """Whether each place is in the picture."""
        in_rectangle = (np.abs(places) <= (0.5, 0.5 / self.aspect)).all(-1)
        return np.logical_and(in_rectangle, _length(places) <= self.radius)


class TrueArm(NamedTuple):
    """The arm in each control cycle, at even steps, and the limits that it should have kept."""

    times_s: Array
    joints: Array
    tips: Sequence[Tip]
    robot: Robot
    limits: MotionLimits
    trocar: Array
    pivot_axis: Array | None = None
    """If it is neither that of `limits` nor, failing that, the first shaft."""

    def rate(self, values: Array) -> Array:
        """The change per second of a series that has an entry for each cycle."""
        period_s = self.times_s[1] - self.times_s[0] if len(self.times_s) > 1 else 1.0
        return np.diff(values, axis=0) / float(period_s)

    def velocities_m_s(self) -> Array:
        """The tip's, from each cycle to the next."""
        return self.rate(np.array([tip.position for tip in self.tips]))

    def rcm_errors_m(self) -> Array:
        """From the trocar to the shaft, in each cycle."""
        return np.array([tip.rcm_error(self.trocar) for tip in self.tips])


class TrueWork(NamedTuple):
    """The places of the work in the picture, and where they would be had the scope stayed still."""

    times_s: Array
    places: Array
    fixed_places: Array
    field: Field
    step_s: float | None = None
    """When the work jumps, if it does."""


class TrueScene(NamedTuple):
    """The rest of a rendered world, at the times of its `TrueWork`."""

    cameras: Sequence[pin.SE3]
    tip_places: Array
    """(times, instruments, 2): of each instrument's very tip."""
    working_places: Array
    """Of the working instrument's very tip."""
    clearances_m: Array
    depths_m: Sequence[tuple[float | None, float]]
    """The planner's estimate and the true depth, for each frame that it got."""
    hands: Sequence[tuple[str, str]]
    """The hand that the planner named and the true one, for each tip in view in those frames."""
    site_places: Array
    """Of the point at which the work began."""
    left_places: Array
    """Of the point that a withdrawal left, from then on. Empty if there was none."""
    jog_ends_s: Sequence[float]
    orders: Sequence[tuple[float, str]]


class Truth(NamedTuple):
    """All that is known to be true of a run."""

    arm: TrueArm
    work: TrueWork
    scene: TrueScene | None = None


def arm_motion(arm: TrueArm) -> Figures:
    """How far and how calmly the tip moved, and how well the shaft kept to the trocar."""
    motion = Motion()
    for velocity, for_s in zip(arm.velocities_m_s(), np.diff(arm.times_s).tolist(), strict=True):
        motion.move(velocity, for_s)
    return {
        "duration_s": round(float(arm.times_s[-1]), 2),
        "scope_path_mm": round(motion.path_m * 1e3, 3),
        **motion.figures(),
        "rcm_error_max_mm": arm.rcm_errors_m().max() * 1e3,
    }


def limit_violations(arm: TrueArm) -> Figures:
    """For each limit that the arm broke, the number of cycles in which it did."""
    robot, limits, joints, rate = arm.robot, arm.limits, arm.joints, arm.rate
    shafts = np.array([tip.shaft for tip in arm.tips])
    axis = np.array(limits.pivot_axis or shafts[0]) if arm.pivot_axis is None else arm.pivot_axis
    pivot_rad = np.arccos(np.clip(shafts @ axis / _length(axis), -1, 1))
    insertion_m = np.array([tip.insertion(arm.trocar) for tip in arm.tips])
    least_m, most_m = limits.insertion_range_m
    velocities = arm.velocities_m_s()
    excess = {
        "joint position": np.maximum(robot.lower - joints, joints - robot.upper).max(1),
        "joint speed": (np.abs(rate(joints)) - robot.max_speed).max(1),
        "joint acceleration": (np.abs(rate(rate(joints))) - robot.max_acceleration).max(1),
        "tip speed": _length(velocities) - limits.max_tip_speed_m_s,
        "tip acceleration": _length(rate(velocities)) - limits.max_tip_acceleration_m_s2,
        "pivot speed": _length(rate(shafts)) - limits.max_pivot_speed_rad_s,
        "pivot cone": pivot_rad - limits.max_pivot_rad,
        "insertion": np.maximum(least_m - insertion_m, insertion_m - most_m),
    }
    cycles = {name: int((values > _ROUNDING).sum()) for name, values in excess.items()}
    broken = {name: count for name, count in cycles.items() if count}
    return {"limit_violations": sum(broken.values()), "limits_violated": broken}


def framing(work: TrueWork) -> Figures:
    """How well the picture held the work, beside a fixed camera's. Errors are from the centre."""
    figures = {}
    for camera, places in (("target", work.places), ("fixed_camera", work.fixed_places)):
        is_centred = _length(places) <= work.field.centred_radius
        figures[f"{camera}_in_view_fraction"] = _mean(work.field.shows(places))
        figures[f"{camera}_centred_fraction"] = _mean(is_centred)
    return figures | {
        "image_error_mean": _mean(_length(work.places).clip(max=_FAR_WIDTHS)),
        "fixed_camera_image_error_mean": _mean(_length(work.fixed_places).clip(max=_FAR_WIDTHS)),
        "image_error_max": _length(work.places[work.field.shows(work.places)]).max(initial=0),
    }


def settling(work: TrueWork) -> Figures:
    """From the step until the work stays near the centre. None if it never does."""
    is_outside = _length(work.places) > SETTLED_WIDTHS
    if work.step_s is None or is_outside[-1]:
        return {"settling_time_s": None}
    settled_s = work.times_s[1:][is_outside[:-1]].max(initial=work.step_s)
    return {"settling_time_s": round(settled_s - work.step_s, 2)}


def surroundings(work: TrueWork, scene: TrueScene) -> Figures:
    """How often every instrument was in view, and how near the lens came to the tissue."""
    return {
        "all_tips_in_view_fraction": work.field.shows(scene.tip_places).all(1).mean(),
        "tissue_clearance_min_mm": scene.clearances_m.min() * 1e3,
    }


def hands_named(work: TrueWork, scene: TrueScene) -> Figures:
    """How often a tip in view had its hand named rightly. One that was missed counts as wrong."""
    return {"hand_named_fraction": _mean(np.array([named == true for named, true in scene.hands]))}


def first_site(work: TrueWork, scene: TrueScene) -> Figures:
    """How often the point at which the work began was in the middle half of each side."""
    is_central = (np.abs(scene.site_places) <= (0.25, 0.25 / work.field.aspect)).all(1)
    return {"first_site_centred_fraction": is_central.mean()}


def depth_error(work: TrueWork, scene: TrueScene) -> Figures:
    """How often the planner had a depth, and its error as a fraction of the true one."""
    errors = [abs(estimate_m / true_m - 1) for estimate_m, true_m in scene.depths_m if estimate_m]
    return {
        "depth_known_fraction": len(errors) / max(len(scene.depths_m), 1),
        "depth_error_p95": np.percentile(errors, 95) if errors else None,
        "depth_error_max": max(errors, default=None),
    }


def withdrawal_shift(work: TrueWork, scene: TrueScene) -> Figures:
    """How far the place that an instrument left then moved in the picture, in widths."""
    return {
        "withdrawal_shift": max(_length(scene.left_places - scene.left_places[:1]), default=None)
    }


def offset_error(work: TrueWork, scene: TrueScene) -> Figures:
    """From where the first jog left the work in the picture, to where it is 10 s on, in widths."""
    end_s, places = min(scene.jog_ends_s, default=math.inf), scene.working_places
    first, last = (_index(work, end_s + after_s) for after_s in (_AT_REST_S, _OFFSET_KEPT_S))
    return {"offset_error": math.dist(places[first], places[last]) if last < len(places) else None}


def recall_error(work: TrueWork, scene: TrueScene) -> Figures:
    """From the stored view to the last recall's, at the next order or else at the end."""
    given = [(_index(work, time_s), order) for time_s, order in scene.orders]
    views = [(scene.cameras[index], order) for index, order in given if index < len(scene.cameras)]
    stored = error_mm = error_deg = None
    for (view, order), (reached, _) in pairwise([*views, (scene.cameras[-1], "")]):
        if order == "store_view":
            stored = view
        elif order == "recall_view" and stored is not None:
            error = stored.actInv(reached)
            error_mm = math.hypot(*error.translation) * 1e3
            error_deg = math.degrees(math.hypot(*pin.log3(error.rotation)))
    return {"recall_error_mm": error_mm, "recall_error_deg": error_deg}


def true_figures(truth: Truth) -> Figures:
    """Those of every measure that the truth suffices for. A new one joins them here."""
    arm, work, scene = truth
    figures = framing(work) | settling(work) | arm_motion(arm) | limit_violations(arm)
    if scene:
        for measure in (
            *(surroundings, hands_named, first_site, depth_error),
            *(withdrawal_shift, offset_error, recall_error),
        ):
            figures |= measure(work, scene)
    return {key: round(float(v), 4) if isinstance(v, float) else v for key, v in figures.items()}


def _length(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=-1)


def _mean(values: Array | NDArray[np.bool_]) -> float | None:
    return float(values.mean()) if len(values) else None


def _index(work: TrueWork, time_s: float) -> int:
    """Of the first entry from then on, or the series' length if it ends before."""
    return int(np.searchsorted(work.times_s, time_s - _ROUNDING))
