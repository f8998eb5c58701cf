"""Image files and folders of numbered frames. Pixels are 8-bit BGR throughout the package."""

import re
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from surgatt_ros.errors import InputError

Pixels = NDArray[np.uint8]
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> Pixels:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    image = cv2.imread(str(path), flags)
    if image is None:
        raise InputError(f"{path} is not a readable image.")
    return cast(Pixels, image)


def write_image(path: Path, image: Pixels) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not cv2.imwrite(str(path), image):
        raise InputError(f"{path} could not be written.")


def numbered_files(folder: Path, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> dict[int, Path]:
    """A folder's files in the order of their frame number: the last number in the name."""
    files: dict[int, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() not in suffixes or path.name.startswith("."):
            continue
        numbers = re.findall(r"\d+", path.stem)
        if not numbers:
            raise InputError(f"{path} has no frame number in its name.")
        if files.setdefault(int(numbers[-1]), path) != path:
            first = files[int(numbers[-1])].name
            raise InputError(
                f"{folder}: {first} and {path.name} have the same frame number. "
                "Keep one video in each folder."
            )
    return dict(sorted(files.items()))


def to_grey_levels(fractions: NDArray[np.float32]) -> Pixels:
    """Values in 0..1 as an 8-bit image."""
    return cast(Pixels, cv2.convertScaleAbs(fractions, alpha=255))
