"""The virtual arm and pedal that stand in when a recording plays, live or offline."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from surgatt_ros.control.pair import step_pair
from surgatt_ros.control.planning.planner import Plan, Planner
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.safety.holder import Holder, HolderSettings
from surgatt_ros.control.settings import CheckedLimits
from surgatt_ros.control.status import Now, PlannerState, Reason
from surgatt_ros.control.virtual_arm import ArmKind, Joints, VirtualArm, trocar_for
from surgatt_ros.data.observation import Observation
from surgatt_ros.settings import nest

PAN_RAD_S = 0.05
"""The view never follows the arm, which at full speed would sit at its limit within seconds."""
LOOSE_RATE_HZ = 50.0
LOOSE_TIMEOUT_S = 1.0
_OF_THE_REAL_ARM = ("pivot_axis", "insertion_range_m", "mode", "stamp_on_receipt")
_TIMING = ("joint_states_topic", "rate_hz", "max_stamp_error_s")
_SHARED_TIMEOUTS = ("joints_timeout_s", "command_timeout_s", "pedal_timeout_s")
_PLANNERS_TIMEOUTS = ("target_timeout_s", "holder_timeout_s", "frozen_image_s")


def control_parameters(
    robot: str,
    planner: Mapping[str, Any] | None = None,
    loose_s: float = 0.0,
    arm: ArmKind = "realistic",
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The planner's and the holder's. `planner` tunes the first, but cannot describe another arm.

    The rate and the timeouts are the shipped ones, unless `loose_s` gives a timeout for all.
    """
    model = Robot(robot)
    shared: dict[str, Any] = {"robot": robot, "trocar_m": trocar_for(model, model.home).tolist()}
    shared["pivot_axis"] = model.tip(model.home).shaft.tolist()
    shared |= Joints.of_kind(arm, model).parameters(model)
    fixed = {"max_pivot_speed_rad_s": PAN_RAD_S, "max_pivot_rad": 0.75}
    fixed |= {"recorded_images": True}
    if loose_s:
        own, both = loose_timing(loose_s)
        fixed, shared = fixed | own, shared | both
    foreign = (*_OF_THE_REAL_ARM, *_TIMING, *_SHARED_TIMEOUTS, *_PLANNERS_TIMEOUTS)
    tuning = {name: value for name, value in (planner or {}).items() if name not in foreign}
    given = {"field_of_view_deg": 70.0} | tuning | fixed | shared
    return given, shared | {k: v for k, v in given.items() if k in CheckedLimits.model_fields}


def loose_timing(timeout_s: float) -> tuple[dict[str, Any], dict[str, Any]]:
    """The planner's parameters and the holder's, for a busy computer."""
    shared = {"rate_hz": LOOSE_RATE_HZ, "max_stamp_error_s": 2 * timeout_s}
    shared |= dict.fromkeys(_SHARED_TIMEOUTS, timeout_s)
    return shared | dict.fromkeys(_PLANNERS_TIMEOUTS, timeout_s), shared


def loose_timeout_s(rate: float, is_asked_for: bool) -> float:
    """For a recording that plays at this rate. A clock that runs fast always needs one."""
    return min(LOOSE_TIMEOUT_S * max(rate, 1.0), 5.0) if is_asked_for or rate > 1 else 0.0


class VirtualPedal:
    """Presses once targets flow; if the planner does not arm, releases and presses again."""

    PERIOD_S = 0.05

    def __init__(self, timeout_s: float = LOOSE_TIMEOUT_S) -> None:
        self.state: int | None = None
        """The planner's, as last heard."""
        self.target_s = -math.inf
        """When a target was last heard."""
        self._patience_s = timeout_s / 2
        self._pressed_s: float | None = None

    def is_down(self, now_s: float) -> bool:
        if self._pressed_s is None:
            self._pressed_s = now_s if now_s - self.target_s < self._patience_s else None
        elif self.state in (PlannerState.DISABLED, PlannerState.FAULT):
            self._pressed_s = (
                None if now_s - self._pressed_s > self._patience_s else self._pressed_s
            )
        return self._pressed_s is not None


class OpenLoopArm:
    """The planner and holder, on an ideal arm and the recording's time, whose frames may be sparse.

    Over hours the arm would drift to a limit and stay there, so there it starts again from home.
    """

    _START_S = 100.0  # A stamp of zero is refused.
    _MAX_IDLE_S = 3 * LOOSE_TIMEOUT_S
    _STUCK_S = 1.0

    def __init__(self, robot: str, tuning: Mapping[str, Any]) -> None:
        planner, holder = control_parameters(robot, tuning, LOOSE_TIMEOUT_S, "ideal")
        self.settings = PlannerSettings.parse(nest(planner), "planner: Parameter")
        self._holder_settings = HolderSettings.parse(holder)
        self.restarts = 0
        self._cycles, self._skipped_s = 0, 0.0
        self._start()

    def on_observation(self, target: Observation) -> None:
        now = self._now()
        self._pedal.target_s = now.steady_s
        self._planner.on_observation(replace(target, stamp_s=now.stamp_s), now)

    def on_intention(self, label: str) -> None:
        self._planner.on_intention(label, self._now())

    def run_until(self, time_s: float) -> Iterator[tuple[float, Plan]]:
        """Each cycle's time and plan. Nothing changes late in a long gap, so that is skipped."""
        last_s = self._cycles / LOOSE_RATE_HZ + self._skipped_s
        end_s = min(time_s, last_s + self._MAX_IDLE_S)
        while (cycle_s := (self._cycles + 1) / LOOSE_RATE_HZ + self._skipped_s) <= end_s + 1e-9:
            self._cycles += 1
            yield cycle_s, self._cycle()
        self._skipped_s += time_s - end_s

    def _now(self) -> Now:
        return Now(*[self._START_S + self._cycles / LOOSE_RATE_HZ] * 2)

    def _start(self) -> None:
        self._planner, self._holder = Planner(self.settings), Holder(self._holder_settings)
        self._arm, self._stuck_s = VirtualArm(self._planner.robot.home), 0.0
        self._pedal = VirtualPedal()
        self._is_fresh = True

    def _cycle(self) -> Plan:
        now, arm = self._now(), self._arm
        arm.advance(1 / LOOSE_RATE_HZ)
        # A new planner must hear the pedal up before it takes a press.
        pedal = not self._is_fresh and self._pedal.is_down(now.steady_s)
        plan, setpoint = step_pair(self._planner, self._holder, arm.joints.tolist(), pedal, now)
        if setpoint:
            arm.setpoint = setpoint.positions
        self._pedal.state, self._is_fresh = plan.state, False
        self._stuck_s += (plan.cause.reason is Reason.AT_LIMIT) / LOOSE_RATE_HZ
        if self._stuck_s > self._STUCK_S:
            self.restarts += 1
            self._start()
            return replace(plan, state=PlannerState.DISABLED)
        return plan
