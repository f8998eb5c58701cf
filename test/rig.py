"""A world for tests: a virtual arm, an ideal and delayed camera, and parts that fall silent."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from surgatt_ros.attention.heatmap import DECAY
from surgatt_ros.calibration.lags import Exercise, as_parameters
from surgatt_ros.control.camera import Camera
from surgatt_ros.control.loop import FIRST_STAMP_S, PERIOD_S, Inputs, Loop
from surgatt_ros.control.messages import Command
from surgatt_ros.control.planning.planner import Plan, Planner
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.safety.holder import Holder, HolderSettings
from surgatt_ros.control.status import Now, PlannerState
from surgatt_ros.control.virtual_arm import (
    FIELD_OF_VIEW_DEG,
    REFERENCE_INSERTION_M,
    TISSUE_DISTANCE_M,
    Joints,
    VirtualArm,
    trocar_for,
)
from surgatt_ros.data.observation import Observation

CAMERA_DELAY_S = 0.1
_CYCLES_PER_FRAME = 4
_TOOL_SIZE_M = 0.015
_SENT_BY = {"joints": ["on_joints"], "pedal": ["on_pedal"], "holder": ["on_holder", "on_lags"]}
_DEAF = {"on_joints", "on_pedal", "on_holder", "on_lags", "on_observation"}


@dataclass
class Trace:
    """One entry for each cycle."""

    joints: list[Array] = field(default_factory=list)
    setpoints: list[Array] = field(default_factory=list)
    tips: list[Tip] = field(default_factory=list)
    places: list[Array] = field(default_factory=list)
    """Where the tool truly is in the image, in widths from the centre."""
    plans: list[Plan] = field(default_factory=list)


class _Part:
    """The planner or the holder, which hears nothing from the parts that are silent."""

    def __init__(self, part: Any, silent: set[str]) -> None:
        self._part = part
        self.unheard = {method for name in silent for method in _SENT_BY.get(name, ())}

    def __getattr__(self, name: str) -> Any:
        return (lambda *_: None) if name in self.unheard else getattr(self._part, name)


class Rig:
    """Move `tool`, set `pedal`, or put a part's name in `silent`; then `run`."""

    def __init__(
        self,
        robot: str,
        *,
        start: Array | None = None,
        insertion_m: float = REFERENCE_INSERTION_M,
        joints: Joints | None = None,
        seed: int = 0,
        trocar_error_m: Array | float = 0.0,
        **settings: Any,
    ) -> None:
        """Without `joints` the arm is ideal, and its lags count as measured."""
        self.robot = Robot(robot)
        self.arm = VirtualArm(self.robot.home if start is None else start, joints, seed)
        self.trocar = trocar_for(self.robot, self.arm.joints, insertion_m)
        arm = {"robot": robot, "trocar_m": tuple(self.trocar + trocar_error_m)}
        camera = {"field_of_view_deg": FIELD_OF_VIEW_DEG, "camera_delay_s": CAMERA_DELAY_S}
        known = {} if joints else Joints().parameters(self.robot)
        given = {**arm, **camera, **known, **settings}
        self.planner = Planner(PlannerSettings.parse(given))
        own = HolderSettings.model_fields
        self.holder = Holder(HolderSettings.parse({k: v for k, v in given.items() if k in own}))
        self.optical = self.planner.settings.mount.rotation.copy()
        """The camera's true axes in the tip's frame."""
        self.time_s = FIRST_STAMP_S
        self.pedal, self.valid, self.frame_repeated = False, True, False
        self.latency_s = CAMERA_DELAY_S
        """From an exposure until the planner has its target, which is stamped then."""
        self.tamper: Callable[[Command], Command] = lambda command: command
        """It stands between the planner and the holder."""
        self.silent: set[str] = set()
        """Any of camera, pedal, joints, planner and holder."""
        self.trace = Trace()
        self._camera = Camera.from_field_of_view(FIELD_OF_VIEW_DEG, 16 / 9)
        self._frames: deque[tuple[float, Observation]] = deque()
        self._centroid: Array = np.full(2, 0.5)
        self.tool: Array = np.zeros(3)
        self.put_tool(0.0, 0.0)

    @property
    def now(self) -> Now:
        return Now(self.time_s, self.time_s)

    def put_tool(self, right: float, down: float, depth_m: float = TISSUE_DISTANCE_M) -> None:
        """Place the tool so many image widths from the centre of the present view."""
        tip, focal = self.robot.tip(self.arm.joints), self._camera.focal[0]
        ray = self.optical @ (right / focal, down / focal, 1.0)
        self.tool = tip.position + tip.rotation @ ray * depth_m

    def press(self, released_s: float = 0.2) -> None:
        """Release the pedal until all parts have heard each other, then press it."""
        self.pedal = False
        self.run(released_s)
        self.pedal = True
        self.run(0.05)

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / PERIOD_S)):
            plan = Loop(*self._parts()).step(self)
            if "planner" not in self.silent:
                self.trace.plans.append(plan)
            self.trace.joints.append(self.arm.joints)
            self.trace.setpoints.append(self.arm.setpoint)
            self.trace.places.append(self.project(self.tool, self.trace.tips[-1])[0])

    def advance(self, _: PlannerState) -> Inputs:
        self.time_s += PERIOD_S
        self.arm.advance(PERIOD_S)
        tip = self.robot.tip(self.arm.joints)
        if len(self.trace.tips) % _CYCLES_PER_FRAME == 0:
            self._frames.append((self.time_s + self.latency_s, self.expose(tip)))
        self.trace.tips.append(tip)
        target = self._deliver_frame()
        return Inputs(
            self.now, self.arm.read(), self.pedal, None if "camera" in self.silent else target
        )

    def _parts(self) -> tuple[Any, Any]:
        """The planner and the holder, behind the faults of the moment."""

        def on_command(command: Command, now: Now) -> None:
            if not self.silent & {"planner", "holder"}:
                self.holder.on_command(self.tamper(command), now)

        planner, holder = _Part(self.planner, self.silent), _Part(self.holder, self.silent)
        holder.on_command = on_command
        if "planner" in self.silent:
            planner.unheard = _DEAF
            planner.step = lambda _: SimpleNamespace(command=None, state=PlannerState.DISABLED)
        if "holder" in self.silent:
            holder.unheard = {*_DEAF, "step"}
        return planner, holder

    def expose(self, tip: Tip) -> Observation:
        """What perception will say of the frame that is taken now. Its stamp is set later."""
        place, depth_m = self.project(self.tool, tip)
        x, y = np.clip(0.5 + place * (1, 16 / 9), 0, 1).tolist()
        # A heatmap's centroid is this moving average of its boxes.
        self._centroid += ((x, y) - self._centroid) * DECAY
        side = _TOOL_SIZE_M / max(depth_m, 0.01) * self._camera.focal[0]
        box, centroid = (x, y, side, side * 16 / 9), (self._centroid[0], self._centroid[1])
        return Observation(self.time_s, True, 0.9, centroid, box)

    def project(self, point: Array, tip: Tip) -> tuple[Array, float]:
        """Where a point truly is in the image, in widths from the centre, and its depth."""
        seen = (point - tip.position) @ tip.rotation @ self.optical
        return seen[:2] / max(seen[2], 1e-3) * self._camera.focal[0], seen[2]

    def _deliver_frame(self) -> Observation | None:
        if not self._frames or self._frames[0][0] > self.time_s + 1e-6:
            return None
        target = self._frames.popleft()[1]
        is_valid, is_repeated = target.valid and self.valid, self.frame_repeated
        return replace(target, stamp_s=self.time_s, valid=is_valid, frame_repeated=is_repeated)


def centring_rig(robot: str, **options: Any) -> Rig:
    """A rig under plain centring, whose motion follows from the target alone."""
    return Rig(robot, **{"assistant": False} | options)


def calibrate(robot: Robot, joints: Joints, seed: int = 0) -> dict[str, tuple[float, ...]]:
    """The parameters that `surgatt calibrate arm` finds for a virtual arm."""
    arm, exercise = VirtualArm(robot.home, joints, seed), Exercise(robot, robot.home)
    for time_s in np.arange(0, exercise.duration_s, PERIOD_S).tolist():
        arm.advance(PERIOD_S)
        exercise.measure(arm.read(), time_s)
        arm.setpoint = exercise.setpoint(time_s, time_s)
    return as_parameters(exercise.fit())
