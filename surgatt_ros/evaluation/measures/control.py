"""Measures of what the planner, the holder and the pedal reported."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from surgatt_ros.evaluation.measures.motion import Motion
from surgatt_ros.evaluation.measures.samples import (
    Command,
    Figures,
    HolderStatus,
    Latency,
    Measure,
    Pedal,
    RcmError,
    Status,
)
from surgatt_ros.evaluation.measures.streaming import Distribution

_STAGES = ("image_to_target", "perception", "target_to_command", "command_age", "image_to_command")
_MOVING = ("TRACKING", "JOG")


@dataclass
class CommandedMotion(Measure[Command]):
    """The motion that the commands add up to. Unlike the measured joints, they have no noise."""

    reads = Command
    motion: Motion = field(default_factory=Motion)
    turn_rad: float = 0.0
    cycles: int = 0
    moving_cycles: int = 0

    def hold(self, sample: Command, for_s: float) -> None:
        if all(map(math.isfinite, (*sample.linear_m_s, *sample.angular_rad_s))):
            self.motion.move(np.array(sample.linear_m_s), for_s)
            self.turn_rad += math.hypot(*sample.angular_rad_s) * for_s

    def add(self, time_s: float, sample: Command) -> None:
        self.cycles += 1
        self.moving_cycles += any(sample.linear_m_s) or any(sample.angular_rad_s)
        self.timeline.plot("commanded speed (mm/s)", time_s, math.hypot(*sample.linear_m_s) * 1e3)

    def figures(self) -> Figures:
        return {
            "commanded_path_mm": round(self.motion.path_m * 1e3, 2),
            "commanded_turn_deg": round(math.degrees(self.turn_rad), 2),
            **{f"commanded_{name}": value for name, value in self.motion.figures().items()},
            "moving_fraction": round(self.moving_cycles / max(self.cycles, 1), 4),
        }


@dataclass
class PlannerStates(Measure[Status]):
    """The time in each state, and the reasons for which the planner stopped the scope."""

    reads = Status
    state: str = ""
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    stops: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)

    def hold(self, sample: Status, for_s: float) -> None:
        self.seconds[sample.state] += for_s

    def add(self, time_s: float, sample: Status) -> None:
        if sample.state == "FAULT" and self.state != "FAULT":
            self.stops[sample.reason] += 1
            self.faults[sample.reason] += 1
            self.worst.offer("First faults", -time_s, time_s, sample.reason)
        elif self.state in _MOVING and sample.state not in _MOVING:
            self.stops[sample.reason] += 1
        self.state = sample.state
        self.timeline.mark("planner", time_s, sample.state)

    def figures(self) -> Figures:
        return {
            "time_in_state_s": {state: round(s, 2) for state, s in sorted(self.seconds.items())},
            "stops": dict(sorted(self.stops.items())),
            "faults": dict(sorted(self.faults.items())),
        }


@dataclass
class HolderStates(Measure[HolderStatus]):
    """The holder's own faults, and how closely the arm followed while the holder had it."""

    reads = HolderStatus
    state: str = ""
    faults: Counter[str] = field(default_factory=Counter)
    errors_mm: Distribution = field(default_factory=Distribution)

    def add(self, time_s: float, sample: HolderStatus) -> None:
        if sample.state == "FAULT" and self.state != "FAULT":
            self.faults[sample.reason] += 1
        if sample.state != "IDLE":
            self.errors_mm.add(sample.following_error_m * 1e3)
        self.state = sample.state

    def figures(self) -> Figures:
        faults = dict(sorted(self.faults.items()))
        return {"holder_faults": faults, "following_error_mm": self.errors_mm.summary()}


@dataclass
class PedalUse(Measure[Pedal]):
    """How often, and for how long, the pedal was pressed."""

    reads = Pedal
    is_down: bool | None = None
    presses: int = 0
    down_s: float = 0.0

    def hold(self, sample: Pedal, for_s: float) -> None:
        self.down_s += for_s * sample.is_down

    def add(self, time_s: float, sample: Pedal) -> None:
        self.presses += sample.is_down and not self.is_down
        self.is_down = sample.is_down
        self.timeline.mark("pedal", time_s, "down" if sample.is_down else "up")

    def figures(self) -> Figures:
        figures = {"pedal_presses": self.presses, "pedal_down_s": round(self.down_s, 2)}
        return dict.fromkeys(figures) if self.is_down is None else figures


@dataclass
class ReportedRcmError(Measure[RcmError]):
    """How far the planner found the shaft from the trocar."""

    reads = RcmError
    errors_mm: Distribution = field(default_factory=Distribution)

    def add(self, time_s: float, sample: RcmError) -> None:
        error_mm = sample.metres * 1e3
        self.errors_mm.add(error_mm)
        self.timeline.plot("RCM error (mm)", time_s, error_mm)
        self.worst.offer("Largest RCM error", error_mm, time_s, f"{error_mm:.3f} mm")

    def figures(self) -> Figures:
        return {"rcm_error_mm": self.errors_mm.summary()}


@dataclass
class Latencies(Measure[Latency]):
    """Percentiles of each stage's time. Only a replay records the setpoints."""

    reads = Latency
    stages: dict[str, Distribution] = field(default_factory=lambda: defaultdict(Distribution))

    def add(self, time_s: float, sample: Latency) -> None:
        self.stages[sample.stage].add(sample.ms)
        if sample.stage == "image_to_command":
            self.timeline.plot("image to command (ms)", time_s, sample.ms)
            self.worst.offer("Slowest command", sample.ms, time_s, f"{sample.ms:.0f} ms")

    def figures(self) -> Figures:
        return {
            "latency_ms": {stage: self.stages[stage].summary() for stage in _STAGES},
            "setpoint_latency_ms": self.stages["image_to_setpoint"].summary(),
            "setpoint_gap_max_ms": self.stages["between_setpoints"].percentile(100),
        }
