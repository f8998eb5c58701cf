"""An arm with no dynamics but its joints' lags, for replay, simulation, tests and benchmarks."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from surgatt_ros.control.robot import Array, Robot

REFERENCE_INSERTION_M = 0.09
"""From the trocar to the tip, in the reference geometry of docs/benchmarks.md."""
TISSUE_DISTANCE_M = 0.06
"""From the tip to the tissue, in that geometry."""
FIELD_OF_VIEW_DEG = 70.0
"""Across the picture's width, in that geometry."""
ArmKind = Literal["realistic", "ideal"]


@dataclass(frozen=True)
class Joints:
    """How an arm's joints answer and report. The defaults are those of an ideal arm."""

    lag_s: float | Array = 0.03
    """The time constant."""
    delay_s: float | Array = 0.0
    noise: float | Array = 0.0
    """The standard deviation of a reading."""
    resolution: float | Array = 0.0
    jitter_s: float = 0.0
    """A reading is up to this much older than its stamp."""

    @classmethod
    def drawn(
        cls,
        robot: Robot,
        rng: np.random.Generator,
        lags_s: tuple[float, float] = (0.02, 0.05),
        delays_s: tuple[float, float] = (0.0, 0.01),
        noise_rad: float = 5e-5,
    ) -> Self:
        """A realistic arm. Where a turning joint errs by 1 mrad, a sliding one errs by 0.1 mm."""
        count = len(robot.home)
        scale = np.where(robot.slides, 0.1, 1.0)
        lags, delays = rng.uniform(*lags_s, count), rng.uniform(*delays_s, count)
        return cls(lags, delays, noise_rad * scale, 2 * np.pi / 2**17 * scale, 0.001)

    @classmethod
    def of_kind(cls, kind: ArmKind, robot: Robot) -> Self:
        """The same arm each time, so that its calibration can be kept."""
        return cls.drawn(robot, np.random.default_rng(0)) if kind == "realistic" else cls()

    def parameters(self, robot: Robot) -> dict[str, list[float]]:
        """What a perfect `surgatt calibrate arm` would write."""
        delays_s = np.full(len(robot.home), self.delay_s)
        lags_s = {"joint_lag_s": delays_s + self.lag_s, "joint_delay_s": delays_s}
        return {name: values.round(4).tolist() for name, values in lags_s.items()}


class VirtualArm:
    """Like a position controller, it goes to its last setpoint and stays there."""

    def __init__(self, joints: Array, kind: Joints | None = None, seed: int = 0) -> None:
        self.kind = kind = kind or Joints()
        self._rate_hz = 1 / np.maximum(kind.lag_s, 1e-6)
        self._longest_s = float(np.max(kind.delay_s))
        self._rng = np.random.default_rng(seed)
        self.place(joints)

    def place(self, joints: Array) -> None:
        """Put it at rest there, as a hand would."""
        self.joints, self.setpoint = joints.copy(), joints.copy()
        self._sent: list[tuple[float, Array]] = [(np.inf, self.setpoint)]
        """The setpoints that some joint still follows, with their ages."""
        self._speed = np.zeros_like(joints)

    def advance(self, elapsed_s: float) -> None:
        """Let each joint follow the setpoints, after its delay and with its time constant."""
        sent = self._sent
        if self.setpoint is not sent[-1][1]:
            sent.append((0.0, self.setpoint))
        while len(sent) > 1 and sent[1][0] >= self._longest_s:
            del sent[0]
        self._sent = sent = [(age_s + elapsed_s, setpoint) for age_s, setpoint in sent]
        goal = sent[0][1]
        joints = goal + (self.joints - goal) * np.exp(-elapsed_s * self._rate_hz)
        for age_s, setpoint in sent[1:]:  # Each change acts from when it reaches the joint.
            acted_s = np.minimum(np.maximum(age_s - self.kind.delay_s, 0.0), elapsed_s)
            joints -= (setpoint - goal) * np.expm1(-acted_s * self._rate_hz)
            goal = setpoint
        self._speed, self.joints = (joints - self.joints) / max(elapsed_s, 1e-6), joints

    def read(self, joints: Array | None = None) -> Array:
        """What the encoders say of these joints, which by default are its own."""
        kind, joints = self.kind, self.joints if joints is None else joints
        if not np.any(kind.resolution):
            return joints
        late = self._speed * (self._rng.random() * kind.jitter_s)
        noisy = joints - late + self._rng.standard_normal(len(joints)) * kind.noise
        return np.rint(noisy / kind.resolution) * kind.resolution


def trocar_for(robot: Robot, joints: Array, insertion_m: float = REFERENCE_INSERTION_M) -> Array:
    """A trocar that a virtual arm at `joints` passes through."""
    if robot.mechanical_rcm is not None:
        return np.array(robot.mechanical_rcm)
    tip = robot.tip(joints)
    return tip.position - insertion_m * tip.shaft


def arm_parameters(robot: str, kind: ArmKind = "realistic") -> dict[str, Any]:
    """What the planner and the holder are told of a virtual arm that starts at home."""
    model = Robot(robot)
    return {
        "robot": robot,
        "trocar_m": trocar_for(model, model.home).tolist(),
        "pivot_axis": model.tip(model.home).shaft.tolist(),
        **Joints.of_kind(kind, model).parameters(model),
    }
