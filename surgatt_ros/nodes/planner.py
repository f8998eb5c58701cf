"""The planner node: observations, the joints and the pedal in; joint velocities out."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pinocchio as pin
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TwistStamped
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Bool, Empty, Float64MultiArray
from std_srvs.srv import Trigger

from surgatt_ros import msg
from surgatt_ros.control.messages import ORDERS, Order
from surgatt_ros.control.planning.planner import Plan, Planner
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.settings import ArmSettings
from surgatt_ros.control.status import Cause, Now, PlannerState, Reason, holder_fault
from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import nanoseconds, seconds
from surgatt_ros.data.messages import from_observation, from_target
from surgatt_ros.data.observation import Observation
from surgatt_ros.errors import SettingError
from surgatt_ros.msg import (
    FovTarget,
    HolderCommand,
    HolderStatus,
    PlannerStatus,
    PrimaryIntention,
)
from surgatt_ros.nodes.common import conversions
from surgatt_ros.nodes.common.base import ERROR, NEWEST, OK, PRESSES, RELIABLE, WARN, Health, run
from surgatt_ros.nodes.common.control_node import ControlNode, JointSettings
from surgatt_ros.nodes.common.policy_camera import PolicyCamera
from surgatt_ros.nodes.common.scenes import to_scene
from surgatt_ros.settings import nest

_PRIORITY = 40  # Under the holder's, which must be able to stop the arm.
_SCENE_PERIOD_S = 0.2  # Enough for a map.
_NOTABLE_DELAY_S = 0.1  # Two steps of what the picture check can tell.
_ORDINARY = (
    *(Reason.NONE, Reason.CENTRED, Reason.PEDAL_RELEASED, Reason.MANUAL),
    *(Reason.DWELLING, Reason.HELD, Reason.RECALLING, Reason.INSTRUMENT_LEAVING),
    *(Reason.UNMAPPED, Reason.POLICY_STAYS),
)


class PlannerNodeSettings(PlannerSettings, JointSettings):
    """The planner's parameters, and its topic of joints."""


def is_changeable(name: str) -> bool:
    """What the holder must agree on stays as it was at the start, and so does a study's mode.

    So does the policy, or anyone on the network could have the planner run a file.
    """
    return name not in (*ArmSettings.model_fields, *JointSettings.model_fields, "mode", "policy")


class PlannerNode(ControlNode):
    """Translates between messages and a `Planner`."""

    def __init__(self, is_stepped: bool = False) -> None:
        """If time `is_stepped`, it waits for a user's policy, and the caller gives the pictures."""
        super().__init__("planner")
        settings = self.read_settings(PlannerNodeSettings, is_changeable)
        self.planner = Planner(settings, ThreadPoolExecutor(1).submit, is_stepped=is_stepped)
        own = self.planner.own_policy
        self._camera = PolicyCamera(self) if own and own.needs_picture and not is_stepped else None
        self._source_stamp, self._aspect = Time(), 0.0
        self._state, self._cause = PlannerState.DISABLED, Cause()
        self._commands = self.create_publisher(HolderCommand, topics.COMMAND, RELIABLE)
        self._statuses = self.create_publisher(PlannerStatus, topics.STATUS, RELIABLE)
        self._scenes = self.create_publisher(msg.Scene, topics.SCENE, RELIABLE)
        self._scene_s = -math.inf
        if settings.mode == "shadow":
            self._shadows = self.create_publisher(HolderCommand, topics.SHADOW_COMMAND, RELIABLE)
        self._inputs = {
            Reason.JOINTS_SILENT: settings.joint_states_topic,
            Reason.TARGET_SILENT: topics.TARGET,
            Reason.PEDAL_SILENT: topics.PEDAL,
        }
        self.listen_to_joints(
            settings.joint_states_topic, lambda *state: self.planner.on_joints(*state)
        )
        pedal = self.poll(self.create_subscription(Bool, topics.PEDAL, self._on_pedal, PRESSES))
        self.create_subscription(Empty, topics.STOP, self._on_stop, RELIABLE)
        self._observations = self.create_subscription(
            msg.Observation, topics.OBSERVATION, self._on_observation, NEWEST
        )
        targets = self.create_subscription(
            FovTarget, topics.TARGET, self._on_target, NEWEST, raw=True
        )
        for order in ORDERS:
            self.create_service(Trigger, topics.ORDER_SERVICES[order], partial(self._obey, order))
        self.create_subscription(CameraInfo, topics.CAMERA_INFO, self._on_camera_info, NEWEST)
        self.create_subscription(PrimaryIntention, topics.INTENT, self._on_intention, NEWEST)
        self.create_subscription(TwistStamped, topics.JOG, self._on_jog, NEWEST)
        holder = self.create_subscription(
            HolderStatus, topics.HOLDER_STATUS, self._on_holder, NEWEST
        )
        lags = self.create_subscription(
            Float64MultiArray, topics.HOLDER_LAGS, self._on_lags, NEWEST
        )
        for subscription in (targets, holder, lags):
            self.poll(subscription)
        self._only_one = {
            self._commands.topic_name: Reason.SECOND_PLANNER,
            pedal.topic_name: Reason.SECOND_PEDAL,
            holder.topic_name: Reason.SECOND_HOLDER,
        }
        if settings.mode != "manual":
            for one in (self._observations, targets):
                self._only_one[one.topic_name] = Reason.SECOND_PERCEPTION
        self._write = conversions.CommandWriter(self.planner.robot.base_frame)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.start_cycling(1 / settings.rate_hz)

    def health(self) -> Health:
        """The state, and what stands in the way of the next press."""
        planner, cause = self.planner, self._cause
        figures = {"state": self._state.name, "reason_code": int(cause.reason)}
        figures["mode"] = planner.settings.mode
        if depth := planner.depth:
            figures["depth_mm"] = round(depth.metres * 1e3)
            figures["depth_error_mm"] = round(depth.metres * depth.error * 1e3)
        if self._state is PlannerState.FAULT:
            return ERROR, str(cause), figures
        causes = [cause]
        if self._state is PlannerState.DISABLED:  # Say now what the first press would run into.
            if cause.reason in (Reason.NEEDS_PRESS, Reason.PEDAL_RELEASED):
                causes = [planner.supervisor.pedal.check(self.now()) or cause]
            if planner.settings.mode != "manual" and not planner.settings.camera(planner.camera, 1):
                causes.append(Cause(Reason.NO_CAMERA_MODEL))
            if planner.own_policy and (problem := planner.own_policy.problem):
                causes.append(problem)
        level = OK if all(cause.reason in _ORDINARY for cause in causes) else WARN
        sentences = [self.explain(cause, self._inputs) for cause in causes]
        if self._aspect > 0 and (misfit := planner.settings.misfit(planner.camera, self._aspect)):
            level, sentences = WARN, [*sentences, misfit]
        if (late_s := planner.scene.picture.delay_s) > _NOTABLE_DELAY_S:
            late = (
                f"The picture comes {late_s:g} s later than declared: add that to camera_delay_s."
            )
            level, sentences = WARN, [*sentences, late]
        return level, " ".join(sentences).strip(), figures

    def close(self) -> None:
        """End the process of a user's policy."""
        if self.planner.own_policy:
            self.planner.own_policy.close()

    def on_bad_message(self, problem: str) -> None:
        """It is a fault."""
        self.planner.supervisor.fail(Cause(Reason.NON_FINITE, problem))

    def cycle(self, now: Now) -> None:
        """Plan, and publish the command and any status that is due."""
        planner = self.planner
        if not planner.clock.has_advanced(now):
            return
        plan = planner.step(now)
        self._commands.publish(self._write(plan, self._source_stamp))
        if plan.shadow:
            self._shadows.publish(self._write(plan.shadow, self._source_stamp))
        planner.supervisor.rivals = self.rivals(now, self._only_one)
        if self.is_status_due(now, plan.state, plan.cause):
            self._statuses.publish(_to_status(planner, plan))
        if not 0 <= now.steady_s - self._scene_s < _SCENE_PERIOD_S:
            self._scene_s, frame = now.steady_s, planner.robot.base_frame
            self._scenes.publish(to_scene(planner, conversions.to_header(now.stamp_s, frame)))
        is_new_fault = plan.state is PlannerState.FAULT and plan.cause != self._cause
        self._state, self._cause = plan.state, plan.cause
        if is_new_fault:
            self.publish_diagnostics()

    def _on_pedal(self, message: Bool) -> None:
        self.planner.on_pedal(message.data, self.now())

    def _on_stop(self, _: Empty) -> None:
        self.planner.supervisor.stop()
        self.wake()

    def _on_observation(self, message: msg.Observation) -> None:
        self._observe(from_observation(message), message.header.stamp)
        if self.planner.engaged:
            self.wake()

    def _on_target(self, data: bytes) -> None:
        """A lab's own perception may give targets alone. Ours repeats its observations here."""
        if not self._observations.get_publisher_count():
            message = deserialize_message(data, FovTarget)
            self._observe(from_target(message), message.header.stamp)

    def _observe(self, observation: Observation, stamp: Time) -> None:
        if self._camera and (own := self.planner.own_policy):
            own.picture_source = partial(self._camera.picture, nanoseconds(stamp))
        self.planner.on_observation(observation, self.now())
        self._aspect, self._source_stamp = observation.aspect, stamp

    def _obey(self, order: Order, _: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        reply.success, reply.message = self.planner.obey(order, self.now())
        return reply

    def _on_camera_info(self, message: CameraInfo) -> None:
        self.planner.camera = conversions.from_camera_info(message)

    def _on_intention(self, message: PrimaryIntention) -> None:
        self.planner.on_intention(message.label, self.now())

    def _on_jog(self, message: TwistStamped) -> None:
        turn, stamp_s = message.twist.angular, seconds(message.header.stamp)
        self.planner.on_jog(
            np.array([turn.x, turn.y, turn.z]), message.twist.linear.z, stamp_s, self.now()
        )

    def _on_holder(self, message: HolderStatus) -> None:
        fault = holder_fault(message.state, message.reason)
        self.planner.on_holder(fault, message.planner_id, message.activation, self.now())

    def _on_lags(self, message: Float64MultiArray) -> None:
        self.planner.on_lags(np.array(message.data))

    def _on_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        values = self.own_parameters() | {change.name: change.value for change in changes}
        try:
            self.planner = self.planner.with_settings(PlannerNodeSettings.parse(nest(values)))
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _to_status(planner: Planner, plan: Plan) -> PlannerStatus:
    status = PlannerStatus(
        header=conversions.to_header(plan.command.stamp_s, planner.robot.base_frame),
        state=int(plan.state),
        reason_code=int(plan.cause.reason),
        reason=str(plan.cause),
    )
    status.trocar.x, status.trocar.y, status.trocar.z = planner.trocar.tolist()
    if (tip := planner.scene.poses.latest()) is None:
        return status
    camera = planner.scene.camera_at(tip)
    status.rcm_error_m = tip.rcm_error(planner.trocar)
    status.insertion_m = tip.insertion(planner.trocar)
    status.pivot_rad = planner.solver.pivot_rad(tip)
    tilt_rad = camera.roll_rad(planner.scene.up) - planner.follower.horizon_rad
    status.horizon_error_rad = math.remainder(tilt_rad, math.tau)
    position, turn = status.camera.position, status.camera.orientation
    # Not by pin.Quaternion, which leaks 80 bytes for each matrix that it is given.
    pose = pin.SE3ToXYZQUATtuple(pin.SE3(camera.rotation, camera.position))
    position.x, position.y, position.z, turn.x, turn.y, turn.z, turn.w = pose
    if planner.target_m is not None:
        status.has_target, status.image_error = True, abs(camera.project(planner.target_m)[0])
        status.target.x, status.target.y, status.target.z = planner.target_m.tolist()
    return status


def main() -> None:
    """Run the node."""
    run(PlannerNode, _PRIORITY)


if __name__ == "__main__":
    main()
