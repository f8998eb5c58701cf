"""The planner: observations, joints and the pedal go in; a command and a status come out.

Each frame goes into the scene, and the policy chooses a view from that. In each cycle the follower
turns the view into a task, unless the surgeon overrides it, and the solver keeps every limit.
"""

import math
import uuid
from dataclasses import dataclass, replace

import numpy as np

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.follower.follower import Follower
from surgatt_ros.control.messages import Answer, Command, Order
from surgatt_ros.control.planning.jog import Jog, Stick
from surgatt_ros.control.planning.orders import Orders
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.policies.assistant import Assistant
from surgatt_ros.control.policies.centring import Centring
from surgatt_ros.control.policies.own import OwnPolicy
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.safety.memory import Run
from surgatt_ros.control.safety.supervisor import Supervisor
from surgatt_ros.control.safety.watchdog import CycleClock, JointInput
from surgatt_ros.control.scene.depth import Depth
from surgatt_ros.control.scene.model import SceneModel
from surgatt_ros.control.scene.picture_check import Steering
from surgatt_ros.control.solver.limits.tissue import TissueLimit
from surgatt_ros.control.solver.solver import Solver
from surgatt_ros.control.solver.task import Task
from surgatt_ros.control.status import FINE, Cause, Now, PlannerState, Reason
from surgatt_ros.control.view import Policy, View
from surgatt_ros.data.observation import NO_INSTRUMENT, Observation
from surgatt_ros.errors import SettingError

_INTENT_TIMEOUT_S = 3.0  # Three of the intent node's periods.
_JOG_TIMEOUT_S = 0.2  # As the pedal's default.
_WATCH_PERIOD_S = 0.025  # The scene needs the scope's pose no more often than frames come.


@dataclass(frozen=True)
class Plan:
    """One cycle's result."""

    command: Command
    state: PlannerState
    cause: Cause
    twist: Array
    """The commanded linear, then angular, velocity of the tip, in the base frame."""
    shadow: "Plan | None" = None
    """In shadow mode, the plan that was withheld."""


class Planner:
    """Call the `on_` methods as messages come, and `step` once a cycle, or sooner for a frame."""

    def __init__(
        self,
        settings: PlannerSettings,
        run: Run | None = None,
        earlier: "Planner | None" = None,
        is_stepped: bool = True,
    ) -> None:
        """With `run`, which makes each write, it remembers the port on disk.

        It takes over what an `earlier` one has learned of the port, the lags and the tissue,
        and its user's policy. Only while time `is_stepped` does it wait for that policy.
        """
        self.settings, self.robot = settings, Robot(settings.robot)
        self.planner_id = uuid.uuid4().hex[:8]
        is_shadow = settings.mode == "shadow"
        self.solver: Solver = Solver(
            self.robot, settings, run, is_shadow, earlier.solver if earlier else None
        )
        self.trocar = self.solver.trocar
        self.scene: SceneModel = SceneModel(self.robot, self.trocar, settings, moves=not is_shadow)
        if earlier:
            self.scene.tissue = earlier.scene.tissue
        gaps_m, clearance_m = self.scene.tissue.gaps_m, settings.min_tissue_distance_m
        self.solver.limits.append(TissueLimit(self.robot, settings, gaps_m, clearance_m))
        self.own_policy: OwnPolicy | None = earlier.own_policy if earlier else None
        if settings.policy and not earlier:
            self.own_policy = OwnPolicy(settings.policy, settings.target_timeout_s, is_stepped)
        ours = Assistant if settings.assistant else Centring
        self.policy: Policy = self.own_policy or ours(settings)
        self.follower = Follower(settings, self.scene, self.trocar)
        self.orders = Orders(self.trocar)
        self._jog = Jog(self.scene, self.trocar, settings.tissue_distance_m)
        self._joints = JointInput(self.robot, settings)
        self.supervisor = Supervisor(settings, self._joints)
        self.clock = CycleClock(settings)
        self.camera: Camera | None = None
        """From `camera_info`."""
        self.target_m: Array | None = None
        """The view's point, or else the working tip, while the frames may steer."""
        self._view: View | None = None
        self._is_new_press = False
        self._watched_s = self._intention_s = -math.inf
        self._stick: Stick | None = None
        self._state = PlannerState.DISABLED

    @property
    def engaged(self) -> bool:
        """Whether the planner has the arm: it is armed, or has not yet stopped."""
        return self.supervisor.armed or self.solver.is_moving

    @property
    def depth(self) -> Depth | None:
        """Of the working tip, if it is known."""
        work = self.scene.work
        return work.depth if work and self.target_m is not None and work.depth.is_known else None

    def with_settings(self, settings: PlannerSettings) -> "Planner":
        """This planner's successor. Raises SettingError while it has the arm."""
        if self.engaged:
            raise SettingError("Parameters cannot change while the planner is enabled.")
        planner = Planner(settings, earlier=self)
        planner.planner_id, planner.camera = self.planner_id, self.camera
        planner.supervisor.activation = self.supervisor.activation
        planner.supervisor.rivals = self.supervisor.rivals
        planner.orders = self.orders
        planner.orders.on_settings(settings)
        return planner

    def on_joints(self, names: list[str], positions: list[float], stamp_s: float, now: Now) -> None:
        """Take a joint state."""
        if problem := self._joints.hear(names, positions, stamp_s, now):
            self.supervisor.fail(problem)

    def on_pedal(self, pressed: bool, now: Now) -> None:
        """Take the pedal's state."""
        activation = self.supervisor.activation
        self.supervisor.on_pedal(pressed, now)
        if self.supervisor.activation != activation:
            self._is_new_press = True
            self.scene.picture.restart()

    def on_observation(self, frame: Observation, now: Now) -> None:
        """Take what perception found in a frame, and ask the policy for a view."""
        settings, scene = self.settings, self.scene
        stamp_s = now.stamp_s if settings.stamp_on_receipt else frame.stamp_s
        problem = settings.check_stamp(stamp_s, now, "image")
        if not frame.is_well_formed:
            problem = Cause(Reason.NON_FINITE, "It is the target's.")
        if problem:
            self.supervisor.reject_target(problem, now)
            return
        lens = settings.camera(self.camera, frame.aspect)
        frame = replace(frame, stamp_s=stamp_s - settings.camera_delay_s).within(settings.crop)
        hold = scene.observe(frame, lens) if lens else Cause(Reason.NO_CAMERA_MODEL)
        if now.steady_s - self._intention_s >= _INTENT_TIMEOUT_S:
            scene.intention = ""
        self._view = self.target_m = None
        # A sound picture with no instrument in it still leaves the policy what it remembers.
        is_empty = hold.reason is Reason.TARGET_INVALID and frame.reason == NO_INSTRUMENT
        if scene.poses and (is_empty or not hold):
            follower, policy = self.follower, self.orders.policy or self.policy
            behind_m = follower.zoom.room_behind_m(self.solver.insertion_m)
            if view := policy.view(scene.describe(behind_m, follower.pan.is_on)):
                self._view, self.target_m, hold = view, view.point_m, FINE
            elif scene.work and not hold:
                self.target_m = scene.work.tip_m
        self._heed_own_policy()
        self.follower.aim(self._view)
        self.supervisor.on_target(hold, frame.frame_repeated, now)

    def on_intention(self, label: str, now: Now) -> None:
        """Take the primary intention."""
        self.scene.intention, self._intention_s = label, now.steady_s

    def on_jog(self, angular_rad_s: Array, advance_m_s: float, stamp_s: float, now: Now) -> None:
        """Manual control, in the optical frame. It overrides tracking while it keeps coming."""
        problem = self.settings.check_stamp(stamp_s, now, "jog")
        if not np.isfinite([*angular_rad_s, advance_m_s]).all():
            problem = Cause(Reason.NON_FINITE, "It is the jog's.")
        if problem:
            self.supervisor.fail(problem)
        self._stick = None
        if not problem and (angular_rad_s.any() or advance_m_s):
            angular = angular_rad_s / max(1.0, math.hypot(*angular_rad_s))
            self._stick = Stick(angular, advance_m_s, now.steady_s)

    def obey(self, order: Order, now: Now) -> Answer:
        """Take one of the surgeon's orders."""
        orders = self.orders
        if order == "hold":
            return orders.hold()
        if order == "store_view":
            return orders.store_view(None if self._joints.check(now) else self.scene.poses.latest())
        if order == "recall_view":
            if self._state is PlannerState.FAULT:
                return Answer(False, "There is a fault. Release the pedal, and press it again.")
            return orders.recall_view(self.settings, now.steady_s)
        if order != "resume":
            return orders.show(order, self.settings)
        if not orders.any_stands:
            self.scene.drop_correction()
            return Answer(True, "No order stood, so the corrections are dropped.")
        return orders.resume()

    def on_holder(self, fault: Cause, planner_id: str, activation: int, now: Now) -> None:
        """Take the holder's status. A fault left from an earlier press is no fault of this one."""
        self.supervisor.holder.feed(now)
        if fault and (planner_id, activation) == (self.planner_id, self.supervisor.activation):
            self.supervisor.holder_fault = fault

    def on_lags(self, lags_s: Array) -> None:
        """Take the joints' lags, as the holder was given them or has learned them."""
        self.solver.on_lags(lags_s)

    def step(self, now: Now) -> Plan:
        """Plan one control cycle."""
        solver = self.solver
        elapsed_s, trouble = self.clock.tick(now)
        if trouble.reason is Reason.TIME_JUMP:
            self._forget_time()
        elif trouble:
            self.supervisor.fail(self.supervisor.holder_fault or trouble)
        if solver.update(self._joints, now, elapsed_s):
            self.scene.poses.add(solver.measured, now.stamp_s)
        if self._stick and now.steady_s - self._stick.heard_s > _JOG_TIMEOUT_S:
            self._stick = None
        self._watch_scope(now)
        state, cause = self._follow_orders(*self._supervise(now), now)
        task = self._task(state, now, elapsed_s)
        if state is PlannerState.TRACKING and not task:
            cause = Cause(self._why_at_rest())
        elif state is PlannerState.TRACKING and self.follower.is_unmapped:
            cause = Cause(Reason.UNMAPPED)
        step = solver.step(task)
        command = Command(
            stamp_s=now.stamp_s,
            planner_id=self.planner_id,
            activation=self.supervisor.activation,
            released=not self.engaged,
            joint_names=self.robot.joint_names,
            velocities=step.velocities,
            braking_times_s=step.braking_times_s,
            braking_velocities=step.braking_velocities,
        )
        plan = Plan(command, state, step.hindrance or cause, step.twist)
        if self.settings.mode == "shadow":
            return replace(plan, command=command.withheld(), twist=np.zeros(6), shadow=plan)
        return plan

    def _watch_scope(self, now: Now) -> None:
        """Tell the scene where the scope is, and what has moved it."""
        scene = self.scene
        scene.tip = self.solver.tip
        if not scene.poses or 0 <= now.stamp_s - self._watched_s < _WATCH_PERIOD_S:
            return
        self._watched_s, tip = now.stamp_s, self.solver.measured_tip
        self.orders.on_scope(tip)
        scene.tissue.sweep(tip.shaft, tip.insertion(self.trocar), now.stamp_s)
        if scene.is_checked:
            steering: Steering = "recall" if self.orders.recall else "tracking"
            is_by_hand = self._stick or not self.supervisor.armed
            scene.picture.on_scope(tip, now.stamp_s, "hand" if is_by_hand else steering)

    def _supervise(self, now: Now) -> tuple[PlannerState, Cause]:
        supervisor, solver = self.supervisor, self.solver
        if fault := self.scene.picture.fault:
            supervisor.fail(fault)
        self._heed_own_policy()
        state, cause = supervisor.step(now, solver.moved_s, self._stick is not None)
        if not supervisor.armed:
            return state, cause
        problem = solver.press() if self._is_new_press else None
        self._is_new_press = False
        if not problem and solver.rcm_error_m > self.settings.max_rcm_error_m:
            problem = Cause(Reason.OFF_TROCAR, f"It is {solver.rcm_error_m * 1e3:.1f} mm off.")
        if problem:
            supervisor.fail(problem)
            return PlannerState.FAULT, problem
        return state, cause

    def _heed_own_policy(self) -> None:
        """Its failure is a fault, unless the surgeon has taken the view out of its hands."""
        is_steering = self.settings.mode != "manual" and not self.orders.any_stands
        if self.own_policy and is_steering and (problem := self.own_policy.problem):
            self.supervisor.fail(problem)

    def _follow_orders(
        self, state: PlannerState, cause: Cause, now: Now
    ) -> tuple[PlannerState, Cause]:
        self._state, is_armed = state, self.supervisor.armed
        is_overruled = state in (PlannerState.JOG, PlannerState.FAULT)
        is_recalling = self.orders.is_recalling(is_armed, is_overruled, now.steady_s)
        if is_armed and self.solver.is_withdrawn:
            return PlannerState.JOG if self._stick else PlannerState.HOLD, Cause(Reason.WITHDRAWN)
        if is_recalling:
            return PlannerState.JOG, Cause(Reason.RECALLING)
        if self.orders.is_held and is_armed and not is_overruled:
            return PlannerState.HOLD, Cause(self.orders.held_for)
        return state, cause

    def _task(self, state: PlannerState, now: Now, elapsed_s: float) -> Task | None:
        """What the jog, the recall or the follower asks for, in that order. None brakes."""
        scene, stick = self.scene, self._stick
        is_doubted = scene.picture.is_doubted
        if state is not PlannerState.TRACKING or is_doubted:
            self.follower.stop()
        if state is PlannerState.JOG and stick:
            if not self.orders.is_held:
                scene.on_jog(now.stamp_s, bool(stick.angular_rad_s[2]), bool(stick.advance_m_s))
            return self._jog.task(stick, self.target_m)
        self._jog.stop()
        if state not in (PlannerState.TRACKING, PlannerState.JOG) or is_doubted:
            return None
        pivot, axial = self.solver.max_speeds()
        if recall := self.orders.recall:
            if (task := recall.task(scene, (pivot, axial), elapsed_s)) is None:
                self.orders.hold(Reason.RECALL_BLOCKED if recall.is_blocked else Reason.HELD)
            return task
        if scene.is_checked:
            pivot = min(pivot, scene.picture.max_pivot_speed(self.solver.insertion_m))
        return self.follower.task((pivot, axial), elapsed_s)

    def _why_at_rest(self) -> Reason:
        if self.scene.picture.is_doubted:
            return Reason.CHECKING_PICTURE
        if not (self.orders.policy or isinstance(self.policy, Assistant | Centring)):
            if self._view is None:
                return Reason.POLICY_STAYS
            if self._is_too_near(self._view):
                return Reason.POLICY_TOO_NEAR
        if self._view is None and not self.scene.is_correcting:
            return Reason.NO_SUCH_HAND if self.orders.policy else Reason.INSTRUMENT_LEAVING
        return Reason.DWELLING if self.follower.pan.is_dwelling else Reason.CENTRED

    def _is_too_near(self, view: View) -> bool:
        """Whether the view's distance would put the scope within the stand-off."""
        if view.distance_m is None:
            return False
        scene, stand_off_m = self.scene, self.settings.min_tissue_distance_m
        ahead_m = scene.camera.project(view.point_m)[1] - view.distance_m
        free_m = scene.tissue.free_insertion_m(scene.tip.shaft[None], stand_off_m)
        return view.distance_m < stand_off_m or ahead_m > max(free_m - self.solver.insertion_m, 0)

    def _forget_time(self) -> None:
        self.supervisor.forget_time()
        self.scene.forget_time()
        self._joints.stamp_s, self._intention_s = 0.0, -math.inf
        self._view = self.target_m = self._stick = None
