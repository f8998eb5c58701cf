"""Takes what happens in a run, in order of time, and gives the figures of every measure."""

import math
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from surgatt_ros.attention.heatmap import PAPER_SIZE
from surgatt_ros.attention.tracker import JUMP_WIDTHS
from surgatt_ros.attention.tracks import widths_apart
from surgatt_ros.control.planning.planner import Plan
from surgatt_ros.data.observation import Observation
from surgatt_ros.evaluation.measures.motion import Figures
from surgatt_ros.evaluation.measures.reported import OF_ANY_RUN, Reported
from surgatt_ros.evaluation.measures.streaming import MAX_HOLD_S, Picture, Timeline, WorstMoments
from surgatt_ros.evaluation.measures.truth import Truth, true_figures

OFF_CENTRE_WIDTHS = 0.1  # From the circle's centre, as docs/studies.md defines it.
_MOVING = ("TRACKING", "JOG")
_BANDS = ("planner", "pedal", "target", "intention", "labelled intention")
_CURVES = {
    "confidence": "confidence",
    "off_centre_percent": "off centre (% of width)",
    "speed_mm_s": "commanded speed (mm/s)",
    "rcm_error_mm": "RCM error (mm)",
    "image_to_command": "image to command (ms)",
    "error_px": "error (px)",
}
_WORST = {
    "jump": ("Largest jump", "{:.0%} of the width"),
    "far_off_centre": ("Farthest off centre", "{:.0%} of the width"),
    "rcm_error_mm": ("Largest RCM error", "{:.3f} mm"),
    "image_to_command": ("Slowest command", "{:.0f} ms"),
    "error_px": ("Largest error", "{:.0f} px"),
}
"""The series that a report shows: as bands, as curves with titles, and by their peaks."""


class Tally:
    """Scores one run. Its memory does not grow with the run's length."""

    def __init__(self, measures: Sequence[Callable[[Reported], Figures]] = OF_ANY_RUN) -> None:
        self.timeline, self.worst = Timeline(), WorstMoments()
        self._measures, self._run = measures, Reported()
        self._boxes: deque[Sequence[float]] = deque(maxlen=3)  # Valid, and with no jump between.
        self._loss: tuple[float, str, Picture] | None = None  # Its start, reason and first frame.
        self._twist = np.zeros(6)

    def add_label(self, series: str, time_s: float, label: str) -> float:
        """Extend a series of labels. Returns the seconds for which its last one held."""
        if series in _BANDS:
            self.timeline.mark(series, time_s, label)
        return self._run.labels[series].add(time_s, label)

    def add_number(
        self, series: str, time_s: float, value: float, picture: Picture | None = None
    ) -> None:
        """Extend a series of numbers. Without a `picture`, the latest frame shows a peak."""
        self._run.numbers[series].add(value)
        if series in _CURVES:
            self.timeline.plot(_CURVES[series], time_s, value)
        if series in _WORST:
            kind, caption = _WORST[series]
            self.worst.offer(kind, value, time_s, caption.format(value), picture)

    def add_target(self, time_s: float, seen: Observation, picture: Picture = lambda: None) -> None:
        """Take what perception found in a frame, and a way to get that frame for a report."""
        self.worst.on_frame(time_s, picture)
        verdict = "valid" if seen.valid else seen.reason or "unknown"
        if self.add_label("target", time_s, verdict) >= MAX_HOLD_S or not seen.valid:
            self._boxes.clear()
        self.add_number("confidence", time_s, seen.confidence)
        off = widths_apart(seen.box, seen.centre, seen.aspect)
        is_off = seen.valid and off > OFF_CENTRE_WIDTHS
        self.add_label("framing", time_s, "off centre" if is_off else "other")
        if is_off:
            self.add_number("far_off_centre", time_s, off)
        if seen.valid:
            self.add_number("off_centre_percent", time_s, 100 * off)
            self._follow(time_s, seen)
            self._offer_loss(time_s)
        self._loss = None if seen.valid else self._loss or (time_s, verdict, picture)

    def add_status(self, part: str, time_s: float, state: str, reason: str) -> None:
        """Take the state of the `planner` or the `holder`, and its reason, by their names."""
        before = self._run.labels[part].latest
        self.add_label(part, time_s, state)
        is_fault = state == "FAULT" and before != "FAULT"
        if is_fault:
            self.add_label(f"{part} fault", time_s, reason)
        if part == "planner" and (is_fault or (before in _MOVING and state not in _MOVING)):
            self.add_label("stop", time_s, reason)
            if is_fault:
                self.worst.offer("First faults", -time_s, time_s, reason)

    def add_command(self, time_s: float, twist: Sequence[float]) -> None:
        """Take the tip's commanded velocity: linear in m/s, then angular in rad/s."""
        held_s = self.add_label("command", time_s, "moving" if any(twist) else "still")
        self._run.commanded.move(self._twist[:3], held_s)
        self.add_number("turn_deg", time_s, math.degrees(math.hypot(*self._twist[3:])) * held_s)
        if all(map(math.isfinite, twist)):
            self._twist = np.array(twist)
            self.add_number("speed_mm_s", time_s, math.hypot(*twist[:3]) * 1e3)

    def add_plan(self, time_s: float, plan: Plan) -> None:
        """Take one of the planner's cycles. In shadow mode, the withheld command counts."""
        self.add_status("planner", time_s, plan.state.name, plan.cause.reason.name)
        self.add_command(time_s, (plan.shadow or plan).twist.tolist())

    def add_pedal(self, time_s: float, is_down: bool) -> None:
        """Take the enabling pedal's state."""
        self.add_label("pedal", time_s, "down" if is_down else "up")

    def summary(self, truth: Truth | None = None) -> Figures:
        """The figures so far, after those of the `truth` if a simulator knows it."""
        self._offer_loss(self._run.labels["target"].time_s)
        figures = true_figures(truth) if truth else {}
        for measure in self._measures:
            figures |= measure(self._run)
        return figures

    def _follow(self, time_s: float, seen: Observation) -> None:
        """Jitter is a box's distance from the mean of its two neighbours."""
        step = widths_apart(seen.box, self._boxes[-1], seen.aspect) if self._boxes else 0.0
        if step > JUMP_WIDTHS:
            self.add_number("jump", time_s, step)
            self._boxes.clear()
        self._boxes.append(seen.box)
        if len(self._boxes) == 3:
            a, b, c = self._boxes
            shake_px = [(b[i] - (a[i] + c[i]) / 2) * PAPER_SIZE[i] for i in (0, 1)]
            self.add_number("jitter_px", time_s, math.hypot(*shake_px))

    def _offer_loss(self, end_s: float) -> None:
        if self._loss:
            start_s, reason, picture = self._loss
            caption = f"{end_s - start_s:.1f} s, {reason}"
            self.worst.offer("Longest without a target", end_s - start_s, start_s, caption, picture)
