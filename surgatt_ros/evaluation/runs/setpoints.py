"""The stream of setpoints in a replay: how soon it answers an image, and how steadily it flows."""

from collections import deque
from typing import Any

from surgatt_ros.control.status import HolderState
from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import nanoseconds
from surgatt_ros.evaluation.runs.streaming import Distribution

_REMEMBERED = 1000
_BEHIND = 8  # Frames. By then every message about a frame has been recorded, in whatever order.


class SetpointMeter:
    TOPICS = (topics.FRAME, topics.COMMAND, topics.HOLDER_STATUS, topics.VIRTUAL_SETPOINTS)

    def __init__(self) -> None:
        self._latency_ms = Distribution()
        self._frames: deque[tuple[int, float]] = deque()
        self._commanded: dict[int, float] = {}
        self._sent_ms: deque[float] = deque(maxlen=_REMEMBERED)
        self._source_ns = self._cycles = self._moving = 0
        self._longest_gap_ms = 0.0
        self._active_since_ms: float | None = None

    def feed(self, topic: str, time_ms: float, message: Any) -> None:
        if topic == topics.COMMAND:
            self._cycles += 1
            self._moving += bool(message.joint_velocities.any())
            source_ns = nanoseconds(message.source_stamp)
            if source_ns != self._source_ns and not message.released and self._frames:
                self._commanded[source_ns] = time_ms
            self._source_ns = source_ns
        elif topic == topics.VIRTUAL_SETPOINTS:
            since_ms = self._active_since_ms
            if self._sent_ms and since_ms is not None and since_ms <= self._sent_ms[-1]:
                self._longest_gap_ms = max(self._longest_gap_ms, time_ms - self._sent_ms[-1])
            self._sent_ms.append(time_ms)
        elif topic == topics.HOLDER_STATUS:
            is_active = message.state in (HolderState.ACTIVE, HolderState.BRAKING)
            self._active_since_ms = (self._active_since_ms or time_ms) if is_active else None
        elif topic == topics.FRAME:
            self._frames.append((nanoseconds(message.header.stamp), time_ms))
            self._settle(_BEHIND)

    def summary(self) -> dict[str, Any]:
        self._settle(0)
        return {
            "setpoint_latency_ms": self._latency_ms.summary(),
            "setpoint_gap_max_ms": round(self._longest_gap_ms, 1),
            "moving_fraction": round(self._moving / max(self._cycles, 1), 4),
        }

    def _settle(self, left: int) -> None:
        while len(self._frames) > left:
            stamp_ns, shown_ms = self._frames.popleft()
            if (commanded_ms := self._commanded.pop(stamp_ns, None)) is not None:
                for sent_ms in self._sent_ms:
                    if sent_ms >= commanded_ms:
                        self._latency_ms.add(sent_ms - shown_ms)
                        break
