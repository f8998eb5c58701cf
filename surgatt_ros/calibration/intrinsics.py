"""Intrinsics that another tool measured: ROS's `camera_calibration`, or a program on OpenCV."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array
from surgatt_ros.data.files.text import MAX_SHORT_BYTES, not_yaml, read_text
from surgatt_ros.data.frames.framing import Rectangle
from surgatt_ros.errors import InputError

_MATRIX = ("cameramatrix", "k", "mtx")
_DISTORTION = ("distortioncoefficients", "distcoeffs", "distcoeff", "dist", "d")


@dataclass(frozen=True)
class Intrinsics:
    """A lens as a file gives it, in OpenCV's terms and in pixels."""

    path: Path
    matrix: list[float]
    distortion: list[float]
    size: tuple[int, int] | None
    """None if the file does not say. Then it is taken to be the picture's."""

    def for_picture(self, size: tuple[int, int], crop: Rectangle) -> tuple[Array, Array]:
        """The matrix and the distortion of a crop that has this many pixels."""
        camera = Camera.from_info(self.matrix, self.distortion, "", (0, 0, *(self.size or size)))
        aspect = size[0] / size[1]
        camera = camera and camera.within(crop, aspect * crop[3] / crop[2])
        if camera is None or not camera.fits(aspect):
            raise InputError(
                f"{self.path} is for an image of another shape than {size[0]}x{size[1]}. "
                "Check perception's crop, or leave out --intrinsics."
            )
        (fx, fy), (cx, cy) = np.multiply((camera.focal, camera.centre), size)
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), np.array(camera.distortion)


def read_intrinsics(path: Path) -> Intrinsics:
    """From YAML, JSON or XML. Raises InputError with the cause."""
    fields = {re.sub("[^a-z0-9]", "", name.lower()): value for name, value in _load(path).items()}

    def numbers(*names: str) -> list[float]:
        name = next((name for name in names if name in fields), None)
        value = fields.get(name or "", [])
        value = value.get("data", "none") if isinstance(value, dict) else value
        try:
            found = np.array(value.split() if isinstance(value, str) else value, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{path}: {name} holds something other than numbers.") from error
        return [float(number) for number in found.ravel()]

    matrix, distortion = numbers(*_MATRIX), numbers(*_DISTORTION)
    sides = numbers("imagewidth", "width") + numbers("imageheight", "height")
    sides = sides or numbers("imagesize", "cameraresolution")
    is_fisheye = fields.get("distortionmodel") in ("equidistant", "fisheye")
    if is_fisheye or any(numbers("fisheyemodel")):
        raise InputError(f"{path} holds a fisheye model. Leave out --intrinsics, to fit our own.")
    if len(matrix) != 9 or matrix[6:] != [0, 0, 1] or not distortion:
        raise InputError(f"{path} needs a 3x3 camera_matrix, by rows, and distortion_coefficients.")
    is_sized = len(sides) == 2 and all(1 <= side < 1e5 for side in sides)
    if (sides and not is_sized) or not Camera.from_info(matrix, distortion, "", (0, 0, 1, 1)):
        raise InputError(
            f"{path} needs positive focal lengths, image_width and image_height, and "
            "4, 5, 8, 12 or 14 distortion_coefficients."
        )
    return Intrinsics(path, matrix, distortion, (int(sides[0]), int(sides[1])) if sides else None)


def _load(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_SHORT_BYTES).lstrip("\n")
    try:
        if text.startswith("<"):
            root = ElementTree.fromstring(text)
            return {child.tag: child.findtext("data", child.text) for child in root}
        # OpenCV's first line is not YAML. The base loader passes over its tags.
        text = re.sub(r"^%YAML:.*", "", text, flags=re.MULTILINE)
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):
            raise InputError(f"{path} has YAML aliases. Write the values out.")
        document = next(yaml.load_all(text, yaml.BaseLoader), None)
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not XML: {error}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise not_yaml(path, text, error) from error
    return document if isinstance(document, dict) else {}
