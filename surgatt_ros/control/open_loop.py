"""A recording as a world. It cannot answer the arm, so the arm is virtual and turns slowly."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from surgatt_ros.control.loop import FIRST_STAMP_S, LOOSE_TIMEOUT_S, Inputs, Loop, VirtualPedal
from surgatt_ros.control.planning.planner import Plan
from surgatt_ros.control.settings import CheckedLimits
from surgatt_ros.control.status import Now, PlannerState
from surgatt_ros.control.virtual_arm import FIELD_OF_VIEW_DEG, ArmKind, VirtualArm, arm_parameters
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.observation import Observation

PAN_RAD_S = 0.05
"""The view never follows the arm. At this speed a turn lasts long enough to be seen."""
LOOSE_RATE_HZ = 50.0
"""Of control on a busy computer: half of the default."""
_CONE_RAD = 0.75
"""Wide enough to aim at any place in the picture."""
_OF_THE_REAL_ARM = ("joint_states_topic", "insertion_range_m", "mode", "stamp_on_receipt")


def loose_timing(timeout_s: float) -> tuple[dict[str, Any], dict[str, Any]]:
    """The planner's parameters and the holder's, for a busy computer."""
    shared = {"rate_hz": LOOSE_RATE_HZ, "max_stamp_error_s": 2 * timeout_s}
    shared |= dict.fromkeys(("joints_timeout_s", "command_timeout_s", "pedal_timeout_s"), timeout_s)
    planners = dict.fromkeys(("target_timeout_s", "holder_timeout_s", "frozen_image_s"), timeout_s)
    return shared | planners, shared


def checked_limits(planner: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the planner's parameters that the holder checks."""
    return {name: value for name, value in planner.items() if name in CheckedLimits.model_fields}


def open_loop_parameters(
    robot: str, tuning: Mapping[str, Any], arm: ArmKind = "realistic"
) -> dict[str, dict[str, Any]]:
    """The planner's and the holder's. `tuning` is for the first, but cannot describe another arm.

    Nor can it change the rate or the timeouts.
    """
    foreign = (*_OF_THE_REAL_ARM, *loose_timing(LOOSE_TIMEOUT_S)[0])
    planner = {"field_of_view_deg": FIELD_OF_VIEW_DEG}
    planner |= {name: value for name, value in tuning.items() if name not in foreign}
    planner |= {"max_pivot_speed_rad_s": PAN_RAD_S, "max_pivot_rad": _CONE_RAD}
    planner |= {"recorded_images": True}
    holder = arm_parameters(robot, arm)
    planner |= holder
    return {"planner": planner, "holder": holder | checked_limits(planner)}


class OpenLoopArm:
    """The loop on an ideal arm and on a recording's time, whose frames may be sparse."""

    def __init__(self, robot: str, tuning: Mapping[str, Any]) -> None:
        """`tuning` has the planner's parameters. Raises SettingError."""
        parameters = open_loop_parameters(robot, tuning, "ideal")
        for values, timing in zip(parameters.values(), loose_timing(LOOSE_TIMEOUT_S), strict=True):
            values |= timing
        self._loop, self._pedal = Loop.from_parameters(parameters), VirtualPedal()
        self.settings = self._loop.planner.settings
        self.arm = VirtualArm(self._loop.planner.robot.home)
        self._cycles, self._skipped_s = 0, 0.0

    def on_observation(self, target: Observation, picture: Pixels | None = None) -> None:
        """Take the frame that the last `run_until` led up to."""
        now = self._now()
        self._pedal.target_s = now.steady_s
        self._loop.observe(replace(target, stamp_s=now.stamp_s), picture, now)

    def on_intention(self, label: str) -> None:
        """Take that frame's intention."""
        self._loop.planner.on_intention(label, self._now())

    def run_until(self, time_s: float) -> Iterator[tuple[float, Plan]]:
        """Each cycle's time and plan. Nothing changes late in a long gap, so that is skipped."""
        last_s = self._cycles / LOOSE_RATE_HZ + self._skipped_s
        end_s = min(time_s, last_s + 3 * LOOSE_TIMEOUT_S)
        while (cycle_s := (self._cycles + 1) / LOOSE_RATE_HZ + self._skipped_s) <= end_s + 1e-9:
            yield cycle_s, self._loop.step(self)
        self._skipped_s += time_s - end_s

    def advance(self, state: PlannerState) -> Inputs:
        """Let one cycle pass, as the loop asks."""
        self._cycles += 1
        self.arm.advance(1 / LOOSE_RATE_HZ)
        now = self._now()
        # The planner must hear the pedal up before it takes a press.
        pedal = self._pedal.is_down(now.steady_s, state, may_press=self._cycles > 1)
        return Inputs(now, self.arm.joints, pedal)

    def _now(self) -> Now:
        time_s = FIRST_STAMP_S + self._cycles / LOOSE_RATE_HZ
        return Now(time_s, time_s)
