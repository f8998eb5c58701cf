"""The truth of a run in a rendered world, from the engine's own link poses."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.spatial import KDTree

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.control.robot import Array, Tip
from surgatt_ros.control.settings import MotionLimits
from surgatt_ros.evaluation.measures.truth import Field, TrueArm, TrueScene, TrueWork, Truth
from surgatt_ros.sim.scene import optics, truth
from surgatt_ros.sim.scene.world import Scene, State
from surgatt_ros.sim.world import Belief

_SAME_END = 0.15  # In image widths, from a true working end to the planner's.


def truth_of(
    scene: Scene,
    states: Sequence[State],
    limits: MotionLimits,
    beliefs: Mapping[int, Belief],
) -> Truth:
    """`states` has one entry for each cycle, and `beliefs` the planner's by cycle."""
    scenario, cycles = scene.scenario, np.arange(len(states))
    times_s = cycles.astype(np.float64) * PERIOD_S
    cameras = [state.camera for state in states]
    poses = [camera * scene.mount.inverse() for camera in cameras]
    tips = [Tip(pose.translation.copy(), pose.rotation.copy()) for pose in poses]
    joints = np.array([state.joints for state in states])
    arm = TrueArm(times_s, joints, tips, scene.robot, limits, scene.trocar)

    working = [scenario.working_at(time_s) for time_s in times_s]
    ends = [state.tips[index] for state, index in zip(states, working, strict=True)]
    places = _places([camera.actInv(end) for camera, end in zip(cameras, ends, strict=True)])
    fixed_places = _places([cameras[0].actInv(end) for end in ends])
    field = Field(optics.WIDTH / optics.HEIGHT, optics.CIRCLE_RADIUS)
    work = TrueWork(times_s, places, fixed_places, field, scenario.step_s)

    very_tips = np.array([truth.very_tips(scene, state) for state in states])
    working_tips = very_tips[cycles, working]
    surface = KDTree(scene.surface_m)
    lenses = [scene.body.actInv(camera.translation) for camera in cameras]
    after = states[round(scenario.withdrawal.time_s / PERIOD_S) :] if scenario.withdrawal else []
    rest = TrueScene(
        cameras=cameras,
        tip_places=optics.project(very_tips),
        working_places=optics.project(working_tips),
        clearances_m=surface.query(lenses)[0],
        depths_m=[(belief.depth_m, working_tips[cycle, 2]) for cycle, belief in beliefs.items()],
        hands=[pair for at, belief in beliefs.items() for pair in _hands(belief, states[at])],
        site_places=_places([camera.actInv(ends[0]) for camera in cameras]),
        left_places=_places([state.camera.actInv(after[0].tips[0]) for state in after]),
        jog_ends_s=[jog.end_s for jog in scenario.jogs],
        orders=[(command.time_s, command.order) for command in scenario.commands],
    )
    return Truth(arm, work, rest)


def _hands(belief: Belief, state: State) -> Iterator[tuple[str, str]]:
    """For each working end in view, the hand of the planner's nearest, and the true hand.

    Two tips may lie on each other, so the middles of the ends are compared.
    """
    known = belief.instruments
    places = _places([state.camera.actInv(one.tip_m) for one in known]) @ (1, 1j)
    places += [one.body for one in known]
    true_places = _places([state.camera.actInv(end) for end in state.tips])
    for hand, place in zip(("right", "left"), true_places, strict=True):
        if optics.is_in_view(place):
            gaps = np.abs(places - complex(*place))
            yield known[gaps.argmin()].hand if (gaps < _SAME_END).any() else "", hand


def _places(points: Sequence[Array]) -> Array:
    return optics.project(np.reshape(points, (-1, 3)))
