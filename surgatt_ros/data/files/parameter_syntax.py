"""The YAML of parameter files, by the rules of rcl's parser, which a laptop may not have.

Keys may repeat, aliases are refused, a list holds one type, and numbers are read as C reads them.
"""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode

from surgatt_ros.data.files.text import not_yaml
from surgatt_ros.errors import InputError

_KEY = "ros__parameters"
_LOADER = yaml.CBaseLoader  # libyaml, as in rcl.
_MAX_DEPTH = 50  # Levels of nesting. A limit, well inside Python's on recursion.
_PART = r"(\*\*?|[A-Za-z_][A-Za-z0-9_]*)"
_NODE_NAME = re.compile(rf"/?({_PART}/)*{_PART}")
_BOOLEANS = {
    spelt(word): value
    for value, words in ((True, "y yes true on"), (False, "n no false off"))
    for word in words.split()
    for spelt in (str.lower, str.upper, str.title)
}
_INTEGERS = {8: "0[0-7]*", 10: "[1-9][0-9]{0,17}", 16: "0[xX][0-9a-fA-F]{1,15}"}
_FLOAT = re.compile(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|\.?inf|\.?nan)", re.I)


class Entry(NamedTuple):
    """One parameter, and where it stands in the text."""

    name: str
    """With dots between its levels."""
    value: Any
    key_node: Node
    value_node: Node


class Section(NamedTuple):
    """One `ros__parameters` block."""

    name: str
    """Of a node, with its namespace and any wildcards."""
    entries: list[Entry]
    node: MappingNode


class _RefusalError(Exception):
    def __init__(self, place: Any, cause: str) -> None:
        super().__init__(f"line {place.start_mark.line + 1}: {cause}")


def parse(text: str, path: Path | None = None) -> list[Section]:
    """Each `ros__parameters` block, in order. Raises InputError where a node would not start."""
    try:
        return [section for root in _documents(text) for section in _sections(root, "", text)]
    except yaml.YAMLError as error:
        raise not_yaml(path, text, error) from error
    except _RefusalError as error:
        raise InputError(f"{path}, {error}") from error


def with_values(text: str, name: str, values: Mapping[str, Any]) -> str:
    """The text with these values in the section of this name. Every other character stays."""
    for key, value in values.items():
        sections = [section for section in parse(text) if section.name == name]
        entries = [entry for section in sections for entry in section.entries if entry.name == key]
        for entry in reversed(entries):
            start, end = entry.key_node.end_mark.index, _end(entry.value_node, text)
            text = f"{text[:start]}: {_spell(value)}{text[end:]}"
        if entries:
            continue
        if sections:
            text = _append(text, sections[-1].node, [key], value)
        elif roots := _documents(text):
            text = _append(text, roots[-1], [name, _KEY, key], value)
        else:
            text = text + "\n" * (text[-1:] not in "\n") + _block([name, _KEY, key], value, 0)
    return text


def _documents(text: str) -> list[Any]:
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent):
            raise _RefusalError(event, "ROS reads no YAML aliases. Write the values out.")
        if depth > _MAX_DEPTH:
            raise _RefusalError(event, f"It is nested more than {_MAX_DEPTH} deep.")
    return [root for root in yaml.compose_all(text, _LOADER) if root.value != ""]


def _sections(level: Node, name: str, text: str) -> Iterator[Section]:
    if not isinstance(level, MappingNode):
        is_camera = "camera_matrix" in text and _KEY not in text
        raise _RefusalError(
            level,
            f"{name or 'the file'} is not a node's name with {_KEY} under it, "
            "as in config/example.yaml."
            + " Give a camera's file to `calibrate scope --intrinsics`."
            * is_camera,
        )
    for key, value in _pairs(level):
        if not key.value.startswith(_KEY):
            slash = "/" * bool(name and not name.endswith("/"))
            yield from _sections(value, name + slash + key.value, text)
        elif not name:
            raise _RefusalError(key, f"{_KEY} needs a node's name above it, such as /**/planner.")
        elif not _NODE_NAME.fullmatch(name):
            raise _RefusalError(
                key, f"{name!r} is not a node's name. Between slashes, give a word, * or **."
            )
        elif not isinstance(value, MappingNode):
            raise _RefusalError(key, f"{name} has no parameters under {_KEY}. Remove it.")
        else:
            yield Section(name, list(_entries(value, "", text)), value)


def _pairs(level: MappingNode) -> Iterator[tuple[ScalarNode, Node]]:
    for key, value in level.value:
        if not isinstance(key, ScalarNode) or not key.value:
            raise _RefusalError(key, "A name is missing.")
        yield key, value


def _entries(level: MappingNode, prefix: str, text: str) -> Iterator[Entry]:
    for key, node in _pairs(level):
        name = prefix + key.value
        if isinstance(node, MappingNode) and node.value:
            yield from _entries(node, f"{name}.", text)
        elif not isinstance(node, ScalarNode):
            items = [_scalar(item, name, text) for item in node.value]
            if len(set(map(type, items))) > 1:
                raise _RefusalError(
                    node, f"{name} mixes types, which ROS refuses. Write 0.0 for 0 among decimals."
                )
            yield Entry(name, items, key, node)
        else:
            yield Entry(name, _scalar(node, name, text), key, node)


def _scalar(node: Any, name: str, text: str) -> Any:
    if not isinstance(node, ScalarNode):
        raise _RefusalError(node, f"{name} is a list of more than plain values. Flatten it.")
    if node.style in ("'", '"') or text.startswith("!!str", node.start_mark.index):
        return node.value
    if not node.value:
        raise _RefusalError(node, f"{name} has no value. Give one, or remove the line.")
    return _unquoted(node.value)


def _unquoted(word: str) -> Any:
    for base, digits in _INTEGERS.items():
        if re.fullmatch(f"[+-]?{digits}", word):
            return int(word, base)
    if _FLOAT.fullmatch(word):
        return float(re.sub(r"\.(?=[in])", "", word.lower()))
    return _BOOLEANS.get(word, word)


def _spell(value: Any) -> str:
    """So that ROS and any other YAML reader take it alike."""
    if isinstance(value, list):
        return f"[{', '.join(map(_spell, value))}]"
    if not isinstance(value, str):
        return yaml.safe_dump([value], default_flow_style=True).strip()[1:-1]
    is_word = re.fullmatch(r"[A-Za-z/_][\w/*.-]*", value, re.ASCII) and value.lower() != "null"
    return value if is_word and _unquoted(value) == value else json.dumps(value, ensure_ascii=False)


def _end(node: Any, text: str) -> int:
    """After a value's last character, and so before any comment."""
    if isinstance(node, ScalarNode) or node.flow_style:
        return len(text[: node.end_mark.index].rstrip())
    return _end(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1], text)


def _append(text: str, level: Any, keys: list[str], value: Any) -> str:
    if level.flow_style:
        at = _end(level.value[-1][1], text) if level.value else level.end_mark.index - 1
        inner = ": {".join(map(_spell, keys)) + f": {_spell(value)}" + "}" * (len(keys) - 1)
        return text[:at] + ", " * bool(level.value) + inner + text[at:]
    text += "\n" * (not text.endswith("\n"))
    at = text.index("\n", _end(level, text)) + 1
    return text[:at] + _block(keys, value, level.value[0][0].start_mark.column) + text[at:]


def _block(keys: list[str], value: Any, indent: int) -> str:
    lines = (f"{' ' * (indent + 2 * depth)}{_spell(key)}:" for depth, key in enumerate(keys))
    return "\n".join(lines) + f" {_spell(value)}\n"
