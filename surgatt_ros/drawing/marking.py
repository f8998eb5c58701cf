"""A self-contained page on which a user marks the instruments in some frames of a video."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from surgatt_ros.data.frames.images import Pixels, read_image
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.labels.marks import Mark
from surgatt_ros.drawing.page import write_template

PAGE_FRAMES = 120  # They are embedded in the page, which must stay small enough to open.
_WIDTH = 960  # Pixels, at most.


def write_marking_page(
    path: Path, video: str, images: Mapping[int, Path], marks: Sequence[Mark] = ()
) -> None:
    """It shows the marked frames, and up to PAGE_FRAMES others at even steps."""
    step = -(-len(images) // PAGE_FRAMES)
    numbers = sorted({*list(images)[::step], *(mark.frame for mark in marks)})
    frames = {number: _reduced(read_image(images[number])) for number in numbers}
    marked = [mark._asdict() for mark in marks]
    write_template(path, "marking.html", video=video, frames=frames, marks=marked)


def _reduced(image: Pixels) -> Pixels:
    height, width = image.shape[:2]
    return image if width <= _WIDTH else resize(image, (_WIDTH, max(1, height * _WIDTH // width)))
