"""The holder node: commands in; setpoints out. It outlives the planner, to stop the arm."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from std_msgs.msg import Bool, Empty, Float64MultiArray

from surgatt_ros.control.safety.holder import Holder, HolderSettings
from surgatt_ros.control.settings import CheckedLimits
from surgatt_ros.control.status import Cause, HolderState, Now, Reason
from surgatt_ros.data import topics
from surgatt_ros.errors import SettingError
from surgatt_ros.msg import HolderCommand, HolderStatus
from surgatt_ros.nodes.common.base import (
    ERROR,
    NEWEST,
    OK,
    PRESSES,
    RELIABLE,
    WARN,
    Health,
    run,
    waiting,
)
from surgatt_ros.nodes.common.control_node import ControlNode, JointSettings, Throttle
from surgatt_ros.nodes.common.conversions import from_command, to_header
from surgatt_ros.nodes.common.parameters import follow_planner
from surgatt_ros.nodes.driver.link import DriverLink
from surgatt_ros.nodes.driver.outputs import OutputSettings

_CLOSING_S = 1.5  # Enough to brake, and well within the time that a launch gives a node to end.
_PRIORITY = 45  # Above the planner's, and below the 50 that the manual asks to be allowed.
_LAGS_PERIOD_S = 1.0  # Lags that have not changed are repeated only in case they were lost.
_PATIENCE = 1.5  # Periods. So that a command which is on time comes before the timer.


class HolderNodeSettings(OutputSettings, HolderSettings, JointSettings):
    """The holder's parameters."""


class HolderNode(ControlNode):
    """Runs a `Holder` on the arm's topics."""

    def __init__(self) -> None:
        super().__init__("holder")
        self._own = self.own_parameters()
        settings = self.read_settings(HolderNodeSettings)
        is_seeded, writer = bool(settings.seed_topic), ThreadPoolExecutor(1)
        self._holder = holder = Holder(settings, is_seeded, writer.submit)
        self._inputs = {
            Reason.JOINTS_SILENT: settings.joint_states_topic,
            Reason.SEED_SILENT: settings.seed_topic,
            Reason.COMMAND_SILENT: topics.COMMAND,
        }
        self._link = DriverLink(self, settings, holder)
        self._statuses = self.create_publisher(HolderStatus, topics.HOLDER_STATUS, RELIABLE)
        self._lags = self.create_publisher(Float64MultiArray, topics.HOLDER_LAGS, RELIABLE)
        self._told_lags: Any = None
        self._telling_lags = Throttle(_LAGS_PERIOD_S)
        self.listen_to_joints(settings.joint_states_topic, holder.on_joints)
        pedal = self.poll(self.create_subscription(Bool, topics.PEDAL, self._on_pedal, PRESSES))
        self.create_subscription(Empty, topics.STOP, self._on_stop, RELIABLE)
        self._only_one = {
            self._statuses.topic_name: Reason.SECOND_HOLDER,
            pedal.topic_name: Reason.SECOND_PEDAL,
        }
        self._commands = self.create_subscription(
            HolderCommand, topics.COMMAND, self._on_command, NEWEST
        )
        follow_planner(self, self._on_planners_limits)
        self.start_cycling(1 / settings.rate_hz, _PATIENCE)

    def health(self) -> Health:
        """The state, the limits in force and, while idle, what a press would run into."""
        holder = self._holder
        figures = {"state": holder.state.name, "reason_code": int(holder.cause.reason)}
        figures |= holder.guard.limits.model_dump(include=set(CheckedLimits.model_fields))
        if holder.state is HolderState.IDLE and (missing := holder.missing(self.now())):
            return WARN, self.explain(missing, self._inputs), figures
        return ERROR if holder.state is HolderState.FAULT else OK, str(holder.cause), figures

    def close(self) -> None:
        """Brake first: an abrupt stop takes joints that lag unequally off the trocar."""
        self._holder.fail(Cause(Reason.HOLDER_FAULT, "It is shutting down."))
        deadline_s = time.monotonic() + _CLOSING_S * (not self._simulated)
        while self._holder.has_arm and time.monotonic() < deadline_s:
            time.sleep(1 / self._holder.settings.rate_hz)
            self.run_cycle()
        if setpoint := self._holder.halt():
            self._link.send(setpoint)

    def on_bad_message(self, problem: str) -> None:
        """It is a fault."""
        self._holder.fail(Cause(Reason.NON_FINITE, problem))

    def on_timer(self) -> None:
        """A command that waits behind the timer is not late."""
        if command := next(waiting(self._commands), None):
            self._commands.callback(command)
        else:
            self.run_cycle()

    def cycle(self, now: Now) -> None:
        """Send the next setpoint, and then any status."""
        holder = self._holder
        self._link.update(now)
        if setpoint := holder.step(now):
            self._link.send(setpoint)
        holder.rivals = self.rivals(now, self._only_one)
        cause = holder.cause or holder.arm_stop
        if self.is_status_due(now, holder.state, cause):
            status = HolderStatus(
                header=to_header(now.stamp_s),
                state=int(holder.state),
                reason_code=int(cause.reason),
                reason=str(cause),
                planner_id=holder.stream[0],
                activation=holder.stream[1],
                command_age_s=holder.command_age_s(now),
                following_error_m=holder.following_error_m,
            )
            self._statuses.publish(status)
            if holder.has_arm:
                self._tell_lags(now)

    def _tell_lags(self, now: Now) -> None:
        """At each press too, since the planner may be a new one."""
        lags_s = self._holder.lags_s.tolist()
        told, self._told_lags = self._told_lags, (lags_s, self._holder.stream)
        if self._telling_lags.is_due(now.steady_s, is_urgent=told != self._told_lags):
            self._lags.publish(Float64MultiArray(data=lags_s))

    def _on_command(self, message: HolderCommand) -> None:
        self._holder.on_command(from_command(message), self.now())
        self.wake()

    def _on_pedal(self, message: Bool) -> None:
        self._holder.on_pedal(message.data, self.now())

    def _on_stop(self, _: Empty) -> None:
        self._holder.fail(Cause(Reason.STOP_PRESSED))

    def _on_planners_limits(self, planners: dict[str, Any]) -> None:
        """A limit that the holder was not given itself is the planner's."""
        given = {k: v for k, v in (planners | self._own).items() if k in CheckedLimits.model_fields}
        with suppress(SettingError):  # The planner names such a value, and does not start.
            self._holder.set_limits(CheckedLimits.parse(given))


def main() -> None:
    """The executable `holder_node`."""
    run(HolderNode, _PRIORITY)


if __name__ == "__main__":
    main()
