"""Stepping the planner and the holder."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from surgatt_ros.api.arguments import finite_time, with_plain_paths
from surgatt_ros.api.attention import Attention
from surgatt_ros.control.loop import FIRST_STAMP_S, Inputs, Loop
from surgatt_ros.control.messages import Answer
from surgatt_ros.control.planning.planner import Planner
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.safety.holder import Holder, HolderSettings
from surgatt_ros.control.status import Now
from surgatt_ros.data.observation import Observation
from surgatt_ros.errors import InputError
from surgatt_ros.intent.decoding.online import Intention


class _Settings(PlannerSettings, HolderSettings):
    pass


@dataclass(frozen=True, kw_only=True)
class Motion:
    """One cycle's result."""

    positions: NDArray[np.float64] | None
    """For the arm's position controller. None means: send nothing."""
    velocities: NDArray[np.float64]
    state: str
    """DISABLED, HOLD, TRACKING, JOG or FAULT."""
    reason_code: int
    reason: str
    depth_m: float | None = None
    """From the camera to the working tip, along its axis, if the assistant knows it."""
    depth_error_m: float | None = None
    """Its standard deviation."""


class Controller:
    """The nodes' rules and limits, in your process. Nothing here outlives it to stop the arm."""

    def __init__(self, **parameters: Any) -> None:
        """Takes the planner's and the holder's parameters, except those of topics and outputs.

        There is no `camera_info`, so give `field_of_view_deg` or a calibration.
        """
        settings = _Settings.parse(with_plain_paths(parameters))
        self._planner = Planner(settings, run=operator.call)
        self._loop = Loop(self._planner, Holder(settings, run=operator.call))
        self._now = Now(FIRST_STAMP_S, FIRST_STAMP_S)

    @property
    def joint_names(self) -> list[str]:
        """The order of all joint values."""
        return list(self._planner.robot.joint_names)

    @property
    def home(self) -> NDArray[np.float64]:
        """The joints that the robot's file gives as its home."""
        return self._planner.robot.home.copy()

    def step(
        self,
        time_s: float,
        joints: ArrayLike,
        enable: bool,
        attention: Attention | None = None,
        *,
        jog: ArrayLike | None = None,
        intention: Intention | str | None = None,
        picture: NDArray[np.uint8] | None = None,
    ) -> Motion:
        """Call at `rate_hz` with the measured joints and the pedal, which must start released.

        Give each `attention` once, when it is new. Its `time_s` is on the same clock as this one.
        An `intention` chooses one of `profiles` for 3 s. A `jog` counts for this cycle: the rad/s
        about the optical frame's x, y and z, then the m/s of insertion. The `picture` is the
        attention's, for a `policy` that needs it. The step waits for that policy's answer.
        """
        positions = np.asarray(joints, float)
        if positions.shape != self.home.shape:
            raise InputError(f"joints needs a number for each of {', '.join(self.joint_names)}.")
        rates = np.zeros(4) if jog is None else np.asarray(jog, float)
        if rates.shape != (4,):
            raise InputError("jog needs four numbers: rad/s about x, y and z, then m/s inwards.")
        stamp_s = FIRST_STAMP_S + finite_time(time_s)
        self._now = Now(stamp_s, stamp_s)
        seen = _target(attention) if attention else None
        label = intention if isinstance(intention, str | None) else intention.label
        inputs = Inputs(self._now, positions, enable, seen, rates, label, picture=picture)
        plan, setpoint = self._loop.control(inputs)
        depth = self._planner.depth
        return Motion(
            positions=setpoint.positions.copy() if setpoint else None,
            velocities=setpoint.velocities.copy() if setpoint else np.zeros_like(positions),
            state=plan.state.name,
            reason_code=int(plan.cause.reason),
            reason=str(plan.cause),
            depth_m=depth.metres if depth else None,
            depth_error_m=depth.metres * depth.error if depth else None,
        )

    def hold(self) -> Answer:
        """Keep the view still until `resume`. A jog still moves it."""
        return self._planner.obey("hold", self._now)

    def resume(self) -> Answer:
        """End a hold or another order. If none stood, drop the corrections that jogs have made."""
        return self._planner.obey("resume", self._now)

    def store_view(self) -> Answer:
        """Remember where the scope was at the last `step`."""
        return self._planner.obey("store_view", self._now)

    def recall_view(self) -> Answer:
        """Go to the stored view, while the pedal is pressed, and hold it."""
        return self._planner.obey("recall_view", self._now)

    def follow_left(self) -> Answer:
        """Follow the left hand's instrument, until `resume`."""
        return self._planner.obey("follow_left", self._now)

    def follow_right(self) -> Answer:
        """Follow the right hand's instrument, until `resume`."""
        return self._planner.obey("follow_right", self._now)

    def follow_both(self) -> Answer:
        """Keep both hands in view, until `resume`."""
        return self._planner.obey("follow_both", self._now)

    def overview(self) -> Answer:
        """Retract as far as the insertion's range allows, and stay there until `resume`."""
        return self._planner.obey("overview", self._now)


def _target(seen: Attention) -> Observation:
    width, height = seen.image_size
    return Observation(
        FIRST_STAMP_S + seen.time_s,
        seen.valid,
        seen.confidence,
        (seen.x, seen.y),
        seen.box,
        seen.content[:2],
        width / height,
        seen.frame_repeated,
        seen.reason,
        seen.content[2:],
        seen.instruments,
        seen.attended_id,
        seen.background,
        seen.landmarks,
    )
