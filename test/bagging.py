"""Bags for tests, written by the `rosbags` library in each of its formats."""

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype

from surgatt_ros.data.bags.reader import typestore

START_NS = 1_700_000_000 * 10**9
FRAME_NS = 40_000_000


def message(kind, ros1=False, **fields):
    """Any field that is not given is zero. A dictionary fills a nested message."""
    store = typestore(ros1)

    def value(name, node, detail):
        if node == Nodetype.NAME and isinstance(given := fields.get(name, {}), dict):
            return message(detail, ros1, **given)
        if name in fields:
            return fields[name]
        if node == Nodetype.BASE:
            return "" if detail[0] == "string" else 0
        is_numeric = detail[0][0] == Nodetype.BASE and detail[0][1][0] != "string"
        return np.zeros(detail[1], detail[0][1][0]) if is_numeric else []

    return store.types[kind](*(value(name, *what) for name, what in store.fielddefs[kind][1]))


def stamp(time_ns):
    return dict(zip(("sec", "nanosec"), divmod(time_ns, 10**9), strict=True))


def ours(kind, time_ns, **fields):
    return message(f"surgatt_ros/msg/{kind}", header={"stamp": stamp(time_ns)}, **fields)


def frames(images, topic="/scope/image_raw", jpeg=False, ros1=False):
    """A camera's records at 25 frames a second."""
    for number, image in enumerate(images):
        time_ns = START_NS + number * FRAME_NS
        height, width = image.shape[:2]
        kind = "Image"
        fields = {"height": height, "width": width, "step": 3 * width, "encoding": "bgr8"}
        if jpeg:
            kind, fields, image = (
                "CompressedImage",
                {"format": "jpeg"},
                cv2.imencode(".jpg", image)[1],
            )
        fields |= {"header": {"stamp": stamp(time_ns)}, "data": image.ravel()}
        yield topic, time_ns, message(f"sensor_msgs/msg/{kind}", ros1, **fields)


def write_bag(path, records, storage="mcap", compression=None):
    """`storage` is mcap, sqlite3 or ros1. `records` are topics, times and messages."""
    is_ros1 = storage == "ros1"
    store, connections = typestore(is_ros1), {}
    if is_ros1:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 2**16
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    else:
        writer = rosbag2.Writer(
            path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()]
        )
        mode = rosbag2.CompressionMode[(compression or "none").upper()]
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        for topic, time_ns, content in records:
            kind = content.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            serialise = store.serialize_ros1 if is_ros1 else store.serialize_cdr
            writer.write(connections[topic], time_ns, serialise(content, kind))
    return path
