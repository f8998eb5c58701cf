"""Follows each frame of a recorded run to its target, its first command and the next setpoint."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from surgatt_ros.control.status import HolderState
from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import nanoseconds

_SAME_CLOCK_NS = 10 * 10**9  # A stamp that is further from the bag's time is on another clock.
_REMEMBERED_FRAMES = 500  # Far more than are ever on their way at once.


class Recent(OrderedDict[int, Any]):
    """The last few values, by their frame's stamp."""

    def __setitem__(self, stamp_ns: int, value: Any) -> None:
        super().__setitem__(stamp_ns, value)
        if len(self) > _REMEMBERED_FRAMES:
            self.popitem(last=False)


class LatencyMeter:
    """Give it the messages of TOPICS in order of their times in the bag."""

    TOPICS = (
        *(topics.FRAME, topics.IMAGE, topics.TARGET),
        *(topics.COMMAND, topics.HOLDER_STATUS, topics.VIRTUAL_SETPOINTS),
    )

    def __init__(self) -> None:
        self.rate = 1.0
        """Of the bag's clock, in a replay."""
        self._shown_ns, self._target_ns, self._commanded = Recent(), Recent(), Recent()
        self._unsent = Recent()  # When each frame was shown whose command awaits a setpoint.
        self._is_holding = False
        self._setpoint_ns: int | None = None  # The last, while the holder has the arm.

    def feed(self, topic: str, time_ns: int, message: Any) -> Iterator[tuple[str, float]]:
        """The stages that this message ends, with their milliseconds."""

        def since(stage: str, start_ns: int | None) -> Iterator[tuple[str, float]]:
            if start_ns is not None:
                yield stage, (time_ns - start_ns) / 1e6 / self.rate

        if topic in (topics.FRAME, topics.IMAGE):
            stamp_ns = nanoseconds(message.header.stamp)
            # A camera's own stamp is the start, unless it is on another clock.
            if stamp_ns and (topic == topics.FRAME or abs(time_ns - stamp_ns) > _SAME_CLOCK_NS):
                self._shown_ns[stamp_ns] = time_ns
        elif topic == topics.TARGET:
            stamp_ns = nanoseconds(message.header.stamp)
            self._target_ns[stamp_ns] = time_ns
            yield "perception", float(message.processing_time_s) * 1e3
            yield from since("image_to_target", self._start_ns(stamp_ns, time_ns))
        elif topic == topics.COMMAND:
            stamp_ns = nanoseconds(message.source_stamp)
            if message.released:
                self._unsent.clear()
            if stamp_ns and stamp_ns not in self._commanded:
                self._commanded[stamp_ns] = True
                start_ns = self._start_ns(stamp_ns, time_ns)
                self._unsent[stamp_ns] = None if message.released else start_ns
                yield from since("target_to_command", self._target_ns.get(stamp_ns))
                yield from since("image_to_command", start_ns)
        elif topic == topics.HOLDER_STATUS:
            self._is_holding = message.state in (HolderState.ACTIVE, HolderState.BRAKING)
            self._setpoint_ns = self._setpoint_ns if self._is_holding else None
            if message.command_age_s >= 0:
                yield "command_age", float(message.command_age_s) * 1e3 / self.rate
        elif topic == topics.VIRTUAL_SETPOINTS:
            while self._unsent:
                yield from since("image_to_setpoint", self._unsent.popitem()[1])
            yield from since("between_setpoints", self._setpoint_ns)
            self._setpoint_ns = time_ns if self._is_holding else None

    def _start_ns(self, stamp_ns: int, time_ns: int) -> int | None:
        is_usable = stamp_ns and abs(time_ns - stamp_ns) <= _SAME_CLOCK_NS
        return self._shown_ns.get(stamp_ns, stamp_ns if is_usable else None)
