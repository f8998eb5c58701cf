"""The one way by which a camera's frame gets into a report."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.framing import Masks, masked
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.observation import Observation
from surgatt_ros.drawing.overlay import GREEN, GREY, WHITE, Colour, draw_box

LEFT_OUT = (
    "A picture that may be from outside the body is left out, unless --all-pictures was given."
)
_WIDTH = 360  # Pixels. Three fit across a report.
_JUDGED_SIZE = (64, 36)  # Pixels, which are enough to count colours.
# These were chosen on the pictures of benchmarks/operative_view.py.
_MIN_LIT = 35  # Of 255.
_MIN_LIT_SHARE = 0.2  # Of the picture.
_MIN_SATURATION = 50  # Of 255. Below it, a hue is noise.
_BLOOD_DEG = (-40, 10)  # Hues about red. That of skin is from about 10 to 30.
_FLESH_DEG = (-90, 70)  # With the purple of liver and the yellow of fat.
_MIN_BLOOD_SHARE = 0.3  # Of the lit area.
_MAX_FOREIGN_SHARE = 0.03  # Of the lit area.


class Still(NamedTuple):
    """A whole frame, and the boxes to draw on it."""

    image: Pixels
    boxes: Sequence[tuple[Box, Colour]] = ()


def still_of(image: Pixels, target: Observation, label: Box | None = None) -> Still:
    """The target's box is green if it is valid and grey if not. A label's is white."""
    labelled = [(label, WHITE)] if label else []
    return Still(image, [*labelled, (Box(*target.box), GREEN if target.valid else GREY)])


def thumbnail(still: Still, masks: Masks = (), all_pictures: bool = False) -> Pixels | None:
    """None if it may show the room, and so a face, unless `all_pictures` are wanted."""
    image = masked(still.image, masks)
    if not (all_pictures or is_operative_view(image)):
        return None
    height = max(2, round(_WIDTH * image.shape[0] / image.shape[1]))
    small = resize(image, (_WIDTH, height)).copy()
    for box, colour in still.boxes:
        draw_box(small, box, colour)
    return small


def is_operative_view(image: Pixels) -> bool:
    """Whether there is evidence that a BGR frame shows the inside of a body. In doubt, False.

    The evidence is colour: much of the lit area is as red as blood, and next to none has the green
    or blue of drapes, gowns and walls. The view check is not enough here: it passes a bench,
    beside which a face may show.
    """
    hue, saturation, value = cv2.split(cv2.cvtColor(resize(image, _JUDGED_SIZE), cv2.COLOR_BGR2HSV))
    hue_deg = (2 * hue.astype(int) + 180) % 360 - 180
    lit = value > _MIN_LIT
    hues = hue_deg[lit & (saturation > _MIN_SATURATION)]
    blood = ((hues > _BLOOD_DEG[0]) & (hues < _BLOOD_DEG[1])).sum()
    foreign = ((hues < _FLESH_DEG[0]) | (hues > _FLESH_DEG[1])).sum()
    is_red = blood >= _MIN_BLOOD_SHARE * lit.sum() and foreign <= _MAX_FOREIGN_SHARE * lit.sum()
    return bool(is_red and lit.mean() >= _MIN_LIT_SHARE)
