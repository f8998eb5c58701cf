"""Gives each sample of a run to the measures that read it, and gathers their figures."""

from typing import Any

from surgatt_ros.control.planning.planner import Plan
from surgatt_ros.evaluation.measures import control, targets
from surgatt_ros.evaluation.measures.samples import Command, Figures, Measure, Status, Target
from surgatt_ros.evaluation.measures.streaming import MAX_HOLD_S, Timeline, WorstMoments
from surgatt_ros.evaluation.measures.truth import Truth, true_figures

MEASURES: tuple[type[Measure[Any]], ...] = (
    targets.Validity,
    targets.Steadiness,
    targets.OffCentre,
    targets.IntentionSwitches,
    control.CommandedMotion,
    control.PlannerStates,
    control.HolderStates,
    control.PedalUse,
    control.ReportedRcmError,
    control.Latencies,
)
"""In the order of a report's rows. A new measure joins them here."""


class Tally:
    """Scores one run. Its memory does not grow with the run's length."""

    def __init__(self, *expected: type) -> None:
        """A measure reports if its kind of sample has come, or is `expected` of this run."""
        self.timeline, self.worst = Timeline(), WorstMoments()
        self._measures = [kind(self.timeline, self.worst) for kind in MEASURES]
        self._expected = {Target, Status, Command, *expected}
        self._latest: dict[type, tuple[float, Any]] = {}

    def add(self, time_s: float, sample: Any) -> None:
        """Take one of `samples`. It holds until the next of its kind, for at most MAX_HOLD_S."""
        kind = type(sample)
        last_s, last = self._latest.get(kind, (time_s, None))
        self._latest[kind] = time_s, sample
        if kind is Target:
            self.worst.on_frame(time_s, sample.picture)
        for measure in self._measures:
            if measure.reads is kind:
                if last is not None:
                    measure.hold(last, min(time_s - last_s, MAX_HOLD_S))
                measure.add(time_s, sample)

    def add_plan(self, time_s: float, plan: Plan) -> None:
        """Take the status and the command of one of the planner's cycles."""
        self.add(time_s, Status(plan.state.name, plan.cause.reason.name))
        twist = (plan.shadow or plan).twist.tolist()
        self.add(time_s, Command(twist[:3], twist[3:]))

    def summary(self, truth: Truth | None = None) -> Figures:
        """The figures so far, after those of the `truth` if a simulator knows it."""
        figures = true_figures(truth) if truth else {}
        for measure in self._measures:
            if measure.reads in self._expected or measure.reads in self._latest:
                figures |= measure.figures()
        return figures
