"""Makers' messages, by the names of their types, so that no maker's package is a dependency.

Where a type is not installed, an emulator sends its fields as JSON in a `std_msgs/String`.
"""

import importlib
import json
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from std_msgs.msg import String

from surgatt_ros.nodes.common.conversions import type_name


def find_type(name: str) -> Any:
    """The class of a type such as `std_msgs/msg/Bool`, or None if it is not installed."""
    package, *_, kind = name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), kind, None)
    except ImportError:
        return None


def to_message(name: str, fields: Mapping[str, Any]) -> Any:
    """A message of the named type with these nested fields, or its stand-in."""
    if (kind := find_type(name)) is None:
        return String(data=json.dumps(fields))
    types, message = kind.get_fields_and_field_types(), kind()
    for field, value in fields.items():
        inner = types[field].removeprefix("sequence<").removesuffix(">")
        if "/" in inner:
            is_list = isinstance(value, list)
            value = [to_message(inner, v) for v in value] if is_list else to_message(inner, value)
        setattr(message, field, value)
    return message


class Decoder:
    """For a raw subscription of the type `kind`, which is the named one or its stand-in."""

    def __init__(self, name: str) -> None:
        self._name, self._found = name, find_type(name)
        self.kind = self._found or String

    def __call__(self, data: bytes) -> Any:
        """The message, or something with its attributes. None if a stand-in is not JSON."""
        message = deserialize_message(data, self.kind)
        try:
            return message if self._found else json.loads(message.data, object_hook=_as_object)
        except ValueError:
            return None

    def why_deaf(self, node: Node, topic: str) -> str:
        """Why the topic's publisher cannot be heard, if it cannot."""
        for offer in node.get_publishers_info_by_topic(topic):
            if offer.topic_type == type_name(self.kind):
                continue
            if find_type(offer.topic_type) is None:
                package = offer.topic_type.partition("/")[0]
                return f"To read {topic}, source the workspace with {package}, and start again."
            return f"{topic} has the type {offer.topic_type}, and not {self._name}."
        return ""


def _as_object(fields: dict[str, Any]) -> SimpleNamespace:
    return SimpleNamespace(**fields)
