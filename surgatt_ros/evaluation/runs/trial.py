"""What happened in a real or simulated run, from its bag alone."""

import json
import math
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

from surgatt_ros.control.status import HolderState, Reason
from surgatt_ros.data import topics
from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.files.text import check_version
from surgatt_ros.data.frames.encodings import nanoseconds
from surgatt_ros.data.observation import Observation
from surgatt_ros.errors import InputError
from surgatt_ros.evaluation.attention.predictions import MAX_GAP_S
from surgatt_ros.evaluation.runs.moments import RecordedPicture, find_frames
from surgatt_ros.evaluation.runs.setpoints import SetpointMeter
from surgatt_ros.evaluation.runs.streaming import Distribution
from surgatt_ros.evaluation.runs.tally import Tally, name_of

STAGES = ("image_to_target", "perception", "target_to_command", "command_age", "image_to_command")
_CLOCK_SET_NS = 3600 * 10**9  # A longer step between two messages is no time that passed.
_OVERTAKEN_NS = 10**9  # A shorter step back is a message that was recorded late.
_SAME_CLOCK_NS = 10 * 10**9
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
        return self.bag.counts.get(self._name(topic), 0)

    def messages(self, wanted: Collection[str]) -> Iterator[tuple[str, int, Any]]:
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


class _Recent(OrderedDict[int, Any]):
    """The last few values, by their frame's stamp."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self._size = size

    def put(self, stamp_ns: int, value: Any) -> None:
        self[stamp_ns] = value
        if len(self) > self._size:
            self.popitem(last=False)


class LatencyMeter:
    """Follows each frame to its target and first command, by their times in the bag."""

    TOPICS = (topics.FRAME, topics.IMAGE, topics.TARGET, topics.COMMAND, topics.HOLDER_STATUS)

    def __init__(self) -> None:
        self.rate = 1.0
        """Of the bag's clock, in a replay."""
        self._shown, self._targets, self._commanded = _Recent(500), _Recent(500), _Recent(500)

    def feed(self, topic: str, time_ns: int, message: Any) -> Iterator[tuple[str, float]]:
        """The stages that this message ends, with their milliseconds."""
        if topic == topics.TARGET:
            stamp_ns = nanoseconds(message.header.stamp)
            self._targets.put(stamp_ns, time_ns)
            yield "perception", float(message.processing_time_s) * 1e3
            yield from self._since("image_to_target", self._start_ns(stamp_ns, time_ns), time_ns)
        elif topic == topics.COMMAND:
            if (stamp_ns := nanoseconds(message.source_stamp)) and stamp_ns not in self._commanded:
                self._commanded.put(stamp_ns, True)
                yield from self._since("target_to_command", self._targets.get(stamp_ns), time_ns)
                start_ns = self._start_ns(stamp_ns, time_ns)
                yield from self._since("image_to_command", start_ns, time_ns)
        elif topic == topics.HOLDER_STATUS:
            if message.command_age_s >= 0:
                yield "command_age", float(message.command_age_s) * 1e3 / self.rate
        elif topic in (topics.FRAME, topics.IMAGE):
            stamp_ns = nanoseconds(message.header.stamp)
            # A camera's own stamp is the start, unless it is on another clock.
            is_start = topic == topics.FRAME or abs(time_ns - stamp_ns) > _SAME_CLOCK_NS
            if is_start and stamp_ns:
                self._shown.put(stamp_ns, time_ns)

    def _start_ns(self, stamp_ns: int, time_ns: int) -> int | None:
        is_usable = stamp_ns and abs(time_ns - stamp_ns) <= _SAME_CLOCK_NS
        return self._shown.get(stamp_ns, stamp_ns if is_usable else None)

    def _since(self, stage: str, start_ns: int | None, end_ns: int) -> Iterator[tuple[str, float]]:
        if start_ns is not None:
            yield stage, (end_ns - start_ns) / 1e6 / self.rate


class Trial:
    """Reads the bag once, when it is made."""

    def __init__(self, run: RunBag) -> None:
        self.tally, self._run = Tally(), run
        self.nodes: dict[str, dict[str, Any]] = defaultdict(dict)
        """What each said of itself: parameters, model and backend."""
        self._meter, self._numbers = LatencyMeter(), _Recent(500)
        self._latencies = {stage: Distribution() for stage in STAGES}
        self._rcm_mm, self._following_mm = Distribution(), Distribution()
        self._holder_faults, self._holder_state = Counter[str](), -1
        self._pressed_at_s: float | None = None
        self._presses, self._pedal_s = 0, 0.0
        self._time_s, self._recorded_ns = 0.0, 0
        self.stream = SetpointMeter()
        # In shadow mode the real commands are all zero, and these are what they would have been.
        command = topics.SHADOW_COMMAND if run.count(topics.SHADOW_COMMAND) else topics.COMMAND
        readers: dict[str, Callable[[Any], None]] = {
            topics.FRAME: lambda m: self._numbers.put(nanoseconds(m.header.stamp), m.source),
            topics.TARGET: self._on_target,
            topics.INTENT: lambda m: self.tally.on_intention(self._time_s, m.label),
            topics.STATUS: self._on_status,
            topics.HOLDER_STATUS: self._on_holder,
            topics.PEDAL: self._on_pedal,
            topics.DIAGNOSTICS: self._on_diagnostics,
            topics.PARAMETERS: self._on_parameters,
            command: self._on_command,
        }
        last_ns = elapsed_ns = 0
        for topic, time_ns, message in run.messages(
            {*readers, *LatencyMeter.TOPICS, *SetpointMeter.TOPICS}
        ):
            if last_ns and 0 < time_ns - last_ns < _CLOCK_SET_NS:
                elapsed_ns += time_ns - last_ns
            if not 0 < last_ns - time_ns < _OVERTAKEN_NS:
                last_ns = time_ns
            self._time_s, self._recorded_ns = elapsed_ns / 1e9, time_ns
            self.stream.feed(topic, time_ns / 1e6 / self._meter.rate, message)
            if topic in readers:
                readers[topic](message)
            for stage, ms in self._meter.feed(topic, time_ns, message):
                self._on_latency(stage, ms)

    def summary(self) -> dict[str, Any]:
        run, perception = self._run, self.nodes.get("perception", {})
        mode = self.nodes.get("planner", {}).get("parameters", {}).get("mode")
        if mode in ("top1", "attention"):  # What perception really did counts.
            mode = perception.get("selection", mode)
        has_pedal = run.count(topics.PEDAL)
        return {
            "duration_s": round(self._time_s, 2),
            "frames_in": run.count(topics.FRAME) or run.count(topics.IMAGE),
            **self.tally.summary(),
            "holder_faults": dict(sorted(self._holder_faults.items())),
            "pedal_presses": self._presses if has_pedal else None,
            "pedal_down_s": round(self._pedal_s, 2) if has_pedal else None,
            "rcm_error_mm": self._rcm_mm.summary(),
            "following_error_mm": self._following_mm.summary(),
            "latency_ms": {stage: values.summary() for stage, values in self._latencies.items()},
            "mode": mode,
            "backend": perception.get("backend"),
            "model_sha256": perception.get("model_sha256"),
        }

    def find_frames(self) -> None:
        """Read the bag again, for the pictures of the worst moments."""
        if self._run.count(topics.IMAGE):
            pictures = (one.picture for worst in self.tally.worst.kinds.values() for one in worst)
            find_frames((p for p in pictures if isinstance(p, RecordedPicture)), self._run.messages)

    def _on_target(self, message: Any) -> None:
        known = message.image_width and message.image_height
        box = (message.box_x, message.box_y, message.box_width, message.box_height)
        centre = (message.content_x, message.content_y)
        is_finite = all(map(math.isfinite, (*box, *centre)))
        target = Observation(
            self._time_s,
            message.valid and is_finite,
            message.confidence,
            (message.x, message.y),
            box if is_finite else (0.0, 0.0, 0.0, 0.0),
            centre if message.content_radius_x > 0 else Observation.centre,
            message.image_width / message.image_height if known else Observation.aspect,
            reason=message.reason,
        )
        stamp_ns = nanoseconds(message.header.stamp)
        picture = RecordedPicture(target, stamp_ns, self._recorded_ns, self._numbers.get(stamp_ns))
        self.tally.on_target(self._time_s, target, picture)

    def _on_status(self, message: Any) -> None:
        tally, error_mm = self.tally, float(message.rcm_error_m) * 1e3
        tally.on_status(self._time_s, message.state, message.reason_code)
        # While the arm is guided by hand, the shaft may be anywhere.
        if message.state != message.DISABLED:
            self._rcm_mm.add(error_mm)
            tally.timeline.plot("RCM error (mm)", self._time_s, error_mm)
            tally.offer("Largest RCM error", error_mm, self._time_s, f"{error_mm:.3f} mm")

    def _on_command(self, message: Any) -> None:
        parts = (message.twist.linear, message.twist.angular)
        self.tally.on_command(self._time_s, [v for p in parts for v in (p.x, p.y, p.z)])

    def _on_holder(self, message: Any) -> None:
        if message.state == HolderState.FAULT != self._holder_state:
            self._holder_faults[name_of(Reason, message.reason_code)] += 1
        self._holder_state = message.state
        if message.state != HolderState.IDLE:
            self._following_mm.add(float(message.following_error_m) * 1e3)

    def _on_pedal(self, message: Any) -> None:
        if self._pressed_at_s is None:
            self._presses += bool(message.data)
        else:
            self._pedal_s += min(self._time_s - self._pressed_at_s, MAX_GAP_S)
        self._pressed_at_s = self._time_s if message.data else None
        self.tally.timeline.mark("pedal", self._time_s, "down" if message.data else "up")

    def _on_latency(self, stage: str, ms: float) -> None:
        self._latencies[stage].add(ms)
        if stage == "image_to_command":
            tally = self.tally
            tally.timeline.plot("image to command (ms)", self._time_s, ms)
            tally.offer("Slowest command", ms, self._time_s, f"{ms:.0f} ms")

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
