"""What an arm's driver says of the arm: stopped, guided, disabled or slowed."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import Field

from surgatt_ros.control.status import FINE, Cause, Reason
from surgatt_ros.settings import Settings

STOPS = (
    Reason.EMERGENCY_STOP,
    Reason.PROTECTIVE_STOP,
    Reason.HAND_GUIDED,
    Reason.ARM_DISABLED,
    Reason.CONTROLLER_INACTIVE,
    Reason.SPEED_SCALED,
    Reason.ARM_STATE_UNKNOWN,
)
"""One stop often brings about others. It stands before them here."""
ACTIVITY = "controller_manager_msgs/msg/ControllerManagerActivity"
_ACTIVE = 3  # Of lifecycle_msgs/State.
_STEP = re.compile(r"(\w+)(?:\[(\d+)\]|\[(\w+)=([^\]]+)\])?")
_Values = list[bool] | list[int] | list[str] | None


class Signal(Settings):
    """One field of one of the driver's topics, and what its values mean."""

    topic: str
    """An empty one turns the signal off."""
    type: str = Field(pattern=r"^\w+/(msg/)?\w+$")
    """Such as `std_msgs/msg/Bool`."""
    field: str = Field(pattern=rf"^{_STEP.pattern}(\.{_STEP.pattern})*$")
    """Such as `mode`, `buttons[0]` or `controllers[name=freedrive].state.id`."""
    latched: bool = False
    """Whether the driver sends it only when it changes. Otherwise its silence stops the arm."""
    emergency_stop: _Values = None
    """The values that mean this."""
    protective_stop: _Values = None
    """Those of a stop by the arm's own safety functions."""
    guided: _Values = None
    """Those with which a hand may be on the arm."""
    ready: _Values = None
    """If given, any value that no list has means that the arm is disabled."""
    full_speed: float | None = None
    """For a speed scaling: the least value at which the arm keeps up."""

    @property
    def is_needed(self) -> bool:
        """Whether the arm must not move unless this is heard. Guiding need not be told."""
        stops = (self.emergency_stop, self.protective_stop, self.ready, self.full_speed)
        return any(values is not None for values in stops)

    def judge(self, message: Any) -> Cause:
        """The stop that this message of the driver's tells of, if any."""
        try:
            value = _pick(message, self.field)
            reason = Reason.NONE if value is None else self._meaning(value)
        except (AttributeError, TypeError, ValueError):
            detail = f"{self.topic} has no such value as {self.field}: check arm_state."
            return Cause(Reason.ARM_STATE_UNKNOWN, detail)
        return Cause(reason, f"On {self.topic}, {self.field} is {value}.") if reason else FINE

    def _meaning(self, value: Any) -> Reason:
        lists = (self.emergency_stop, self.protective_stop, self.guided)
        for reason, values in zip(STOPS, lists, strict=False):
            if values and value in values:
                return reason
        if self.ready is not None and value not in self.ready:
            return Reason.ARM_DISABLED
        if self.full_speed is not None and not value >= self.full_speed:
            return Reason.SPEED_SCALED
        return Reason.NONE


class _Controller(Signal):
    def _meaning(self, value: Any) -> Reason:
        return Reason.NONE if value == _ACTIVE else Reason.CONTROLLER_INACTIVE


def controller_signal(command_topic: str) -> Signal | None:
    """Whether the ros2_control controller that takes this absolute topic is active."""
    if not (match := re.fullmatch(r"(.*)/(\w+)/(commands|joint_trajectory)", command_topic)):
        return None
    topic, field = (
        f"{match[1]}/controller_manager/activity",
        f"controllers[name={match[2]}].state.id",
    )
    return _Controller(topic=topic, type=ACTIVITY, field=field, latched=True)


def gravest(causes: Iterable[Cause]) -> Cause:
    """The stop that best explains the others."""
    return min(filter(None, causes), key=lambda cause: STOPS.index(cause.reason), default=FINE)


def explains(stop: Cause, fault: Cause) -> bool:
    """Whether a stop of the arm is the better reason for a fault that came just before it."""
    if fault.reason in STOPS:
        return STOPS.index(stop.reason) < STOPS.index(fault.reason)
    return fault.reason in (Reason.FOLLOWING_ERROR, Reason.JOINTS_SILENT, Reason.SEED_SILENT)


def _pick(value: Any, field: str) -> Any:
    """None if a list lacks the entry, as that of the controllers lacks one that is not loaded."""
    for name, index, key, wanted in _STEP.findall(field):
        value = getattr(value, name)
        if index:
            value = value[int(index)] if int(index) < len(value) else None
        elif key:
            value = next((entry for entry in value if getattr(entry, key) == wanted), None)
        if value is None:
            return None
    return value
