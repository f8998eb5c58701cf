"""The planner node: the target, the joints and the pedal in; joint velocities out."""

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TwistStamped
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Bool

from surgatt_ros.control.planning.planner import Planner, PlannerSettings
from surgatt_ros.control.safety.watchdog import ArmSettings
from surgatt_ros.control.status import Cause, PlannerState, Reason, holder_fault
from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.errors import SettingError
from surgatt_ros.msg import FovTarget, HolderCommand, HolderStatus, PlannerStatus, PrimaryIntention
from surgatt_ros.nodes.common import conversions
from surgatt_ros.nodes.common.base import ERROR, NEWEST, OK, RELIABLE, WARN, Health, run
from surgatt_ros.nodes.common.control_node import ArmNode, JointSettings
from surgatt_ros.settings import nest

_ORDINARY = (Reason.NONE, Reason.CENTRED, Reason.PEDAL_RELEASED, Reason.MANUAL)


class PlannerNodeSettings(PlannerSettings, JointSettings):
    pass


def is_changeable(name: str) -> bool:
    """What the holder must agree on stays as it was at the start, and so does a study's mode."""
    return name not in (*ArmSettings.model_fields, *JointSettings.model_fields, "mode")


class PlannerNode(ArmNode):
    def __init__(self) -> None:
        super().__init__("planner")
        settings = self.read_settings(PlannerNodeSettings, is_changeable)
        self._planner = Planner(settings)
        self._source_stamp = Time()
        self._state, self._cause = PlannerState.DISABLED, Cause()
        self._commands = self.create_publisher(HolderCommand, topics.COMMAND, RELIABLE)
        self._statuses = self.create_publisher(PlannerStatus, topics.STATUS, RELIABLE)
        if settings.mode == "shadow":
            self._shadows = self.create_publisher(HolderCommand, topics.SHADOW_COMMAND, RELIABLE)
        self._inputs = {
            Reason.JOINTS_SILENT: settings.joint_states_topic,
            Reason.TARGET_SILENT: topics.TARGET,
            Reason.PEDAL_SILENT: topics.PEDAL,
        }
        self.listen_to_joints(
            settings.joint_states_topic, lambda *state: self._planner.on_joints(*state)
        )
        self._pedal = self.create_subscription(Bool, topics.PEDAL, self._on_pedal, NEWEST)
        self.create_subscription(FovTarget, topics.TARGET, self._on_target, NEWEST)
        self.create_subscription(CameraInfo, topics.CAMERA_INFO, self._on_camera_info, NEWEST)
        self.create_subscription(PrimaryIntention, topics.INTENT, self._on_intention, NEWEST)
        self.create_subscription(TwistStamped, topics.JOG, self._on_jog, NEWEST)
        self.create_subscription(HolderStatus, topics.HOLDER_STATUS, self._on_holder, NEWEST)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.every(1 / settings.rate_hz, self._cycle)

    def health(self) -> Health:
        planner, cause = self._planner, self._cause
        figures = {"state": self._state.name, "reason_code": int(cause.reason)}
        figures["mode"] = planner.settings.mode
        if self._state is PlannerState.FAULT:
            return ERROR, str(cause), figures
        causes = [cause]
        if self._state is PlannerState.DISABLED:  # Say now what the first press would run into.
            if cause.reason in (Reason.NEEDS_PRESS, Reason.PEDAL_RELEASED):
                causes = [planner.supervisor.pedal.check(self.now()) or cause]
            if planner.settings.mode != "manual" and not planner.settings.camera(planner.camera, 1):
                causes.append(Cause(Reason.NO_CAMERA_MODEL))
        level = OK if all(cause.reason in _ORDINARY for cause in causes) else WARN
        return level, " ".join(self.explain(cause, self._inputs) for cause in causes), figures

    def _cycle(self) -> None:
        planner, now = self._planner, self.now()
        planner.supervisor.rivals = self._rivals()
        plan = planner.step(now)
        source = (planner.robot.base_frame, self._source_stamp)
        self._commands.publish(conversions.to_command(plan, *source))
        if plan.shadow:
            self._shadows.publish(conversions.to_command(plan.shadow, *source))
        if self.is_status_due(now, plan.state, plan.cause):
            self._statuses.publish(conversions.to_planner_status(planner, plan))
        is_new_fault = plan.state is PlannerState.FAULT and plan.cause != self._cause
        self._state, self._cause = plan.state, plan.cause
        if is_new_fault:
            self.publish_diagnostics()

    def _rivals(self) -> Cause:
        if self.count_publishers(self._commands.topic_name) > 1:
            return Cause(Reason.SECOND_PLANNER)
        if self._pedal.get_publisher_count() > 1:
            return Cause(Reason.SECOND_PEDAL)
        return Cause()

    def _on_pedal(self, message: Bool) -> None:
        self._planner.supervisor.on_pedal(message.data, self.now())

    def _on_target(self, message: FovTarget) -> None:
        self._planner.on_target(conversions.from_target(message), self.now())
        self._source_stamp = message.header.stamp

    def _on_camera_info(self, message: CameraInfo) -> None:
        self._planner.camera = conversions.from_camera_info(message)

    def _on_intention(self, message: PrimaryIntention) -> None:
        self._planner.on_intention(message.label, self.now())

    def _on_jog(self, message: TwistStamped) -> None:
        turn, stamp_s = message.twist.angular, seconds(message.header.stamp)
        self._planner.on_jog(
            np.array([turn.x, turn.y, turn.z]), message.twist.linear.z, stamp_s, self.now()
        )

    def _on_holder(self, message: HolderStatus) -> None:
        fault = holder_fault(message.state, message.reason)
        self._planner.on_holder(fault, message.planner_id, message.activation, self.now())

    def _on_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        values = self.own_parameters() | {change.name: change.value for change in changes}
        try:
            self._planner = self._planner.with_settings(PlannerNodeSettings.parse(nest(values)))
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def main() -> None:
    run(PlannerNode)


if __name__ == "__main__":
    main()
