"""What happened in a real or simulated run, from its bag alone."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum
from typing import Any

from surgatt_ros.control.status import HolderState, PlannerState, Reason
from surgatt_ros.data import topics
from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.text import check_version
from surgatt_ros.data.frames.encodings import nanoseconds
from surgatt_ros.data.messages import from_target
from surgatt_ros.errors import InputError
from surgatt_ros.evaluation.measures.motion import Figures
from surgatt_ros.evaluation.measures.reported import OF_ANY_RUN, OF_NODES
from surgatt_ros.evaluation.measures.tally import Tally
from surgatt_ros.evaluation.measures.truth import Truth
from surgatt_ros.evaluation.runs.latency import LatencyMeter, Recent
from surgatt_ros.evaluation.runs.moments import RecordedPicture, find_frames

_CLOCK_SET_NS = 3600 * 10**9  # A longer step between two messages is no time that passed.
_OVERTAKEN_NS = 10**9  # A shorter step back is a message that was recorded late.
_READ = (
    *(topics.INTENT, topics.WORKFLOW, topics.STATUS),
    *(topics.PEDAL, topics.DIAGNOSTICS, topics.PARAMETERS),
)
_TYPES = {
    topics.TARGET: "surgatt_ros/msg/FovTarget",
    topics.STATUS: "surgatt_ros/msg/PlannerStatus",
    topics.COMMAND: "surgatt_ros/msg/HolderCommand",
}


class RunBag:
    """The topics of one set of nodes, under the names of `data.topics`."""

    def __init__(self, bag: BagReader, namespace: str | None = None, camera: str | None = None):
        self.bag, found = bag, namespaces(bag)
        chosen = [n for n in found if namespace is None or n.strip("/") == namespace.strip("/")]
        if found and len(chosen) != 1:
            raise InputError(f"{bag.path}: choose the nodes with --namespace: {', '.join(found)}.")
        self.namespace = chosen[0] if chosen else "/"
        self.camera = camera or self.namespace + topics.IMAGE
        if not camera and not bag.counts.get(self.camera):
            with suppress(InputError):  # Its frames are only for thumbnails.
                self.camera = bag.image_topic(None)

    def count(self, topic: str) -> int:
        """How many messages the bag has on this topic."""
        return self.bag.counts.get(self._name(topic), 0)

    def messages(self, wanted: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """The topic, the time of recording in nanoseconds, and the message; oldest first."""
        names = {self._name(topic): topic for topic in wanted}
        return ((names[name], *rest) for name, *rest in self.bag.messages(names))  # type: ignore[misc]

    def _name(self, topic: str) -> str:
        if topic == topics.IMAGE:
            return self.camera
        return topic if topic.startswith("/") else self.namespace + topic


def namespaces(bag: BagReader) -> list[str]:
    """Those in which the bag recorded our nodes, each ending in a slash."""
    return sorted(
        {
            name.removesuffix(topic)
            for name, kind in bag.types.items()
            for topic, ours in _TYPES.items()
            if kind == ours and name.endswith(f"/{topic}") and bag.counts[name]
        }
    )


class Trial:
    """Scores the nodes' messages. It reads the bag once, when it is made."""

    def __init__(self, run: RunBag) -> None:
        self.tally = Tally(OF_ANY_RUN + OF_NODES)
        self.nodes: dict[str, dict[str, Any]] = defaultdict(dict)
        """What each said of itself: parameters, model and backend."""
        self._run, self._meter = run, LatencyMeter()
        self._frame_numbers = Recent()
        # In shadow mode the real commands are all zero, and these are what they would have been.
        is_shadow = run.count(topics.SHADOW_COMMAND)
        self._commands = topics.SHADOW_COMMAND if is_shadow else topics.COMMAND
        last_ns = elapsed_ns = 0
        self._time_s = 0.0
        for topic, time_ns, message in run.messages({*_READ, *LatencyMeter.TOPICS, self._commands}):
            if last_ns and 0 < time_ns - last_ns < _CLOCK_SET_NS:
                elapsed_ns += time_ns - last_ns
            if not 0 < last_ns - time_ns < _OVERTAKEN_NS:
                last_ns = time_ns
            self._time_s = elapsed_ns / 1e9
            self._read(topic, time_ns, message)
            for stage, ms in self._meter.feed(topic, time_ns, message):
                self.tally.add_number(stage, self._time_s, ms)

    def summary(self, truth: Truth | None = None) -> Figures:
        """The figures of every measure, and what ran."""
        run, perception = self._run, self.nodes.get("perception", {})
        mode = self.nodes.get("planner", {}).get("parameters", {}).get("mode")
        if mode in ("top1", "attention"):  # What perception really did counts.
            mode = perception.get("selection", mode)
        return {
            "duration_s": round(self._time_s, 2),
            "frames_in": run.count(topics.FRAME) or run.count(topics.IMAGE),
            **self.tally.summary(truth),
            "mode": mode,
            "backend": perception.get("backend"),
            "model_sha256": perception.get("model_sha256"),
        }

    def find_frames(self) -> None:
        """Read the bag again, for the pictures of the worst moments."""
        if self._run.count(topics.IMAGE):
            pictures = (one.picture for worst in self.tally.worst.kinds.values() for one in worst)
            find_frames((p for p in pictures if isinstance(p, RecordedPicture)), self._run.messages)

    def _read(self, topic: str, recorded_ns: int, message: Any) -> None:
        tally, time_s = self.tally, self._time_s
        match topic:
            case topics.TARGET:
                self._on_target(message, recorded_ns)
            case topics.INTENT:
                tally.add_label("intention", time_s, message.label)
            case topics.WORKFLOW:
                mark_workflow(tally, time_s, message.phase, message.unexpected)
            case topics.STATUS:
                state = _name(PlannerState, message.state)
                tally.add_status("planner", time_s, state, _name(Reason, message.reason_code))
                if state != "DISABLED":  # While the arm is guided by hand, it may be anywhere.
                    tally.add_number("rcm_error_mm", time_s, message.rcm_error_m * 1e3)
            case topics.HOLDER_STATUS:
                state = _name(HolderState, message.state)
                tally.add_status("holder", time_s, state, _name(Reason, message.reason_code))
                if state != "IDLE":
                    tally.add_number("following_error_mm", time_s, message.following_error_m * 1e3)
            case self._commands:
                parts = (message.twist.linear, message.twist.angular)
                tally.add_command(time_s, [value for p in parts for value in (p.x, p.y, p.z)])
            case topics.PEDAL:
                tally.add_pedal(time_s, message.data)
            case topics.FRAME:
                self._frame_numbers[nanoseconds(message.header.stamp)] = message.source
            case topics.DIAGNOSTICS:
                self._on_diagnostics(message)
            case topics.PARAMETERS:
                self._on_parameters(message)

    def _on_target(self, message: Any, recorded_ns: int) -> None:
        seen, stamp_ns = from_target(message), nanoseconds(message.header.stamp)
        if not all(map(math.isfinite, (*seen.box, *seen.centre))):
            seen = replace(seen, valid=False, box=Box(0.0, 0.0, 0.0, 0.0))
        picture = RecordedPicture(seen, stamp_ns, recorded_ns, self._frame_numbers.get(stamp_ns))
        self.tally.add_target(self._time_s, seen, picture)

    def _on_diagnostics(self, message: Any) -> None:
        for status in message.status:
            for node in ("perception", "intent"):
                if f"/{status.name}" == self._run.namespace + node:
                    told = {pair.key: pair.value for pair in status.values}
                    self.nodes[node] |= {
                        k: told[k] for k in ("backend", "model_sha256", "selection") if k in told
                    }

    def _on_parameters(self, message: Any) -> None:
        try:
            note = json.loads(message.data, parse_constant=str)
            check_version(self._run.bag.path, {"format_version": 1} | note, 1)
            node, parameters = self.nodes[note["node"]], dict(note["parameters"])
            if note["node"] == "player":
                self._meter.rate = float(parameters["rate"]) or 1.0
        except (ValueError, LookupError, TypeError):
            self._run.bag.lose(f"A message on {topics.PARAMETERS} is not readable.")
            return
        node["parameters"] = parameters
        if "model_sha256" in note:  # The node's own word, in its diagnostics, counts for more.
            node.setdefault("model_sha256", note["model_sha256"])


def mark_workflow(tally: Tally, time_s: float, phase: str, is_unexpected: bool) -> None:
    """Add the phase to the report's timeline, and a step that the grammar did not expect."""
    tally.timeline.mark("phase", time_s, phase)
    if is_unexpected:
        tally.timeline.mark("unexpected step", time_s, "unexpected")


def _name(kind: type[IntEnum], code: int) -> str:
    """A code from a newer release keeps its number."""
    try:
        return kind(code).name
    except ValueError:
        return str(code)
