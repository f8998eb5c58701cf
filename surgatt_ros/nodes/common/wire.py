"""Messages that come and go 100 times a second, as plain numbers.

rclpy builds an object for every part of a message, which for a command costs as much as planning
it. Here rclpy serialises each shape of message once, and after that only the numbers change.
"""

import copy
import struct
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from rclpy.serialization import deserialize_message, serialize_message

_CODES = {"double": "d", "int32": "i", "uint32": "I"}
_MARK = 0x5A5A0000
_MAX_SHAPES = 16
_MAX_PUBLISHERS = 4  # On one topic. The messages of any more are read slowly.

T = TypeVar("T")
Numbers = Sequence[Any]


def _fields(message: Any) -> Iterator[tuple[Any, Any, str]]:
    """Each value's owner and key, in the order of the bytes, and a number's `struct` code."""
    for name, kind in message.get_fields_and_field_types().items():
        value, element = getattr(message, name), kind.removeprefix("sequence<").rstrip(">")
        if "/" in element:
            for part in value if element != kind else [value]:
                yield from _fields(part)
        elif element != kind and element in _CODES:
            yield [len(value)], 0, ""
            yield from ((value, index, _CODES[element]) for index in range(len(value)))
        else:
            yield message, name, _CODES.get(kind, "")


def _get(owner: Any, key: Any) -> Any:
    return owner[key] if isinstance(key, int) else getattr(owner, key)


def _numbered(message: Any, first: int) -> Any:
    """A copy whose numbers count up from `first`."""
    message = copy.deepcopy(message)
    for number, (owner, key, code) in enumerate((f for f in _fields(message) if f[2]), first):
        value = float(number) if code == "d" else number
        owner.__setitem__(key, value) if isinstance(key, int) else setattr(owner, key, value)
    return message


def _is_whole(data: bytes, kind: Any) -> bool:
    try:
        deserialize_message(data, kind)
    except RuntimeError:
        return False
    return True


class Layout:
    """Where the numbers lie in messages that differ from this one in nothing else."""

    def __init__(self, message: Any) -> None:
        data, end, form = serialize_message(_numbered(message, _MARK)), 0, "<"
        for number, code in enumerate((code for *_, code in _fields(message) if code), _MARK):
            start = data.index(mark := struct.pack(f"<{code}", number), end)
            form, end = f"{form}{start - end}s{code}", start + len(mark)
        # rclpy pads its bytes beyond the message's end, which a strict reader of a bag refuses.
        size = next(n for n in range(end, len(data) + 1) if _is_whole(data[:n], type(message)))
        self.form = struct.Struct(f"{form}{size - end}s")
        self._items = list(self.form.unpack_from(data))

    def pack(self, numbers: Numbers) -> bytes:
        self._items[1::2] = numbers
        return self.form.pack(*self._items)


class Reader(Generic[T]):
    def __init__(self, kind: Any, prepare: Callable[[Any], Callable[[Numbers], T]]) -> None:
        """`prepare` gets a message whose numbers are their own places, and returns their reader."""
        self._kind, self._prepare = kind, prepare
        self._shapes: dict[str, tuple[Layout, Callable[[Numbers], T]]] = {}
        self._recent: deque[tuple[int, struct.Struct, tuple[bytes, ...], Callable[[Numbers], T]]]
        self._recent = deque(maxlen=_MAX_PUBLISHERS)

    def __call__(self, data: bytes) -> T:
        for size, form, between, read in self._recent:
            if len(data) == size and (items := form.unpack_from(data))[::2] == between:
                return read(items[1::2])
        message = deserialize_message(data, self._kind)
        numbers = tuple(_get(owner, key) for owner, key, code in _fields(message) if code)
        shape = repr([_get(owner, key) for owner, key, code in _fields(message) if not code])
        if shape not in self._shapes:
            if len(self._shapes) >= _MAX_SHAPES:
                self._shapes.clear()
            self._shapes[shape] = Layout(message), self._prepare(_numbered(message, 0))
        layout, read = self._shapes[shape]
        items = layout.form.unpack_from(data) if len(data) >= layout.form.size else (b"", None)
        # Another middleware may lay its bytes out differently, and then always goes through rclpy.
        if items[1::2] == numbers:
            self._recent.appendleft((len(data), layout.form, items[::2], read))
        return read(numbers)
