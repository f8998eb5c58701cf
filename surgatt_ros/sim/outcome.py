"""The truth of a run in a rendered world, from the engine's own link poses."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.spatial import KDTree

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Array, Tip
from surgatt_ros.control.settings import MotionLimits
from surgatt_ros.evaluation.measures.truth import Field, TrueArm, TrueScene, TrueWork, Truth
from surgatt_ros.sim import measures
from surgatt_ros.sim.scene import optics, truth
from surgatt_ros.sim.scene.world import FRAME_S, Scene, State

_JERK_CYCLES = round(FRAME_S / PERIOD_S)  # Between cycles, a micrometre's tremor outweighs a pan.


class Outcome:
    """`states` has one entry for each cycle, from time zero."""

    def __init__(self, scene: Scene, states: Sequence[State], limits: PlannerSettings) -> None:
        self._scene, self._limits = scene, limits
        self._times = np.arange(len(states)) * PERIOD_S
        self._joints = np.array([state.joints for state in states])
        poses = [state.camera * scene.mount.inverse() for state in states]
        self._tips = [Tip(pose.translation.copy(), pose.rotation.copy()) for pose in poses]
        work = [
            (s, s.tips[scene.scenario.working_at(t)])
            for s, t in zip(states, self._times, strict=True)
        ]
        self._places = optics.project(np.array([s.camera.actInv(tip) for s, tip in work]))
        self._fixed = optics.project(np.array([states[0].camera.actInv(tip) for _, tip in work]))
        self._errors = np.linalg.norm(self._places, axis=1)
        self._rcm_mm = np.array([tip.rcm_error(scene.trocar) for tip in self._tips]) * 1e3
        self._speeds_mm_s = measures.speeds(self._tips) * 1e3

    def summary(self) -> dict[str, Any]:
        scene, limits, in_view = self._scene, self._limits, optics.is_in_view(self._places)
        axis = self._tips[0].shaft if limits.pivot_axis is None else np.array(limits.pivot_axis)
        broken = measures.exceeded(
            scene.robot, limits, scene.trocar, axis, self._joints, self._tips
        )
        starts, jerks = measures.starts(self._tips), measures.jerks(self._tips, _JERK_CYCLES)
        return {
            "duration_s": round(float(self._times[-1]), 2),
            "target_in_view_fraction": _share(in_view),
            "target_centred_fraction": _share(self._errors <= optics.CIRCLE_RADIUS / 2),
            "fixed_camera_in_view_fraction": _share(optics.is_in_view(self._fixed)),
            "image_error_max": round(float(self._errors[in_view].max(initial=0)), 4),
            "settling_time_s": self._settling_time_s(),
            "rcm_error_max_mm": round(float(self._rcm_mm.max()), 4),
            "limit_violations": sum(broken.values()),
            "limits_violated": broken,
            "scope_path_mm": round(float(self._speeds_mm_s.sum() * PERIOD_S), 3),
            "starts": starts,
            "starts_per_minute": round(starts * 60 / float(self._times[-1]), 2),
            "jerk_rms_m_s3": round(float(np.sqrt((jerks**2).sum() / max(len(jerks), 1))), 4),
            "jerk_max_m_s3": round(float(jerks.max(initial=0)), 4),
        }

    def plots(self) -> Figure:
        figure = Figure((11, 6.5), layout="constrained")
        axes = figure.subplot_mosaic([["error", "image"], ["speed", "image"], ["rcm", "image"]])
        fixed = np.linalg.norm(self._fixed, axis=1)
        axes["error"].plot(self._times, fixed, color="0.7", label="fixed camera")
        axes["error"].plot(self._times, self._errors, label="steered")
        axes["error"].axhline(
            optics.CIRCLE_RADIUS / 2, color="0.4", linestyle=":", label="half the radius"
        )
        axes["error"].set(ylabel="work from centre (widths)", ylim=(0, 0.8))
        axes["error"].legend(ncols=3, fontsize="small", loc="upper right")
        axes["speed"].plot(self._times[1:], self._speeds_mm_s)
        axes["speed"].axhline(self._limits.max_tip_speed_m_s * 1e3, color="tab:red", linestyle=":")
        axes["speed"].set(ylabel="scope's tip (mm/s)")
        axes["rcm"].plot(self._times, self._rcm_mm)
        axes["rcm"].set(ylabel="RCM error (mm)", xlabel="simulated second")
        axes["rcm"].set_ylim(0, max(0.2, 1.1 * self._rcm_mm.max()))

        turn = np.linspace(0, 2 * np.pi, 200)
        edge = optics.HEIGHT / optics.WIDTH / 2
        rim = optics.CIRCLE_RADIUS * np.array([np.cos(turn), np.sin(turn)])
        axes["image"].fill(rim[0], rim[1].clip(-edge, edge), color="0.93")
        axes["image"].plot(*rim / 2, color="0.4", linestyle=":")
        axes["image"].plot(*self._fixed.T, color="0.7")
        axes["image"].plot(*self._places.T)
        axes["image"].set(xlim=(-0.8, 0.8), ylim=(0.8, -0.8), aspect=1, xlabel="widths")
        axes["image"].set_title("The working instrument's path in the image")
        return figure

    def _settling_time_s(self) -> float | None:
        """None if the scenario has no step, or if the view never settles."""
        step_s = self._scene.scenario.step_s
        if step_s is None or self._errors[-1] > measures.SETTLED_WIDTHS:
            return None
        outside = self._times[self._errors > measures.SETTLED_WIDTHS]
        return round(float(outside.max(initial=step_s - PERIOD_S) + PERIOD_S - step_s), 2)


def _share(flags: NDArray[np.bool_]) -> float:
    return round(float(flags.mean()), 4)


def truth_of(
    scene: Scene,
    states: Sequence[State],
    limits: MotionLimits,
    depths_m: Mapping[int, float | None],
) -> Truth:
    """`states` has one entry for each cycle, and `depths_m` the planner's estimates by cycle."""
    scenario, cycles = scene.scenario, np.arange(len(states))
    times_s = cycles * PERIOD_S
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
