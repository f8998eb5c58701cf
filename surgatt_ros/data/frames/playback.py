"""Which frames of a recording to play, and when."""

from collections.abc import Iterator
from itertools import count, takewhile

from pydantic import Field

from surgatt_ros.data.frames.sources import Frame, Source
from surgatt_ros.data.frames.video import SAME_TIME_S
from surgatt_ros.errors import InputError
from surgatt_ros.settings import Settings


class Playback(Settings):
    """The part of a recording to play, and how."""

    rate: float = Field(1.0, ge=0.01, le=10)
    """Seconds of the recording for each real second."""
    start: float = Field(0.0, ge=0)
    """Seconds to skip, from the first frame."""
    duration: float = Field(0.0, ge=0)
    """Seconds of the recording to play. 0 plays to the end."""
    loop: bool = False
    """Whether to play that part again and again."""

    def frames(self, source: Source) -> Iterator[Frame]:
        """One lap. Raises InputError if it is empty."""
        frames = source.frames(self.start)
        if (first := next(frames, None)) is None:
            raise InputError(f"The start, {self.start:g} s, is after the recording's last frame.")
        yield first
        end_s = first.time_s + self.duration - SAME_TIME_S
        yield from takewhile(lambda f: not self.duration or f.time_s < end_s, frames)

    def schedule(self, source: Source) -> Iterator[tuple[int, float, Frame]]:
        """Each frame with its lap, and its time since the first. That time never goes back."""
        lap_start_s = due_s = 0.0
        for lap in count() if self.loop else [0]:
            offset_s = None
            for frame in self.frames(source):
                offset_s = lap_start_s - frame.time_s if offset_s is None else offset_s
                yield lap, (due_s := frame.time_s + offset_s), frame
            lap_start_s = due_s + 1 / source.fps
