"""Image files and folders of numbered frames. Pixels are 8-bit BGR throughout the package."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.files.renaming import replacing
from surgatt_ros.data.frames.names import Named, by_number, in_order
from surgatt_ros.errors import InputError

Pixels = NDArray[np.uint8]
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR, significant_bits: int = 16) -> Pixels:
    """`significant_bits` scales a 16-bit file. Raises InputError."""
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    image = cv2.imread(str(path), flags | cv2.IMREAD_ANYDEPTH * (significant_bits < 16))
    if image is None:
        raise InputError(f"{path} is not a readable image.")
    return to_eight_bits(image, significant_bits)


def to_eight_bits(image: NDArray[Any], significant_bits: int) -> Pixels:
    """The top eight of the bits that a camera fills, which are counted from the lowest."""
    if image.dtype != np.uint8:
        image = cv2.convertScaleAbs(image.astype(np.uint16, copy=False) >> (significant_bits - 8))
    return cast(Pixels, image)


def write_image(path: Path, image: Pixels) -> None:
    """Save it whole or not at all, in the format that the suffix names."""
    with replacing(path) as partial:
        partial.write_bytes(cv2.imencode(path.suffix, image)[1].data)


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Those with one of these suffixes, in either case, that are not hidden."""
    paths = (path for path in sorted(folder.iterdir()) if not path.name.startswith("."))
    return [path for path in paths if path.suffix.lower() in suffixes]


def frame_files(folder: Path) -> list[Named]:
    """A folder's images in the order of playing. Raises InputError if their names give none."""
    return in_order(files_in(folder, IMAGE_SUFFIXES))


def numbered_files(folder: Path) -> dict[int, Path]:
    """The same by frame number."""
    return by_number(frame_files(folder))


def to_grey_levels(fractions: NDArray[np.float32]) -> Pixels:
    """Values in 0..1 as an 8-bit image."""
    return cast(Pixels, cv2.convertScaleAbs(fractions, alpha=255))
