"""What the nodes reported of a run, and the measures of that. A recorded run has no more."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from surgatt_ros.evaluation.measures.motion import Figures, Motion
from surgatt_ros.evaluation.measures.streaming import Labels, Numbers

_STAGES = ("image_to_target", "perception", "target_to_command", "command_age", "image_to_command")


class Reported:
    """Named series, which a `Tally` fills. Each is summed up as it comes, and not kept."""

    def __init__(self) -> None:
        self.labels: dict[str, Labels] = defaultdict(Labels)
        self.numbers: dict[str, Numbers] = defaultdict(Numbers)
        self.commanded = Motion()


def validity(run: Reported) -> Figures:
    """How much of the run had a target that may steer, and why the rest had none."""
    target = run.labels["target"]
    invalid = _by_name(target.counts)
    invalid.pop("valid", None)
    return {
        "frames_processed": target.counts.total(),
        "valid_fraction": round(target.share("valid"), 4),
        "valid_s": round(target.seconds.get("valid", 0.0), 2),
        "invalid_frames": invalid,
    }


def steadiness(run: Reported) -> Figures:
    """How the target and the intention wavered, and how long the target was off centre."""
    jitter = run.numbers["jitter_px"]
    return {
        "jitter_px": round(jitter.total / jitter.count, 3) if jitter.count else None,
        "jumps": run.numbers["jump"].count,
        "off_centre_s": round(run.labels["framing"].seconds.get("off centre", 0.0), 2),
        "intention_switches": max(run.labels["intention"].entries.total() - 1, 0),
    }


def commanded_motion(run: Reported) -> Figures:
    """The motion that the commands add up to. Unlike the measured joints, they have no noise."""
    return {
        "commanded_path_mm": round(run.commanded.path_m * 1e3, 2),
        "commanded_turn_deg": round(run.numbers["turn_deg"].total, 2),
        **{f"commanded_{name}": value for name, value in run.commanded.figures().items()},
        "moving_fraction": round(run.labels["command"].share("moving"), 4),
    }


def states(run: Reported) -> Figures:
    """The planner's time in each state, and the reasons for which it stopped the scope."""
    return {
        "time_in_state_s": _by_name(run.labels["planner"].seconds),
        "stops": _by_name(run.labels["stop"].counts),
        "faults": _by_name(run.labels["planner fault"].counts),
    }


def pedal_use(run: Reported) -> Figures:
    """How often, and for how long, the pedal was pressed."""
    pedal = run.labels["pedal"]
    return {
        "pedal_presses": pedal.entries["down"] if pedal.latest else None,
        "pedal_down_s": round(pedal.seconds.get("down", 0.0), 2) if pedal.latest else None,
    }


def arm_errors(run: Reported) -> Figures:
    """The holder's faults, and how far the arm was from the trocar and from its setpoints."""
    return {
        "holder_faults": _by_name(run.labels["holder fault"].counts),
        "rcm_error_mm": run.numbers["rcm_error_mm"].summary(),
        "following_error_mm": run.numbers["following_error_mm"].summary(),
    }


def latency(run: Reported) -> Figures:
    """Percentiles of each stage from an image to the arm. Only a replay records the setpoints."""
    return {
        "latency_ms": {stage: run.numbers[stage].summary() for stage in _STAGES},
        "setpoint_latency_ms": run.numbers["image_to_setpoint"].summary(),
        "setpoint_gap_max_ms": run.numbers["between_setpoints"].percentile(100),
    }


OF_ANY_RUN = (validity, steadiness, commanded_motion, states, pedal_use)
OF_NODES = (arm_errors, latency)
"""These need the nodes' own messages. A new measure joins one of the two."""


def _by_name(totals: Mapping[str, float]) -> dict[str, Any]:
    return {name: round(total, 2) for name, total in sorted(totals.items())}
