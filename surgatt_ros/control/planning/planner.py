"""The planner: targets, joints and the pedal go in; a command and a status come out."""

import math
import uuid
from dataclasses import dataclass, replace

import numpy as np

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.joints.model import JointModel
from surgatt_ros.control.joints.smoother import smoothing_s
from surgatt_ros.control.messages import Answer, Command, Order
from surgatt_ros.control.planning.assistant.director import Assistant
from surgatt_ros.control.planning.braking import BrakingPath
from surgatt_ros.control.planning.governor import Governor
from surgatt_ros.control.planning.hindrances import Hindrances
from surgatt_ros.control.planning.jog import Jog, Stick
from surgatt_ros.control.planning.orders import Orders
from surgatt_ros.control.planning.servo import Servo, Task
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.planning.solver import Solver
from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.safety.memory import Run
from surgatt_ros.control.safety.port import Port
from surgatt_ros.control.safety.supervisor import Supervisor
from surgatt_ros.control.safety.watchdog import CycleClock, JointInput
from surgatt_ros.control.scene.depth import Depth
from surgatt_ros.control.scene.picture_check import Steering
from surgatt_ros.control.scene.scene import Scene
from surgatt_ros.control.settings import COAST_CYCLES
from surgatt_ros.control.status import FINE, Cause, Now, PlannerState, Reason
from surgatt_ros.data.observation import Observation
from surgatt_ros.errors import SettingError

AT_REST_M_S = 0.0005
_AXIAL_SHARE = 0.3  # Of the tip's speed, which the solver allows along the shaft.
_INTENT_TIMEOUT_S = 3.0
_JOG_TIMEOUT_S = 0.2
_WATCH_PERIOD_S = 0.025
_STILL = np.zeros(6)


@dataclass(frozen=True)
class Plan:
    command: Command
    state: PlannerState
    cause: Cause
    twist: Array
    """The commanded linear, then angular, velocity of the tip, in the base frame."""
    shadow: "Plan | None" = None
    """In shadow mode, the plan that was withheld."""


class Planner:
    """Call the `on_` methods as messages come, and `step` once a cycle, or sooner for a target."""

    def __init__(
        self, settings: PlannerSettings, run: Run | None = None, port: Port | None = None
    ) -> None:
        """With `run`, which makes each write, it remembers the port on disk."""
        self.settings = settings
        self.robot = Robot(settings.robot)
        self._port = port or Port(self.robot, settings.trocar(self.robot), "planner", run)
        self.trocar = self._port.pivot
        self._is_new_press = False
        self.planner_id = uuid.uuid4().hex[:8]
        self._joints = JointInput(self.robot, settings)
        self.supervisor = Supervisor(settings, self._joints)
        self.scene = Scene(
            self.robot,
            self.trocar,
            settings.mount,
            settings.shaft_diameter_m,
            settings.tissue_distance_m,
            settings.recorded_images,
        )
        self.assistant = (
            Assistant(settings, self.trocar, self.scene) if settings.assistant else None
        )
        self.servo = self.assistant or Servo(settings, self.scene)
        self._jog = Jog(self.servo, self.trocar)
        can_answer = not settings.recorded_images and settings.mode != "shadow"
        self._is_checked = settings.check_background and can_answer
        self.orders = Orders(self.trocar)
        self._period_s = self._last_step_s = 1 / settings.rate_hz
        self._coast_s = COAST_CYCLES * self._period_s
        own_s = settings.lags(self.robot)
        self.solver = Solver(self.robot, self._port, settings, self._coast_s, own_s)
        self.camera: Camera | None = None
        """From `camera_info`."""
        self.clock = CycleClock(settings)
        self._path = BrakingPath.at_rest(len(self.robot.home))
        # The holder makes every joint answer as the slowest does.
        lags_s, delays_s = (np.full_like(v, v.max()) for v in own_s)
        delays_s += smoothing_s(lags_s)
        is_known = settings.is_calibrated or settings.mode == "shadow"
        self._model = JointModel(self.robot, lags_s, delays_s, is_known, together=True)
        self._governor = Governor()
        self._watched, self._unwatched_s = self.robot.tip(self.robot.home), 0.0
        self._shown_s = -math.inf
        self._hindrances = Hindrances(self.robot, self.solver, self.trocar)
        self._intention = ("", -math.inf)
        self._stick: Stick | None = None
        self._state = PlannerState.DISABLED

    @property
    def engaged(self) -> bool:
        """Whether the planner has the arm: it is armed, or has not yet stopped."""
        return self.supervisor.armed or self._path.duration_s > 0

    @property
    def uses_instruments(self) -> bool:
        """The assistant steers by them, and a recall keeps clear of them."""
        return self.assistant is not None or self.orders.has_view

    @property
    def measured_tip(self) -> Tip | None:
        return self.scene.poses.latest()

    @property
    def depth(self) -> Depth | None:
        """Of the working tip, if the assistant knows it."""
        return self.assistant.depth if self.assistant else None

    def with_settings(self, settings: PlannerSettings) -> "Planner":
        """This planner's successor. Raises SettingError while it has the arm."""
        if self.engaged:
            raise SettingError("Parameters cannot change while the planner is enabled.")
        planner = Planner(settings, port=self._port)
        planner.planner_id, planner.camera = self.planner_id, self.camera
        planner.supervisor.activation = self.supervisor.activation
        planner._model, planner.supervisor.rivals = self._model, self.supervisor.rivals
        planner.orders = self.orders
        return planner

    def on_joints(self, names: list[str], positions: list[float], stamp_s: float, now: Now) -> None:
        if problem := self._joints.hear(names, positions, stamp_s, now):
            self.supervisor.fail(problem)

    def on_pedal(self, pressed: bool, now: Now) -> None:
        activation = self.supervisor.activation
        self.supervisor.on_pedal(pressed, now)
        if self.supervisor.activation != activation:
            self._is_new_press = True
            self.scene.picture.restart()

    def on_observation(self, target: Observation, now: Now) -> None:
        settings = self.settings
        stamp_s = now.stamp_s if settings.stamp_on_receipt else target.stamp_s
        problem = settings.check_stamp(stamp_s, now, "image")
        if not target.is_well_formed:
            problem = Cause(Reason.NON_FINITE, "It is the target's.")
        if problem:
            self.supervisor.reject_target(problem, now)
            return
        camera, scene = settings.camera(self.camera, target.aspect), self.scene
        target = replace(target, stamp_s=stamp_s - settings.camera_delay_s).within(settings.crop)
        if hold := self._why_not_to_steer(target, camera):
            self.servo.forget()
        # A recall must see every instrument, even while none has the attention.
        if camera and scene.poses and self.uses_instruments and (not hold or self.orders.recall):
            scene.observe(replace(target, valid=not hold), camera)
        if camera and scene.poses and not hold:
            self.servo.observe(target, camera)
        self.supervisor.on_target(hold, target.frame_repeated, now)

    def _why_not_to_steer(self, target: Observation, camera: Camera | None) -> Cause:
        """Also shows the frame to the picture check."""
        if camera is None:
            return Cause(Reason.NO_CAMERA_MODEL)
        if self._is_checked:
            self.scene.picture.on_background(target, camera)
        if not target.valid:
            return Cause(Reason.TARGET_INVALID, f"Perception says {target.reason or 'nothing'}.")
        if target.confidence < self.settings.min_confidence:
            return Cause(Reason.TARGET_UNCONFIDENT)
        return self.scene.picture.on_target(target, camera) if self._is_checked else FINE

    def on_intention(self, label: str, now: Now) -> None:
        self._intention = (label, now.steady_s)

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
            return orders.store_view(None if self._joints.check(now) else self.measured_tip)
        if order == "recall_view":
            if self._state is PlannerState.FAULT:
                return Answer(False, "There is a fault. Release the pedal, and press it again.")
            return orders.recall_view(self.settings, now.steady_s)
        if self.assistant and not (orders.is_held or orders.recall):
            self.assistant.drop_corrections()
            return Answer(True, "The view was not held, so the corrections are dropped.")
        return orders.resume()

    def on_holder(self, fault: Cause, planner_id: str, activation: int, now: Now) -> None:
        """Take the holder's status. A fault left from an earlier press is no fault of this one."""
        self.supervisor.holder.feed(now)
        if fault and (planner_id, activation) == (self.planner_id, self.supervisor.activation):
            self.supervisor.holder_fault = fault

    def on_lags(self, lags_s: Array) -> None:
        """Take the joints' lags, as the holder was given them or has learned them."""
        self.solver.stranding.on_lags(lags_s)

    def step(self, now: Now) -> Plan:
        elapsed_s, trouble = self.clock.tick(now)
        if trouble.reason is Reason.TIME_JUMP:
            self._forget_time()
        elif trouble:
            self.supervisor.fail(self.supervisor.holder_fault or trouble)
        step_s = self._catch_up(now, max(elapsed_s, 1e-6))
        setpoint = self._model.setpoint
        # Where the joints are heading: the commands so far, corrected by what was measured.
        joints = setpoint + self._model.residuals.mean
        tip = self.robot.tip(joints)
        state, cause = self._supervise(now, tip, elapsed_s)
        state, cause = self._follow_orders(state, cause, now)
        if self.supervisor.armed and self.solver.is_withdrawn(tip):
            state = PlannerState.JOG if self._stick else PlannerState.HOLD
            cause = Cause(Reason.WITHDRAWN)
        task, solution = self._task(state, tip, now, elapsed_s), None
        if task:
            # The last velocity acted for its step, and this one will for its own.
            steps_s = (min(self._last_step_s, self._period_s), min(step_s, self._period_s))
            trust, self.solver.pace = self._model.trust(), self._governor.pace(step_s)
            solution = self.solver.solve(task, joints, tip, self._path, steps_s, trust)
            cause = self._hindrances.explain(solution, joints, tip, now.steady_s) or cause
        elif state is PlannerState.TRACKING:
            cause = Cause(
                Reason.CHECKING_PICTURE if self.scene.picture.is_doubted else self.servo.waiting
            )
        self._path = solution.path if solution else self._path.after(step_s)
        self._last_step_s, twist = step_s, _STILL
        if self._path.duration_s:
            local = (
                solution.twist if solution else self.robot.jacobian(joints) @ self._path.velocity
            )
            twist = local.reshape(2, 3).dot(tip.rotation.T).ravel()
        if self._path.duration_s or not self._model.resting:
            self._port.follow(tip.shaft.tolist(), self._path.velocity)
        command = Command(
            now.stamp_s,
            self.planner_id,
            self.supervisor.activation,
            not self.engaged,
            self.robot.joint_names,
            self._path.velocity,
            *self._path.points(self._coast_s if solution else self._period_s),
        )
        plan = Plan(command, state, cause, twist)
        if self.settings.mode == "shadow":
            return Plan(command.withheld(), state, cause, _STILL, shadow=plan)
        self._model.send(self._moved_on(setpoint, step_s), step_s)
        return plan

    def _catch_up(self, now: Now, elapsed_s: float) -> float:
        """Bring the model up to now. Returns the time over which the next command will act."""
        model, period_s = self._model, self._period_s
        if elapsed_s > self._coast_s:  # The holder has gone on by the last command's path.
            coasted_s = self._coast_s - period_s
            while elapsed_s > self._coast_s and not model.resting:
                model.advance(period_s)
                model.send(self._moved_on(model.setpoint, period_s), period_s)
                self._path = self._path.after(period_s * (coasted_s <= 0))
                elapsed_s, coasted_s = elapsed_s - period_s, coasted_s - period_s
            elapsed_s = min(elapsed_s, self._coast_s)
        model.advance(elapsed_s)
        if self._joints.inform(model, now):
            self.scene.poses.add(model.measured, now.stamp_s)
        return elapsed_s

    def _moved_on(self, setpoint: Array, step_s: float) -> Array:
        return setpoint + self._path.velocity * step_s if self._path.duration_s else setpoint

    def _supervise(self, now: Now, tip: Tip, elapsed_s: float) -> tuple[PlannerState, Cause]:
        if self._stick and now.steady_s - self._stick.heard_s > _JOG_TIMEOUT_S:
            self._stick = None
        self._show_scope(tip, now)
        moved_s = self._watch_motion(tip, elapsed_s)
        if fault := self.scene.picture.fault:
            self.supervisor.fail(fault)
        state, cause = self.supervisor.step(now, moved_s, self._stick is not None)
        if self.supervisor.armed:
            if self._is_new_press:
                self._is_new_press = False
                if problem := self.solver.press(tip):
                    self.supervisor.fail(problem)
                    return PlannerState.FAULT, problem
            if (error := tip.rcm_error(self.trocar)) > self.settings.max_rcm_error_m:
                cause = Cause(Reason.OFF_TROCAR, f"It is {error * 1e3:.1f} mm off.")
                self.supervisor.fail(cause)
                return PlannerState.FAULT, cause
        return state, cause

    def _follow_orders(
        self, state: PlannerState, cause: Cause, now: Now
    ) -> tuple[PlannerState, Cause]:
        self._state, is_armed = state, self.supervisor.armed
        is_overruled = state in (PlannerState.JOG, PlannerState.FAULT)
        if self.orders.is_recalling(is_armed, is_overruled, now.steady_s):
            return PlannerState.JOG, Cause(Reason.RECALLING)
        if self.orders.is_held and is_armed and not is_overruled:
            return PlannerState.HOLD, Cause(self.orders.held_for)
        return state, cause

    def _show_scope(self, goal: Tip, now: Now) -> None:
        """Tell the scene where the scope is, and what has moved it."""
        if not self.scene.poses or 0 <= now.stamp_s - self._shown_s < _WATCH_PERIOD_S:
            return
        self._shown_s = now.stamp_s
        tip = goal if self._model.resting else self.robot.tip(self._model.measured)
        steering: Steering = "recall" if self.orders.recall else "tracking"
        if self._stick or not self.supervisor.armed:
            steering = "hand"
        self.scene.picture.on_scope(tip, now.stamp_s, steering)
        self.orders.on_scope(tip)

    def _watch_motion(self, goal: Tip, elapsed_s: float) -> float:
        """For how long the scope has moved since the last look."""
        if self._model.resting:
            self._watched, self._unwatched_s = goal, 0.0
            return 0.0
        self._unwatched_s += elapsed_s
        if self._unwatched_s < _WATCH_PERIOD_S:
            return 0.0
        model, before, elapsed_s = self._model, self._watched, self._unwatched_s
        tip = self.robot.tip(model.expected + model.residuals.mean)
        self._watched, self._unwatched_s = tip, 0.0
        stray = self.robot.tip(model.measured).offset(self.trocar) - goal.offset(self.trocar)
        self._governor.measure(math.hypot(*stray.tolist()), model, elapsed_s)
        self.solver.lag_s = float(model.lags_s[0])
        moved_m = math.dist(tip.position.tolist(), before.position.tolist())
        return elapsed_s * (moved_m > AT_REST_M_S * elapsed_s)

    def _task(self, state: PlannerState, tip: Tip, now: Now, elapsed_s: float) -> Task | None:
        picture = self.scene.picture
        if state is not PlannerState.TRACKING or picture.is_doubted:
            self.servo.pause()
        if state is PlannerState.JOG and self._stick:
            if self.assistant and not self.orders.is_held:
                self.assistant.note_jog(self._stick, now.stamp_s)
            return self._jog.task(self._stick, tip)
        self._jog.stop()
        if state not in (PlannerState.TRACKING, PlannerState.JOG) or picture.is_doubted:
            return None
        insertion = tip.insertion(self.trocar)
        pivot = self.solver.max_pivot_speed(insertion)
        axial = _AXIAL_SHARE * self.settings.max_tip_speed_m_s * self.solver.pace
        if recall := self.orders.recall:
            if (task := recall.task(tip, self.scene.tracks, (pivot, axial), elapsed_s)) is None:
                self.orders.hold(Reason.RECALL_BLOCKED if recall.is_blocked else Reason.HELD)
            return task
        if self._is_checked:
            pivot = min(pivot, picture.max_pivot_speed(insertion))
        label, heard_s = self._intention
        label = label if now.steady_s - heard_s < _INTENT_TIMEOUT_S else ""
        return self.servo.track(tip, insertion, (pivot, axial), label, elapsed_s)

    def _forget_time(self) -> None:
        self.supervisor.forget_time()
        self.servo.forget()
        self._joints.stamp_s = 0.0
        self.scene.forget_time()
        self._intention, self._stick = ("", -math.inf), None
