"""The pixels of ROS image messages, whether rclpy or a bag reader made them."""

from typing import Any, cast

import cv2
import numpy as np

from surgatt_ros.data.frames.images import Pixels, to_eight_bits
from surgatt_ros.errors import InputError

# OpenCV names a Bayer pattern by its second row, and ROS by its first.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_ENCODINGS: dict[str, tuple[int, int, int | None]] = {  # Channels, bytes in each, conversion.
    **dict.fromkeys(("bgr8", "8UC3"), (3, 1, None)),
    "rgb8": (3, 1, cv2.COLOR_RGB2BGR),
    **dict.fromkeys(("bgra8", "8UC4"), (4, 1, cv2.COLOR_BGRA2BGR)),
    "rgba8": (4, 1, cv2.COLOR_RGBA2BGR),
    **dict.fromkeys(("bgr16", "16UC3"), (3, 2, None)),
    "rgb16": (3, 2, cv2.COLOR_RGB2BGR),
    **dict.fromkeys(("bgra16", "16UC4"), (4, 2, cv2.COLOR_BGRA2BGR)),
    "rgba16": (4, 2, cv2.COLOR_RGBA2BGR),
    **dict.fromkeys(("mono8", "8UC1"), (1, 1, cv2.COLOR_GRAY2BGR)),
    **dict.fromkeys(("mono16", "16UC1"), (1, 2, cv2.COLOR_GRAY2BGR)),
    **dict.fromkeys(("yuv422", "uyvy"), (2, 1, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv", "yuy2"), (2, 1, cv2.COLOR_YUV2BGR_YUY2)),
    **{f"bayer_{name}{8 * n}": (1, n, code) for name, code in _BAYER.items() for n in (1, 2)},
}
# Pixels across and down that share a colour; whether U and V have a plane each; whether V is first.
_PLANAR = {
    "nv12": (2, 2, False, False),
    "nv21": (2, 2, False, True),
    "nv16": (2, 1, False, False),
    "nv24": (1, 1, False, False),
    **dict.fromkeys(("i420", "yuv420", "yuv420p"), (2, 2, True, False)),
    "yv12": (2, 2, True, True),
}
_SPELLINGS = {name.lower(): name for name in (*_ENCODINGS, *_PLANAR)}


def decode_image(message: Any, significant_bits: int = 16) -> Pixels:
    """A message that holds a whole picture, as 8-bit BGR. Raises InputError with the cause.

    A `bgr8` image is a view of the message. `significant_bits` scales the 16-bit encodings.
    """
    data = np.frombuffer(message.data, np.uint8)
    try:
        image = (
            _decode_raw(message, data, significant_bits)
            if hasattr(message, "step")
            else _decompress(format_of(message), data, significant_bits)
        )
    except cv2.error as error:
        raise InputError(f"The image cannot be decoded: {error.err}.") from error
    if image is None:
        raise InputError(
            f"The compressed image ({format_of(message)!r}) is damaged, or not JPEG, PNG, "
            "H.264 or H.265."
        )
    return cast(Pixels, image)


def format_of(message: Any) -> str:
    """What any camera's message says of its `data`."""
    return str(message.encoding if hasattr(message, "encoding") else message.format)


def _decompress(description: str, data: Pixels, bits: int) -> Any:
    # `description` reads like "rgb8; jpeg compressed bgr8". A Bayer mosaic is stored as grey.
    source = description.partition(";")[0]
    is_mosaic = source.startswith("bayer_") and source in _ENCODINGS
    flags = cv2.IMREAD_GRAYSCALE if is_mosaic else cv2.IMREAD_COLOR
    image = cv2.imdecode(data, flags | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION)
    if image is None:
        return None
    image = to_eight_bits(image, bits)
    return cv2.cvtColor(image, _BAYER[source[6:10]]) if is_mosaic else image


def _decode_raw(message: Any, data: Pixels, bits: int) -> Any:
    if (encoding := _SPELLINGS.get(message.encoding.lower())) is None:
        known = ", ".join(_SPELLINGS.values())
        raise InputError(f"The encoding {message.encoding!r} is not one of {known}.")
    if encoding in _PLANAR:
        return _decode_planar(message, data, *_PLANAR[encoding])
    channels, depth, conversion = _ENCODINGS[encoding]
    height, width, step = message.height, message.width, message.step
    if not (height and width) or step < width * channels * depth or len(data) < height * step:
        raise _misfit(message, data)
    rows = data[: height * step].reshape(height, step)[:, : width * channels * depth]
    if depth == 2:
        words = np.ascontiguousarray(rows).view(">u2" if message.is_bigendian else "<u2")
        rows = to_eight_bits(words, bits)
    image = rows.reshape(height, width, channels)
    return image if conversion is None else cv2.cvtColor(image, conversion)


def _decode_planar(
    message: Any, data: Pixels, across: int, down: int, is_split: bool, is_swapped: bool
) -> Any:
    height, width, step = message.height, message.width, message.step
    growth = 1 + 2 / (across * down)
    # ROS has `height * step` bytes in an image, so drivers count the colour into one or the other.
    if len(data) == height * step and step >= width * growth:
        step = int(step / growth)
    elif len(data) == height * step and height % growth == 0:
        height = int(height / growth)
    size = height * step
    if not 0 < width <= step or not 0 < size * growth <= len(data) or (height | width | step) % 2:
        raise _misfit(message, data)
    colour = data[size : int(size * growth)]
    if is_split:
        colour = np.dstack(tuple(colour.reshape(2, height // down, -1)))
    colour = colour.reshape(height // down, -1, 2)[:, : width // across]
    colour = np.ascontiguousarray(colour[:: 2 // down, :: 2 // across])
    brightness = np.ascontiguousarray(data[:size].reshape(height, step)[:, :width])
    conversion = cv2.COLOR_YUV2BGR_NV21 if is_swapped else cv2.COLOR_YUV2BGR_NV12
    return cv2.cvtColorTwoPlane(brightness, colour, conversion)


def _misfit(message: Any, data: Pixels) -> InputError:
    return InputError(
        f"{len(data)} bytes in rows of {message.step} are no "
        f"{message.width}x{message.height} {message.encoding} image."
    )


def nanoseconds(stamp: Any) -> int:
    """A ROS stamp in nanoseconds."""
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


def seconds(stamp: Any) -> float:
    """A ROS stamp in seconds."""
    return nanoseconds(stamp) / 1e9
