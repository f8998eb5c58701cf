"""Where to put the trocar, so that an arm reaches the whole cone with speed to spare."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from surgatt_ros.calibration.trocar import nearest_point
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.settings import MotionLimits
from surgatt_ros.control.virtual_arm import REFERENCE_INSERTION_M, trocar_for

_LIMITS = MotionLimits()
_DIRECTIONS = 12  # Round the cone's rim.
_STEPS_TO_RIM = 3  # So that the joints get there as the arm would, with no flip.
_ROLL_RAD = 0.6  # To each side: as much as the horizon may need at the rim.
_SEARCHES = ((45, False), (30, False), (45, True), (30, True))
"""In the order of preference: the shaft's dip in degrees, and whether the base may be raised."""
_STARTS = 6  # Random joint positions from which each trocar is tried.
_PIVOT_TOLERANCE_M = 0.003  # The dVRK's description of the Si misses its own pivot by over 1 mm.
_ROOM_RAD = 0.05  # From a turning joint to its limit: more than the solver's margin.
_ROOM_M = 0.002  # The same for a sliding joint.
_ABOVE_TABLE_M = 0.05  # For the trocar and the joints: about the radius of an arm's link.
_ENOUGH_PACE = 0.7  # Of the full speed. Beyond it, room to the joints' limits counts as much.


@dataclass(frozen=True)
class Placement:
    """A home pose, its trocar in the base frame, and what the arm can do from there."""

    home: Array
    trocar: Array
    reached: float
    """The share of the cone's poses that the joints reach, with some room to their limits."""
    pace: float
    """At the worst of them, the share of the tip's full speed that the joints' speeds allow."""
    room: float
    """At the worst of them, from a turning joint to its limit, in radians."""
    miss_m: float
    """How far the shaft gets from the trocar. Only an inexact mechanical pivot has any."""

    @property
    def rank(self) -> tuple[float, float, float]:
        """The better placement has the greater."""
        return self.reached, min(self.pace, _ENOUGH_PACE), min(self.room, 0.5) + self.pace


def mechanical_pivot(robot: Robot) -> Array | None:
    """The point that the shaft passes through in every pose, if there is one."""
    middle = np.clip(0.0, robot.lower, robot.upper)
    moves = np.random.default_rng(0).uniform(-0.6, 0.6, (40, len(middle)))
    tips = [robot.tip(np.clip(middle + move, robot.lower, robot.upper)) for move in moves]
    point, misses_m = nearest_point(tips)
    return point if misses_m.max() < _PIVOT_TOLERANCE_M else None


def assess(robot: Robot, home: Array) -> Placement:
    """Sweep the default cone about the shaft at `home`, at both ends of the insertion's range."""
    trocar, axes = trocar_for(robot, home), robot.tip(home).rotation
    sides = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
    turns = [_LIMITS.max_pivot_rad * np.array([math.cos(a), math.sin(a), 0]) for a in sides]
    turns += [np.array([0, 0, roll]) for roll in (-_ROLL_RAD, _ROLL_RAD)]
    paces, rooms, miss_m = [], [], 0.0
    for turn, depth_m in itertools.product(turns, _LIMITS.insertion_range_m):
        joints: Array | None = home
        for share in np.arange(1, _STEPS_TO_RIM + 1) / _STEPS_TO_RIM:
            if joints is not None:
                inserted_m = REFERENCE_INSERTION_M + share * (depth_m - REFERENCE_INSERTION_M)
                joints = _reach(robot, joints, trocar, axes @ pin.exp3(share * turn), inserted_m)
        if joints is not None and (room := _room(robot, joints)) > _ROOM_RAD:
            paces.append(_pace(robot, joints, depth_m))
            rooms.append(room)
            miss_m = max(miss_m, robot.tip(joints).rcm_error(trocar))
    reached = len(paces) / (2 * len(turns))
    return Placement(
        home, trocar, reached, min(paces, default=0.0), min(rooms, default=0.0), miss_m
    )


def suggest(robot: Robot) -> Placement | None:
    """The best of some placements. None if the arm cannot hold the scope in any."""
    if robot.mechanical_rcm is None:
        searches = [_free_homes(robot, math.radians(dip), raised) for dip, raised in _SEARCHES]
    else:
        searches = [_pivoting_homes(robot)]
    best = None
    for homes in searches:
        for home in homes:
            # The cone is no quicker than its middle, so this spares many sweeps.
            pace = _pace(robot, home, _LIMITS.insertion_range_m[0])
            if not (best and best.reached == 1 and pace < best.pace):
                found = assess(robot, home)
                best = found if best is None or found.rank > best.rank else best
        if best and best.reached == 1 and best.pace > _ENOUGH_PACE / 2:
            break
    return best


def _pivoting_homes(robot: Robot) -> Iterator[Array]:
    for start in (np.clip(0.0, robot.lower, robot.upper), (robot.lower + robot.upper) / 2):
        trocar, axes = trocar_for(robot, start), robot.tip(start).rotation
        if (home := _reach(robot, start, trocar, axes, REFERENCE_INSERTION_M)) is not None:
            yield home


def _free_homes(robot: Robot, dip_rad: float, is_raised: bool) -> Iterator[Array]:
    """Trocars on a grid along x. The scope points away from the base, with a level horizon."""
    rng, (sine, cosine) = np.random.default_rng(0), (math.sin(dip_rad), math.cos(dip_rad))
    axes = np.column_stack([(0, -1, 0), (-sine, 0, -cosine), (cosine, 0, -sine)])
    middle = np.clip(0.0, robot.lower, robot.upper)
    spans = np.maximum(robot.lower, middle - np.pi), np.minimum(robot.upper, middle + np.pi)
    shoulder = robot.skeleton(middle)[1]
    extent_m = max(
        math.dist(robot.tip(joints).position, shoulder)
        for joints in rng.uniform(*spans, (200, len(middle)))
    )
    for ahead, up in itertools.product(np.arange(0.4, 0.9, 0.06), np.arange(-0.48, 0.2, 0.08)):
        trocar = shoulder + extent_m * np.array([ahead, 0, up])
        if (trocar[2] < _ABOVE_TABLE_M) != is_raised:
            continue
        for spread in np.linspace(0, 2, _STARTS):
            start = (spans[0] + spans[1]) / 2 + rng.uniform(-spread, spread, len(middle))
            home = _reach(robot, start, trocar, axes, REFERENCE_INSERTION_M, steps=25)
            if home is None:
                continue
            # Of the same pose a turn apart, the one nearest to the middle.
            turns = np.round((home - (robot.lower + robot.upper) / 2) / math.tau)
            home = home - math.tau * turns * (np.abs(home) > np.pi)
            if _room(robot, home) > 3 * _ROOM_RAD and _is_clear(robot, home, trocar):
                yield home


def _is_clear(robot: Robot, joints: Array, trocar: Array) -> bool:
    """No joint sags toward the table or the patient."""
    heights = robot.skeleton(joints)[1:-1, 2]
    is_elbow_up = heights[2:4].min() > heights[1]
    return bool(is_elbow_up and (heights[2:] > max(0.0, trocar[2]) + _ABOVE_TABLE_M).all())


def _reach(
    robot: Robot, joints: Array, trocar: Array, axes: Array, depth_m: float, steps: int = 10
) -> Array | None:
    """Joints near these that put the scope there, or None."""
    goal = trocar + depth_m * axes[:, 2]
    slack_m = 1e-4 if robot.mechanical_rcm is None else _PIVOT_TOLERANCE_M
    for _ in range(steps):
        tip = robot.tip(joints)
        move, turn = (goal - tip.position) @ tip.rotation, pin.log3(tip.rotation.T @ axes)
        if math.hypot(*move) < slack_m and abs(move[2]) < 1e-4 and math.hypot(*turn) < 1e-3:
            return joints
        jacobian = robot.jacobian(joints)
        step = jacobian.T @ np.linalg.solve(
            jacobian @ jacobian.T + 1e-6 * np.eye(6), np.append(move, turn)
        )
        joints = joints + step / max(1.0, np.abs(step).max() / 0.5)
    return None


def _room(robot: Robot, joints: Array) -> float:
    gaps = np.minimum(joints - robot.lower, robot.upper - joints)
    return float(np.where(robot.slides, gaps * _ROOM_RAD / _ROOM_M, gaps).min())


def _pace(robot: Robot, joints: Array, depth_m: float) -> float:
    speed = min(_LIMITS.max_pivot_speed_rad_s, _LIMITS.max_tip_speed_m_s / depth_m)
    return robot.pivot_speed(joints, depth_m) / speed
