"""Image files and folders of numbered frames. Pixels are 8-bit BGR throughout the package."""

from pathlib import Path
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.files.outputs import replacing
from surgatt_ros.data.frames.names import Named, in_order
from surgatt_ros.errors import InputError

Pixels = NDArray[np.uint8]
_FRAME_NS = 40_000_000
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> Pixels:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    image = cv2.imread(str(path), flags)
    if image is None:
        raise InputError(f"{path} is not a readable image.")
    return cast(Pixels, image)


def write_image(path: Path, image: Pixels) -> None:
    with replacing(path) as partial:
        partial.write_bytes(cv2.imencode(path.suffix, image)[1].data)


def frame_files(folder: Path) -> list[Named]:
    """A folder's images in the order of playing. Raises InputError if their names give none."""
    paths = (path for path in sorted(folder.iterdir()) if not path.name.startswith("."))
    return in_order([path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES])


def numbered_files(folder: Path) -> dict[int, Path]:
    """The same by frame number. A time in a name counts as 25 frames a second."""
    files, last = {}, -1
    for number, stamp_ns, path in frame_files(folder):
        last = number if stamp_ns is None else max(round(stamp_ns / _FRAME_NS), last + 1)
        files[last] = path
    return files


def to_grey_levels(fractions: NDArray[np.float32]) -> Pixels:
    """Values in 0..1 as an 8-bit image."""
    return cast(Pixels, cv2.convertScaleAbs(fractions, alpha=255))
