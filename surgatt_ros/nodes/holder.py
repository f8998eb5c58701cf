"""The holder node: commands in; setpoints out. It outlives the planner, to stop the arm."""

from surgatt_ros.control.safety.holder import Holder, HolderSettings
from surgatt_ros.control.status import HolderState, Reason
from surgatt_ros.data import topics
from surgatt_ros.msg import HolderCommand, HolderStatus
from surgatt_ros.nodes.common.base import ERROR, NEWEST, OK, RELIABLE, WARN, Health, run
from surgatt_ros.nodes.common.control_node import ArmNode, JointSettings
from surgatt_ros.nodes.common.conversions import from_command, to_header
from surgatt_ros.nodes.common.outputs import OutputSettings, open_output


class HolderNodeSettings(OutputSettings, HolderSettings, JointSettings):
    pass


class HolderNode(ArmNode):
    def __init__(self) -> None:
        super().__init__("holder")
        settings = self.read_settings(HolderNodeSettings)
        self._holder = holder = Holder(settings, seeded=bool(settings.seed_topic))
        self._inputs = {
            Reason.JOINTS_SILENT: settings.joint_states_topic,
            Reason.SEED_SILENT: settings.seed_topic,
            Reason.COMMAND_SILENT: topics.COMMAND,
        }
        self._send = open_output(self, settings, holder.robot.joint_names)
        self._statuses = self.create_publisher(HolderStatus, topics.HOLDER_STATUS, RELIABLE)
        self.listen_to_joints(settings.joint_states_topic, holder.on_joints)
        if settings.seed_topic:
            self.listen_to_joints(settings.seed_topic, holder.on_seed)
        self.create_subscription(HolderCommand, topics.COMMAND, self._on_command, NEWEST)
        self.every(1 / settings.rate_hz, self._cycle)

    def health(self) -> Health:
        holder = self._holder
        figures = {"state": holder.state.name, "reason_code": int(holder.cause.reason)}
        if holder.state is HolderState.IDLE and (missing := holder.missing(self.now())):
            return WARN, self.explain(missing, self._inputs), figures
        return ERROR if holder.state is HolderState.FAULT else OK, str(holder.cause), figures

    def close(self) -> None:
        if setpoint := self._holder.halt():
            self._send(setpoint)

    def _on_command(self, message: HolderCommand) -> None:
        self._holder.on_command(from_command(message), self.now())

    def _cycle(self) -> None:
        holder, now = self._holder, self.now()
        if setpoint := holder.step(now):
            self._send(setpoint)
        if self.is_status_due(now, holder.state, holder.cause):
            status = HolderStatus(
                header=to_header(now.stamp_s),
                state=int(holder.state),
                reason_code=int(holder.cause.reason),
                reason=str(holder.cause),
                planner_id=holder.stream[0],
                activation=holder.stream[1],
                command_age_s=holder.command_age_s(now),
                following_error_m=holder.following_error_m,
            )
            self._statuses.publish(status)


def main() -> None:
    run(HolderNode)


if __name__ == "__main__":
    main()
