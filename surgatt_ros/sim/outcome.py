"""The truth of a run in a rendered world, from the engine's own link poses."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pinocchio as pin
from scipy.spatial import KDTree

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.control.robot import Array, Tip
from surgatt_ros.control.settings import MotionLimits
from surgatt_ros.evaluation.measures.truth import Field, TrueArm, TrueScene, TrueWork, Truth
from surgatt_ros.sim.scene import optics, truth
from surgatt_ros.sim.scene.world import Scene, State
from surgatt_ros.sim.world import Belief

_SAME_TIP = 0.15  # In image widths, from a true tip to the planner's.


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
        hands=[
            pair
            for cycle, belief in beliefs.items()
            for pair in _hands(belief, cameras[cycle], very_tips[cycle])
        ],
        site_places=_places([camera.actInv(ends[0]) for camera in cameras]),
        left_places=_places([state.camera.actInv(after[0].tips[0]) for state in after]),
        jog_ends_s=[jog.end_s for jog in scenario.jogs],
        orders=[(command.time_s, command.order) for command in scenario.commands],
    )
    return Truth(arm, work, rest)


def _hands(belief: Belief, camera: pin.SE3, tips: Array) -> Iterator[tuple[str, str]]:
    """For each tip in view, the hand that the planner names there, and the true one."""
    places = _places([camera.actInv(one.tip_m) for one in belief.instruments])
    for hand, place in zip(("right", "left"), optics.project(tips), strict=True):
        gaps = np.linalg.norm(places - place, axis=1)
        near = [
            one.hand
            for one, gap in zip(belief.instruments, gaps, strict=True)
            if gap == gaps.min() < _SAME_TIP
        ]
        if optics.is_in_view(place):
            yield near[0] if near else "", hand


def _places(points: Sequence[Array]) -> Array:
    return optics.project(np.reshape(points, (-1, 3)))
