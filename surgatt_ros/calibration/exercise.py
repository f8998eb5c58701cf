"""Runs the lag calibration's motion on a real arm, under the pedal and the watchdogs."""

from surgatt_ros.calibration.lags import Exercise
from surgatt_ros.control.joints.model import JointModel
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.safety.holder import Setpoint
from surgatt_ros.control.safety.watchdog import CycleClock, JointInput, Pedal, read_joints
from surgatt_ros.control.settings import LONGEST_STEP_CYCLES, ArmSettings, CheckedLimits
from surgatt_ros.control.status import FINE, Cause, Now

_INSIDE_M = 0.02  # A shaft that passes this near the trocar is taken to be in it.
_STRAYING = 2.0  # Of a joint's swing.


class ExerciseSettings(CheckedLimits, ArmSettings):
    """Those of the holder's parameters that the exercise needs."""


class ExerciseRun:
    """Call the `on_` methods as messages come, and `step` once a cycle, until it has `ended`."""

    def __init__(self, settings: ExerciseSettings, seeded: bool = False) -> None:
        self._settings, self.robot = settings, Robot(settings.robot)
        self.exercise: Exercise | None = None
        self.problem = ""
        """Why it ended early."""
        self.progress_s = 0.0
        self._joints = JointInput(self.robot, settings)
        self._pedal = Pedal(settings.pedal_timeout_s)
        self._resting = JointModel(self.robot, *settings.lags(self.robot), calibrated=True)
        self._clock = CycleClock(settings)
        self._is_seeded, self._arm_stop = seeded, FINE
        self._seed: Array | None = None
        self._sent = self.robot.home

    @property
    def ended(self) -> bool:
        """Whether it is complete, or has a problem."""
        return bool(self.problem or (self.exercise and self.progress_s > self.exercise.duration_s))

    @property
    def has_arm(self) -> bool:
        """From the press on."""
        return self.exercise is not None

    def waiting_for(self, now: Now) -> str:
        """What keeps it from starting."""
        if cause := self._arm_stop or self._joints.check(now) or self._pedal.check(now):
            return str(cause)
        return "Press the pedal, and hold it." if self._pedal.is_up else "Release the pedal."

    def on_joints(self, names: list[str], positions: list[float], stamp_s: float, now: Now) -> None:
        """Take a joint state."""
        before_s = self._joints.stamp_s
        self._joints.hear(names, positions, stamp_s, now)
        if self.exercise and self._joints.stamp_s > before_s:
            self.exercise.measure(self._joints.joints, stamp_s)

    def on_seed(self, names: list[str], positions: list[float], _stamp_s: float, _: Now) -> None:
        """Take the arm's own setpoint."""
        seed, problem = read_joints(self.robot, names, positions)
        self._seed = None if problem else seed

    def on_arm_state(self, cause: Cause, _: Now) -> None:
        """Any of the arm's own stops ends it."""
        self._arm_stop = cause

    def on_pedal(self, pressed: bool, now: Now) -> None:
        """A press starts it, and the release ends it."""
        self._pedal.hear(pressed, now)

    def step(self, now: Now) -> Setpoint | None:
        """What to send the arm. None means nothing."""
        elapsed_s, trouble = self._clock.tick(now)
        cause = self._arm_stop or trouble or self._joints.check(now) or self._pedal.check(now)
        if self.exercise is None:
            self._joints.inform(self._resting, now)
            self._pedal.has_press &= not cause
            if self._pedal.has_press and not self.ended:
                self._start()
            return None
        is_astray = abs(self._joints.joints - self._sent) > _STRAYING * abs(self.exercise.swings)
        if not self.ended and (cause or not self._pedal.has_press):
            self.problem = str(cause) or "The pedal was released."
        elif not self.ended and is_astray.any():
            self.problem = "A joint moved otherwise than it was told: check output_joints."
        if self.ended:
            return Setpoint(self._sent, self._sent * 0, final=True)
        self.progress_s += min(elapsed_s, LONGEST_STEP_CYCLES / self._settings.rate_hz)
        before, self._sent = self._sent, self.exercise.setpoint(self.progress_s, now.stamp_s)
        return Setpoint(self._sent, (self._sent - before) / max(elapsed_s, 1e-3))

    def _start(self) -> None:
        joints = self._resting.setpoint + self._resting.residuals.mean
        if self._settings.trocar_m and self.robot.mechanical_rcm is None:
            tip, trocar = self.robot.tip(joints), self._settings.trocar(self.robot)
            if tip.rcm_error(trocar) < _INSIDE_M and tip.insertion(trocar) > -_INSIDE_M:
                self.problem = "The scope is in the trocar at trocar_m. Take it out first."
        if self._is_seeded and self._seed is None:
            self.problem = "The arm's own setpoints are not arriving on seed_topic."
        if not self.problem:
            self._sent = joints if self._seed is None else self._seed
            self.exercise = Exercise(self.robot, self._sent)
