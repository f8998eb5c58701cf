"""Finds the frames of a recorded run's worst moments, in a second reading of its bag."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import decode_image, nanoseconds
from surgatt_ros.data.observation import Observation
from surgatt_ros.errors import InputError
from surgatt_ros.evaluation.thumbnails import Still, still_of


@dataclass
class RecordedPicture:
    """A `streaming.Picture` of a recorded target. It shows that target's own frame, or none."""

    target: Observation
    stamp_ns: int
    recorded_ns: int
    number: str | None
    """In a replay, the frame's number in the input. A loop keeps the frames of its first lap."""
    message: Any = None

    def __call__(self) -> Still | None:
        try:
            return self.message and still_of(decode_image(self.message), self.target)
        except InputError:
            return None


def find_frames(
    pictures: Iterable[RecordedPicture],
    read: Callable[[tuple[str, ...]], Iterable[tuple[str, int, Any]]],
) -> None:
    """Give each its `message`. Of frames with one stamp, that is the last before the target."""
    pictures = list(pictures)
    for topic, recorded_ns, message in read((topics.FRAME, topics.IMAGE)) if pictures else ():
        stamp_ns = nanoseconds(message.header.stamp)
        for one in pictures:
            if topic == topics.FRAME:
                if message.source == one.number:
                    one.stamp_ns, one.number = stamp_ns, None
            # A quick target can be recorded before its frame is.
            elif stamp_ns == one.stamp_ns and (not one.message or recorded_ns <= one.recorded_ns):
                one.message = message
        if all(one.message and recorded_ns > one.recorded_ns for one in pictures):
            return
