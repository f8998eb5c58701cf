"""The pixels of ROS image messages, whether rclpy or a bag reader made them."""

from typing import Any, cast

import cv2
import numpy as np

from surgatt_ros.data.images import Pixels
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
    "mono8": (1, 1, cv2.COLOR_GRAY2BGR),
    "mono16": (1, 2, cv2.COLOR_GRAY2BGR),
    **dict.fromkeys(("yuv422", "uyvy"), (2, 1, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, 1, cv2.COLOR_YUV2BGR_YUY2)),
    **{f"bayer_{name}{8 * n}": (1, n, code) for name, code in _BAYER.items() for n in (1, 2)},
}


def decode_image(message: Any) -> Pixels:
    """An Image or a CompressedImage as 8-bit BGR. Raises InputError with the cause."""
    data = np.frombuffer(message.data, np.uint8)
    try:
        image = (
            _decode_raw(message, data)
            if hasattr(message, "encoding")
            else cv2.imdecode(data, cv2.IMREAD_COLOR)
        )
    except cv2.error as error:
        raise InputError(f"The image cannot be decoded: {error.err}.") from error
    if image is None:
        raise InputError(
            f"The compressed image ({message.format!r}) is damaged, or not JPEG or PNG."
        )
    return cast(Pixels, image)


def _decode_raw(message: Any, data: Pixels) -> Any:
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
    high_bytes = rows[:, (0 if message.is_bigendian else depth - 1) :: depth]
    image = np.ascontiguousarray(high_bytes).reshape(height, width, channels)
    return image if conversion is None else cv2.cvtColor(image, conversion)


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


def seconds(stamp: Any) -> float:
    return nanoseconds(stamp) / 1e9
