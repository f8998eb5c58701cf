"""The message types in which cameras publish, for reading them without their ROS packages."""

from functools import cache
from types import SimpleNamespace
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

TRANSPORTS = {
    "raw": "sensor_msgs/msg/Image",
    "compressed": "sensor_msgs/msg/CompressedImage",
    "ffmpeg": "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    "foxglove": "foxglove_msgs/msg/CompressedVideo",
}
"""By image_transport's names, which all but `raw` add to the camera's topic."""
_FIELDS = {
    "builtin_interfaces/msg/Time": "int32 sec, uint32 nanosec",
    "std_msgs/msg/Header": "builtin_interfaces/Time stamp, string frame_id",
    TRANSPORTS["raw"]: "std_msgs/Header header, uint32 height, uint32 width, string encoding, "
    "uint8 is_bigendian, uint32 step, uint8[] data",
    TRANSPORTS["compressed"]: "std_msgs/Header header, string format, uint8[] data",
    TRANSPORTS["ffmpeg"]: "std_msgs/Header header, int32 width, int32 height, string encoding, "
    "uint64 pts, uint8 flags, bool is_bigendian, uint8[] data",
    TRANSPORTS["foxglove"]: "builtin_interfaces/Time timestamp, string frame_id, uint8[] data, "
    "string format",
}


def add_camera_types(store: Typestore) -> Typestore:
    """Register those that `store` lacks."""
    for name, fields in _FIELDS.items():
        if name not in store.types:
            store.register(get_types_from_msg(fields.replace(", ", "\n"), name))
    return store


@cache
def camera_types() -> Typestore:
    """These types alone, which spares a node the time to build all of ROS's."""
    return add_camera_types(get_typestore(Stores.EMPTY))


def header_of(message: Any) -> Any:
    """The `stamp` and the `frame_id`. CompressedVideo has them without a header."""
    if hasattr(message, "header"):
        return message.header
    return SimpleNamespace(stamp=message.timestamp, frame_id=message.frame_id)
