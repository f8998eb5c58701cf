"""The figures that need no labels. A recorded run and an offline one are measured alike."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any

from surgatt_ros.attention.heatmap import PAPER_SIZE
from surgatt_ros.attention.tracker import JUMP_WIDTHS
from surgatt_ros.attention.tracks import widths_apart
from surgatt_ros.control.status import PlannerState, Reason
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.observation import Observation
from surgatt_ros.drawing.overlay import GREEN, GREY, WHITE
from surgatt_ros.evaluation.attention.predictions import MAX_GAP_S
from surgatt_ros.evaluation.runs.streaming import Picture, Timeline, WorstMoments
from surgatt_ros.evaluation.thumbnails import Still

OFF_CENTRE_WIDTHS = 0.1
_MOVING = (PlannerState.TRACKING, PlannerState.JOG)


def still_of(image: Pixels, target: Observation, label: Box | None = None) -> Still:
    labelled = [(label, WHITE)] if label else []
    return Still(image, [*labelled, (Box(*target.box), GREEN if target.valid else GREY)])


def name_of(kind: type[PlannerState] | type[Reason], code: int) -> str:
    """A code from a newer release keeps its number."""
    return next((member.name for member in kind if member == code), str(code))


def rounded(totals: Mapping[str, float]) -> dict[str, float]:
    return {name: round(value, 2) for name, value in sorted(totals.items())}


class Tally:
    """Call the `on_` methods in order of time. A message holds until the next, up to 1.3 s."""

    def __init__(self) -> None:
        self.timeline, self.worst = Timeline(), WorstMoments()
        self._picture: Picture = lambda: None  # Of the latest target.
        self._reasons, self._stops, self._faults = Counter[str](), Counter[str](), Counter[str]()
        self._totals: dict[str, float] = defaultdict(float)
        self._states_s: dict[str, float] = defaultdict(float)
        self._last_s: dict[str, float] = {}
        self._run: deque[Box] = deque(maxlen=3)  # The latest valid boxes with no jump between.
        self._is_off_centre = False
        self._lost: tuple[float, str, Picture] | None = None
        self._state: int | None = None
        self._intention: str | None = None
        self._speeds = (0.0, 0.0)

    def on_target(self, time_s: float, target: Observation, picture: Picture) -> None:
        self._picture, held_s = picture, self._held_s("target", time_s)
        self._totals["valid_s"] += held_s * bool(self._run)
        self._totals["off_centre_s"] += held_s * self._is_off_centre
        reason = "" if target.valid else target.reason or "unknown"
        self._reasons[reason] += 1
        self.timeline.mark("target", time_s, reason or "valid")
        self.timeline.plot("confidence", time_s, target.confidence)
        if reason:
            self._lost = self._lost or (time_s, reason, picture)
            self._run.clear()
            self._is_off_centre = False
            return
        self._end_loss(time_s)
        box = Box(*target.box)
        off = widths_apart(box, Box(*target.centre, 0, 0), target.aspect)
        self._is_off_centre = off > OFF_CENTRE_WIDTHS
        self.timeline.plot("off centre (% of width)", time_s, 100 * off)
        if self._is_off_centre:
            self.worst.offer("Farthest off centre", off, time_s, f"{off:.0%} of the width", picture)
        if held_s >= MAX_GAP_S:
            self._run.clear()
        elif self._run and (step := widths_apart(box, self._run[-1], target.aspect)) > JUMP_WIDTHS:
            self._totals["jumps"] += 1
            self.worst.offer("Largest jump", step, time_s, f"{step:.0%} of the width", picture)
            self._run.clear()
        self._run.append(box)
        if len(self._run) == 3:
            a, b, c = self._run
            shake = [(b[i] - (a[i] + c[i]) / 2) * PAPER_SIZE[i] for i in (0, 1)]
            self._totals["shake_px"] += math.hypot(*shake)
            self._totals["shakes"] += 1

    def on_intention(self, time_s: float, label: str) -> None:
        self._totals["intention_switches"] += self._intention not in (None, label)
        self._intention = label
        self.timeline.mark("intention", time_s, label)

    def on_status(self, time_s: float, state: int, reason_code: int) -> None:
        held_s, before, self._state = self._held_s("status", time_s), self._state, state
        if before is not None:
            self._states_s[name_of(PlannerState, before)] += held_s
        self.timeline.mark("planner", time_s, name_of(PlannerState, state))
        is_fault = state == PlannerState.FAULT != before
        if is_fault or (before in _MOVING and state not in _MOVING):
            self._stops[reason := name_of(Reason, reason_code)] += 1
            if is_fault:
                self._faults[reason] += 1
                self.offer("First faults", -time_s, time_s, reason)

    def on_command(self, time_s: float, twist: Sequence[float]) -> None:
        """`twist` is the tip's linear, then angular, velocity."""
        held_s = self._held_s("command", time_s)
        self._totals["path_mm"] += self._speeds[0] * held_s
        self._totals["turn_deg"] += self._speeds[1] * held_s
        if all(map(math.isfinite, twist)):
            self._speeds = (1e3 * math.hypot(*twist[:3]), math.degrees(math.hypot(*twist[3:])))
            self.timeline.plot("commanded speed (mm/s)", time_s, self._speeds[0])

    def offer(self, kind: str, badness: float, time_s: float, caption: str) -> None:
        """A moment that has no frame of its own. It shows the latest target's, if that is fresh."""
        is_fresh = time_s - self._last_s.get("target", -math.inf) < MAX_GAP_S
        self.worst.offer(
            kind, badness, time_s, caption, self._picture if is_fresh else lambda: None
        )

    def summary(self) -> dict[str, Any]:
        self._end_loss(self._last_s.get("target", 0.0))
        totals, frames = self._totals, self._reasons.total()
        shakes = totals["shakes"]
        return {
            "frames_processed": frames,
            "valid_fraction": round(self._reasons[""] / max(frames, 1), 4),
            "valid_s": round(totals["valid_s"], 2),
            "invalid_frames": {r: count for r, count in sorted(self._reasons.items()) if r},
            "jitter_px": round(totals["shake_px"] / shakes, 3) if shakes else None,
            "jumps": int(totals["jumps"]),
            "off_centre_s": round(totals["off_centre_s"], 2),
            "intention_switches": int(totals["intention_switches"]),
            "commanded_path_mm": round(totals["path_mm"], 2),
            "commanded_turn_deg": round(totals["turn_deg"], 2),
            "time_in_state_s": rounded(self._states_s),
            "stops": dict(sorted(self._stops.items())),
            "faults": dict(sorted(self._faults.items())),
        }

    def _held_s(self, stream: str, time_s: float) -> float:
        last_s, self._last_s[stream] = self._last_s.get(stream, time_s), time_s
        return min(time_s - last_s, MAX_GAP_S)

    def _end_loss(self, time_s: float) -> None:
        if self._lost:
            (start_s, reason, picture), self._lost = self._lost, None
            caption = f"{time_s - start_s:.1f} s, {reason}"
            self.worst.offer(
                "Longest without a target", time_s - start_s, start_s, caption, picture
            )
