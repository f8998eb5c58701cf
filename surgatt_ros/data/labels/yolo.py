"""YOLO label files, as detectors, trackers and annotation tools write them."""

from pathlib import Path

from surgatt_ros.data.boxes import Box, as_fraction
from surgatt_ros.data.files.text import MAX_SHORT_BYTES, read_text
from surgatt_ros.errors import InputError


def read_boxes(path: Path, key_point_values: int = 0) -> list[Box]:
    """Each line is a class, then a box or a polygon, then perhaps a confidence and a track id.

    A polygon gives the box around it. A pose label has `key_point_values` numbers after its box.
    All but the box is ignored.
    """
    boxes = []
    for number, line in enumerate(read_text(path, MAX_SHORT_BYTES).splitlines(), start=1):
        if words := line.partition("#")[0].split():
            try:
                boxes.append(_box(words, key_point_values))
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}") from error
    return boxes


def _box(words: list[str], key_point_values: int) -> Box:
    try:
        _, *values = (float(word.replace(",", ".")) for word in words)
    except ValueError:
        values = []
    if len(values) < 4:
        line = " ".join(words)[:60]
        raise ValueError(f"expected the five numbers `class x y width height`, not {line!r}.")
    if key_point_values:
        if len(values) > 4 and not 0 <= len(values) - 4 - key_point_values <= 2:
            raise ValueError(
                f"{len(values) - 4} numbers follow the box, and the key points of the data set's "
                f"kpt_shape take {key_point_values}. Correct one of them."
            )
        del values[4:]
    elif _has_visibilities(values[4:]):
        raise ValueError(
            "this looks like a box with key points. If it is, give the data set a data.yaml with "
            f"`kpt_shape: [{len(values[4:]) // 3}, 3]`."
        )
    elif len(values) % 2:
        values.pop()
    elif len(values) > 4 and words[-1].isdigit():  # A track id, or a corner on the image's edge.
        if len(values) == 6 or values[-1] > 1:
            del values[-2:]
        elif values[-1] not in values[1:-2:2]:
            raise ValueError(
                f"the last {words[-1]} may be a track id or the polygon's last y. "
                f"Remove the id and the confidence, or write {words[-1]}.0."
            )
    if len(values) == 4:
        box = Box(*map(as_fraction, Box._fields, values))
    else:
        corners = [as_fraction(f"{'xy'[i % 2]}{i // 2 + 1}", v) for i, v in enumerate(values)]
        xs, ys = corners[::2], corners[1::2]
        box = Box.from_corners(min(xs), min(ys), max(xs), max(ys))
    if box.width == 0 or box.height == 0:
        raise ValueError("the box has no area. Delete the line.")
    return box


def _has_visibilities(values: list[float]) -> bool:
    """Whether every third is 0, 1 or 2, in a way that corners on the image's edge cannot be."""
    flags = set(values[2::3])
    return len(values) % 3 == 0 and flags <= {0, 1, 2} and (2 in flags or len(values) == 3)
