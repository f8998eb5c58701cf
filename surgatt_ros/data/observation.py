"""What perception tells the planner of one frame."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.framing import WHOLE, Rectangle
from surgatt_ros.data.instruments import Instrument

NO_INSTRUMENT = "no_instrument"
"""The reason of a frame that shows the field clearly, with nothing at work in it."""
_MIN_FRAME_S = 0.001  # No camera is faster, so a clock that says so is stuck,
_USUAL_FRAME_S = 0.04  # and its frames are taken to be this far apart.


def made_up_s(gap_s: float) -> float:
    """The time to allow for a frame whose stamp is so long after the last. 0 if that is sound."""
    return _USUAL_FRAME_S if gap_s < _MIN_FRAME_S else 0.0


class Background(NamedTuple):
    """How far the background has gone past the image's centre, summed over a run of frames.

    Since it is a sum, a reader may miss frames and lose nothing.
    """

    x: float
    """To the right, as a fraction of the image's width."""
    y: float
    """Downwards, as a fraction of its height."""
    run: int
    """From 1. The next run starts after a frame whose background could not be followed."""


class Landmark(NamedTuple):
    """A point of the background, in fractions of the image."""

    id: int
    """It lasts while the point is followed from frame to frame."""
    x: float
    y: float


@dataclass(frozen=True)
class Observation:
    """All that perception found in one frame. Positions are fractions of the image."""

    stamp_s: float
    valid: bool
    confidence: float
    centroid: tuple[float, float]
    box: tuple[float, float, float, float]
    centre: tuple[float, float] = (0.5, 0.5)
    """Of the scope's circle."""
    aspect: float = 16 / 9
    frame_repeated: bool = False
    reason: str = ""
    radii: tuple[float, float] = (0.5, 0.5)
    """Of the scope's circle."""
    instruments: tuple[Instrument, ...] = ()
    """Those of the same frame."""
    attended_id: int = 0
    background: Background | None = None
    """None if there is no picture, or it is too blank to tell."""
    landmarks: tuple[Landmark, ...] = ()

    @property
    def is_well_formed(self) -> bool:
        """Whether every value is finite and, if it may steer, in range."""
        values = [*self.centroid, *self.box, *self.centre, self.confidence]
        for one in self.instruments:
            values += [*one.box, *one.tip, *(abs(part) for part in one.shaft), one.shaft_width]
        in_range = all(-0.5 <= value <= 2 for value in values) and min(self.box[2:]) >= 0
        values += self.background or ()
        values.append(sum(x + y for _, x, y in self.landmarks))
        return all(map(math.isfinite, values)) and (in_range or not self.valid)

    @property
    def room(self) -> float:
        """From the box's centre to the nearest edge of the picture, in image widths."""
        x, y = self.box[:2]
        off_centre = math.hypot(x - self.centre[0], (y - self.centre[1]) / self.aspect)
        return min(x, 1 - x, min(y, 1 - y) / self.aspect, self.radii[0] - off_centre)

    def within(self, crop: Rectangle) -> "Observation":
        """The same target, in fractions of a part of the image."""
        if crop == WHOLE:
            return self
        left, top, width, height = crop

        def moved(x: float, y: float) -> tuple[float, float]:
            return (x - left) / width, (y - top) / height

        def cut(x: float, y: float, across: float, down: float) -> Box:
            return Box(*moved(x, y), across / width, down / height)

        background = self.background
        return replace(
            self,
            background=background
            and Background(background.x / width, background.y / height, background.run),
            landmarks=tuple(Landmark(n, *moved(x, y)) for n, x, y in self.landmarks),
            centroid=moved(*self.centroid),
            box=cut(*self.box),
            radii=(self.radii[0] / width, self.radii[1] / height),
            instruments=tuple(
                one._replace(
                    box=cut(*one.box), tip=moved(*one.tip), shaft_width=one.shaft_width / width
                )
                for one in self.instruments
            ),
            centre=moved(*self.centre),
            aspect=self.aspect * width / height,
        )
