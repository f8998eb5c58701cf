"""What the page says beside the picture."""

import math
import statistics
from collections import deque
from collections.abc import Mapping
from typing import Any

from surgatt_ros.control.status import HolderState, PlannerState, Reason
from surgatt_ros.data.files.parameters import NODES
from surgatt_ros.nodes.common.base import OK, WARN
from surgatt_ros.nodes.common.parameters import STANDARD_NODES
from surgatt_ros.nodes.console.history import History
from surgatt_ros.nodes.console.remedies import remedy

STALE_S = 0.3
"""A picture is stale when the planner would, by default, give up on its target."""
_SILENT_S = 3.0  # Diagnostics come once a second.
_RECENT_S = 1.0  # The latency is a median over this time, so that it can be read.
_LATE_S = 0.5  # The planner's default max_stamp_error_s.


class Panel:
    """One thread may tell it things while another reads it. Times are on the steady clock."""

    def __init__(self, namespace: str) -> None:
        self._names = {f"{namespace}/{node}".lstrip("/"): node for node in NODES}
        self._reports: dict[str, tuple[float, Any]] = {}
        self._latencies: deque[tuple[float, float]] = deque(maxlen=60)
        self._source_s = 0.0
        self._changed_s = self._target_s = -math.inf
        self._workflow: Any = None
        self._intention: Any = None
        self.bands = {"phases": History(), "steps": History()}
        """The timeline's."""

    def on_workflow(self, workflow: Any, now_s: float) -> None:
        """Take a Workflow."""
        self._workflow = workflow
        self.bands["phases"].add(_spoken(workflow.phase), now_s)
        if self._intention and self._is_unexpected(self._intention):  # It has overtaken this.
            self.on_intention(self._intention, now_s)

    def on_intention(self, intent: Any, now_s: float) -> None:
        """Take a PrimaryIntention."""
        self._intention = intent
        self.bands["steps"].add(_spoken(intent.label), now_s, self._is_unexpected(intent))

    def on_report(self, report: Any, now_s: float) -> None:
        """Take a DiagnosticStatus."""
        if node := self._names.get(report.name):
            self._reports[node] = (now_s, report)

    def on_command(self, stamp_s: float, source_s: float, now_s: float) -> None:
        """Both stamps are on the planner's clock, so this computer's does not matter."""
        if source_s and self._source_s and source_s != self._source_s:
            self._latencies.append((now_s, stamp_s - source_s))
        self._source_s = source_s

    def on_target(self, is_repeat: bool, now_s: float) -> None:
        """Take whether a frame was the same as the one before."""
        if not is_repeat or self._changed_s == -math.inf:
            self._changed_s = now_s
        self._target_s = now_s

    def read(
        self, planner: Any, holder: Any, intent: Any, parameters: Mapping[str, Any], now_s: float
    ) -> dict[str, Any]:
        """The three messages are None if they are silent."""
        recent = [s for heard_s, s in self._latencies.copy() if now_s - heard_s < _RECENT_S]
        is_timed = recent and not parameters.get("stamp_on_receipt")
        latency_s = statistics.median(recent) if is_timed else None
        warning = ""
        if now_s - self._target_s < STALE_S < self._target_s - self._changed_s:
            warning = "The camera repeats one picture."
        elif latency_s and latency_s > _LATE_S:
            warning = f"The picture is {latency_s:.1f} s late."
        is_measured = planner and planner.insertion_m
        is_measured = is_measured and planner.reason_code != Reason.JOINTS_SILENT
        return {
            **_state(planner, holder),
            "mode": parameters.get("mode", "") if planner else "",
            **self._intent(intent),
            "timeline": {name: band.read(now_s) for name, band in self.bands.items()},
            "trocar": f"{planner.rcm_error_m * 1e3:.2f} mm" if is_measured else "",
            "latency": "" if latency_s is None else f"{latency_s * 1e3:.0f} ms",
            "warning": warning,
            "nodes": [
                self._health(node, now_s)
                for node in NODES
                if node in STANDARD_NODES or node in self._reports
            ],
        }

    def _is_unexpected(self, intent: Any) -> bool:
        workflow = self._workflow
        return bool(workflow and workflow.unexpected and workflow.header == intent.header)

    def _intent(self, intent: Any) -> dict[str, str]:
        if not intent:
            return {}
        remark, workflow = ", unexpected" * self._is_unexpected(intent), self._workflow
        return {
            "intention": _sure(intent.label, intent.confidence) + remark,
            "next": intent.next_label and _sure(intent.next_label, intent.next_confidence),
            "phase": _sure(workflow.phase, workflow.phase_confidence) if workflow else "",
        }

    def _health(self, node: str, now_s: float) -> dict[str, str]:
        heard_s, report = self._reports.get(node, (now_s, None))
        if report is None:
            return {"name": node, "level": "absent", "text": "Not heard from"}
        if now_s - heard_s > _SILENT_S:
            return {"name": node, "level": "error", "text": f"Silent for {now_s - heard_s:.0f} s"}
        level = {OK: "ok", WARN: "warning"}.get(report.level, "error")
        return {"name": node, "level": level, "text": "OK" if level == "ok" else report.message}


def _state(planner: Any, holder: Any) -> dict[str, str]:
    """The holder speaks if it has stopped the arm, and the planner has no cause of its own.

    The holder keeps its fault until the next press, so a released pedal is such a cause.
    """
    is_own = planner and planner.state in (PlannerState.DISABLED, PlannerState.FAULT)
    is_own = is_own and planner.reason_code != Reason.HOLDER_FAULT
    if holder and holder.state == HolderState.FAULT and not is_own:
        state, speaker = PlannerState.FAULT, holder
    elif planner:
        state, speaker = PlannerState(planner.state), planner
    else:
        return {
            "state": "NO PLANNER",
            "reason": "Nothing is arriving on planner/status.",
            "remedy": "Start the planner, in this namespace and ROS domain.",
        }
    return {
        "state": state.name,
        "reason": speaker.reason,
        "remedy": remedy(state, speaker.reason_code),
    }


def _spoken(label: str) -> str:
    return label.replace("_", " ")


def _sure(label: str, confidence: float) -> str:
    return f"{_spoken(label)} {confidence:.0%}" if confidence else "unknown"
