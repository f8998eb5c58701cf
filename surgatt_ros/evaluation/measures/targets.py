"""Measures of what perception and intent reported. They need no labels."""

import math
from collections import Counter, deque
from dataclasses import dataclass, field

from surgatt_ros.attention.heatmap import PAPER_SIZE
from surgatt_ros.attention.tracker import JUMP_WIDTHS
from surgatt_ros.attention.tracks import widths_apart
from surgatt_ros.data.boxes import Box
from surgatt_ros.evaluation.measures.samples import Figures, Intention, Measure, Target
from surgatt_ros.evaluation.measures.streaming import MAX_HOLD_S, Moment

OFF_CENTRE_WIDTHS = 0.1  # From the circle's centre, as docs/evaluation.md defines it.


@dataclass
class Validity(Measure[Target]):
    """How much of the run had a target that may steer, and why the rest had none."""

    reads = Target
    reasons: Counter[str] = field(default_factory=Counter)
    valid_s: float = 0.0
    loss: Moment | None = None
    """The present stretch without a target. Its badness is its length in seconds."""

    def hold(self, sample: Target, for_s: float) -> None:
        self.valid_s += for_s * sample.seen.valid

    def add(self, time_s: float, sample: Target) -> None:
        seen = sample.seen
        reason = "" if seen.valid else seen.reason or "unknown"
        self.reasons[reason] += 1
        self.timeline.mark("target", time_s, reason or "valid")
        self.timeline.plot("confidence", time_s, seen.confidence)
        if self.loss:
            self.loss = self.loss._replace(badness=time_s - self.loss.time_s)
        elif reason:
            self.loss = Moment(0.0, time_s, reason, sample.picture)
        if seen.valid:
            self._offer_loss()
            self.loss = None

    def figures(self) -> Figures:
        self._offer_loss()
        frames = self.reasons.total()
        return {
            "frames_processed": frames,
            "valid_fraction": round(self.reasons[""] / max(frames, 1), 4),
            "valid_s": round(self.valid_s, 2),
            "invalid_frames": {why: count for why, count in sorted(self.reasons.items()) if why},
        }

    def _offer_loss(self) -> None:
        if self.loss:
            length_s, start_s, reason, picture = self.loss
            caption = f"{length_s:.1f} s, {reason}"
            self.worst.offer("Longest without a target", length_s, start_s, caption, picture)


@dataclass
class Steadiness(Measure[Target]):
    """The target's jumps, and between them its distance from the mean of its two neighbours."""

    reads = Target
    boxes: deque[Box] = field(default_factory=lambda: deque(maxlen=3))
    """The latest valid ones, with no jump or silence between."""
    jumps: int = 0
    jitter_sum_px: float = 0.0
    jitter_count: int = 0

    def hold(self, sample: Target, for_s: float) -> None:
        if not sample.seen.valid or for_s >= MAX_HOLD_S:
            self.boxes.clear()

    def add(self, time_s: float, sample: Target) -> None:
        if not sample.seen.valid:
            return
        box = Box(*sample.seen.box)
        step = widths_apart(box, self.boxes[-1], sample.seen.aspect) if self.boxes else 0.0
        if step > JUMP_WIDTHS:
            self.jumps += 1
            self.worst.offer("Largest jump", step, time_s, f"{step:.0%} of the width")
            self.boxes.clear()
        self.boxes.append(box)
        if len(self.boxes) == 3:
            a, b, c = self.boxes
            shake_px = [(b[i] - (a[i] + c[i]) / 2) * PAPER_SIZE[i] for i in (0, 1)]
            self.jitter_sum_px += math.hypot(*shake_px)
            self.jitter_count += 1

    def figures(self) -> Figures:
        jitter_px = round(self.jitter_sum_px / self.jitter_count, 3) if self.jitter_count else None
        return {"jitter_px": jitter_px, "jumps": self.jumps}


@dataclass
class OffCentre(Measure[Target]):
    """The time for which a valid target was far from the centre of the scope's circle."""

    reads = Target
    widths: float = 0.0
    seconds: float = 0.0

    def hold(self, sample: Target, for_s: float) -> None:
        self.seconds += for_s * (sample.seen.valid and self.widths > OFF_CENTRE_WIDTHS)

    def add(self, time_s: float, sample: Target) -> None:
        if (seen := sample.seen).valid:
            self.widths = off = widths_apart(seen.box, seen.centre, seen.aspect)
            self.timeline.plot("off centre (% of width)", time_s, 100 * off)
            if off > OFF_CENTRE_WIDTHS:
                self.worst.offer("Farthest off centre", off, time_s, f"{off:.0%} of the width")

    def figures(self) -> Figures:
        return {"off_centre_s": round(self.seconds, 2)}


@dataclass
class IntentionSwitches(Measure[Intention]):
    """How often the decoded intention changed."""

    reads = Intention
    label: str | None = None
    switches: int = 0

    def add(self, time_s: float, sample: Intention) -> None:
        self.switches += self.label not in (None, sample.label)
        self.label = sample.label
        self.timeline.mark("intention", time_s, sample.label)

    def figures(self) -> Figures:
        return {"intention_switches": self.switches}
