"""The pixels of ROS image messages, whether rclpy or a bag reader made them."""

from typing import Any, cast

import cv2
import numpy as np

from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.errors import InputError

# OpenCV names a Bayer pattern by its second row, and ROS by its first.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_ENCODINGS: dict[str, tuple[int, int, int | None]] = {  # Channels, bytes in each, conversion.
    "bgr8": (3, 1, None),
    "8UC3": (3, 1, None),
    "rgb8": (3, 1, cv2.COLOR_RGB2BGR),
    "bgra8": (4, 1, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, 1, cv2.COLOR_RGBA2BGR),
    "bgr16": (3, 2, None),
    "rgb16": (3, 2, cv2.COLOR_RGB2BGR),
    "bgra16": (4, 2, cv2.COLOR_BGRA2BGR),
    "rgba16": (4, 2, cv2.COLOR_RGBA2BGR),
    **dict.fromkeys(("mono8", "8UC1"), (1, 1, cv2.COLOR_GRAY2BGR)),
    "mono16": (1, 2, cv2.COLOR_GRAY2BGR),
    **dict.fromkeys(("yuv422", "uyvy"), (2, 1, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, 1, cv2.COLOR_YUV2BGR_YUY2)),
    **{f"bayer_{name}{8 * n}": (1, n, code) for name, code in _BAYER.items() for n in (1, 2)},
}


def decode_image(message: Any, significant_bits: int = 16) -> Pixels:
    """An Image or a CompressedImage as 8-bit BGR. Raises InputError with the cause.

    A `bgr8` image is a view of the message. `significant_bits` scales the 16-bit encodings.
    """
    data = np.frombuffer(message.data, np.uint8)
    try:
        image = (
            _decode_raw(message, data, significant_bits)
            if hasattr(message, "encoding")
            else _decompress(message.format, data, significant_bits)
        )
    except cv2.error as error:
        raise InputError(f"The image cannot be decoded: {error.err}.") from error
    if image is None:
        raise InputError(
            f"The compressed image ({message.format!r}) is damaged, or not JPEG or PNG."
        )
    return cast(Pixels, image)


def _decompress(description: str, data: Pixels, bits: int) -> Any:
    # `description` reads like "rgb8; jpeg compressed bgr8". A Bayer mosaic is stored as grey.
    source = description.partition(";")[0]
    is_mosaic = source.startswith("bayer_") and source in _ENCODINGS
    flags = cv2.IMREAD_GRAYSCALE if is_mosaic else cv2.IMREAD_COLOR
    image = cv2.imdecode(data, flags | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION)
    if image is None:
        return None
    image = _to_eight_bits(image, bits)
    return cv2.cvtColor(image, _BAYER[source[6:10]]) if is_mosaic else image


def _to_eight_bits(image: Any, bits: int) -> Any:
    if image.dtype == np.uint8:
        return image
    return cv2.convertScaleAbs(image.astype(np.uint16, copy=False) >> (bits - 8))


def _decode_raw(message: Any, data: Pixels, bits: int) -> Any:
    if message.encoding not in _ENCODINGS:
        raise InputError(
            f"The encoding {message.encoding!r} is not one of {', '.join(_ENCODINGS)}."
        )
    channels, depth, conversion = _ENCODINGS[message.encoding]
    height, width, step = message.height, message.width, message.step
    if not (height and width) or step < width * channels * depth or len(data) < height * step:
        raise InputError(
            f"{len(data)} bytes in rows of {step} are no {width}x{height} {message.encoding} image."
        )
    rows = data[: height * step].reshape(height, step)[:, : width * channels * depth]
    if depth == 2:
        words = np.ascontiguousarray(rows).view(">u2" if message.is_bigendian else "<u2")
        rows = _to_eight_bits(words, bits)
    image = rows.reshape(height, width, channels)
    return image if conversion is None else cv2.cvtColor(image, conversion)


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


def seconds(stamp: Any) -> float:
    return nanoseconds(stamp) / 1e9
