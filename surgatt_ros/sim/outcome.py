"""The truth of a run in a rendered world, from the engine's own link poses."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial import KDTree

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.control.robot import Array, Tip
from surgatt_ros.control.settings import MotionLimits
from surgatt_ros.evaluation.measures.truth import Field, TrueArm, TrueScene, TrueWork, Truth
from surgatt_ros.sim.scene import optics, truth
from surgatt_ros.sim.scene.world import Scene, State


def truth_of(
    scene: Scene,
    states: Sequence[State],
    limits: MotionLimits,
    depths_m: Mapping[int, float | None],
) -> Truth:
    """`states` has one entry for each cycle, and `depths_m` the planner's estimates by cycle."""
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
    surface = KDTree(np.vstack([part.points.reshape(-1, 3) for part in scene.site.parts]))
    lenses = [scene.body.actInv(camera.translation) for camera in cameras]
    after = states[round(scenario.withdrawal.time_s / PERIOD_S) :] if scenario.withdrawal else []
    rest = TrueScene(
        cameras=cameras,
        tip_places=optics.project(very_tips),
        working_places=optics.project(working_tips),
        clearances_m=surface.query(lenses)[0],
        depths_m=[(depth_m, working_tips[cycle, 2]) for cycle, depth_m in depths_m.items()],
        left_places=_places([state.camera.actInv(after[0].tips[0]) for state in after]),
        jog_ends_s=[jog.end_s for jog in scenario.jogs],
        orders=[(command.time_s, command.order) for command in scenario.commands],
    )
    return Truth(arm, work, rest)


def _places(points: Sequence[Array]) -> Array:
    return optics.project(np.reshape(points, (-1, 3)))
