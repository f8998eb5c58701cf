"""ROS parameter files, read and updated without ROS, with the meaning that rclpy gives them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from surgatt_ros.data.files.parameter_syntax import Section, parse, with_values
from surgatt_ros.data.files.text import MAX_SHORT_BYTES, read_text, write_text
from surgatt_ros.errors import InputError, warn
from surgatt_ros.settings import flatten

NODES = (
    *("perception", "intent", "planner", "holder", "viz", "console", "joy_adapter", "recorder"),
    *("player", "simulator", "virtual_arm", "bench"),
)
_WILDCARDS = {"*": r"/\w+", "**": r"(/\w+)*"}
_TYPES = (bool, int, float, str)


class ParameterFile:
    """One file. When it is updated it keeps its comments, and whatever is not changed."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._text = read_text(path, MAX_SHORT_BYTES) if path else ""
        self.sections = parse(self._text, path)

    @property
    def is_empty(self) -> bool:
        """Whether it has no section."""
        return not self.sections

    def get(self, node: str, namespace: str = "") -> dict[str, Any]:
        """The node's parameters, under their dotted names."""
        return _merge(self.sections, _full_name(namespace, node))

    def set(self, node: str, values: Mapping[str, Any], namespace: str = "") -> None:
        """Change no node of another namespace that the file names.

        If neither names a namespace, a new section holds in all of them.
        """
        full = _full_name(namespace, node)
        names = [full, full[1:]]
        if full == f"/{node}" and _namespaces(self.sections) <= {""}:
            names.insert(0, f"/**/{node}")
        present = [section.name for section in self.sections if section.name in names]
        wanted = {name: _typed(v) for name, v in flatten(values).items() if v is not None}
        wanted = {name: value for name, value in wanted.items() if value != []}
        # A wildcard further down wins over a section. Only a new name at the end wins over that.
        for name in dict.fromkeys([*reversed(present), *names]):
            self._text = with_values(self._text, name, wanted)
            self.sections = parse(self._text, self.path)
            found = self.get(node, namespace)
            if all(found.get(key) == value for key, value in wanted.items()):
                return
        raise InputError(f"{self.path}: a wildcard overrides {full}. Move the wildcard above it.")

    def write(self, path: Path) -> None:
        """Save it, with the values that were set."""
        write_text(path, self._text)


class Parameters:
    """Several files, as one of our nodes takes them from as many `--params-file` options."""

    def __init__(self, paths: Iterable[Path], namespace: str | None = None) -> None:
        """Without a `namespace`, it is the only one that the files name, or else the root."""
        self._files = [ParameterFile(path) for path in paths]
        for file in self._files:
            if file.is_empty:
                raise InputError(
                    f"{file.path} holds no parameters. config/example.yaml shows the form."
                )
        self.namespaces = _namespaces(section for file in self._files for section in file.sections)
        if namespace is None:
            namespace = min(self.namespaces) if len(self.namespaces) == 1 else ""
        self.namespace = namespace.strip("/")

    def get(self, node: str) -> dict[str, Any]:
        """The node's parameters in this namespace, under their dotted names."""
        return overlay(self._files, node, self.namespace)

    def warn_of_unused(self) -> None:
        """ROS passes over a section in silence, if its name is misspelt or in another namespace."""
        ours = [_full_name(self.namespace, node) for node in NODES]
        for file in self._files:
            for name in dict.fromkeys(section.name for section in file.sections):
                if any(_matches(name, node) for node in ours):
                    continue
                space, _, node = name.strip("/").rpartition("/")
                cause = (
                    f"It is for --namespace {space or '/'}"
                    if node in (*NODES, *_WILDCARDS)
                    else f"The nodes are {', '.join(NODES[:4])} and so on"
                )
                warn(f"{file.path}: {name} matches no node here, and is not used. {cause}.")


def read_parameters(
    paths: Iterable[Path], node: str, namespace: str | None = None
) -> dict[str, Any]:
    """One node's parameters, as `Parameters` gives them."""
    return Parameters(paths, namespace).get(node)


def overlay(files: Iterable[ParameterFile], node: str, namespace: str) -> dict[str, Any]:
    """The later file wins. ROS alone would keep a number over a later list, or 1 over 0.5."""
    return {name: value for file in files for name, value in file.get(node, namespace).items()}


def _full_name(namespace: str, node: str) -> str:
    return "/" + f"{namespace.strip('/')}/{node}".lstrip("/")


def _matches(section: str, node: str) -> bool:
    parts = section.lstrip("/").split("/")
    # Two ** in a row mean no more than one, and would make the match slow.
    parts = [part for i, part in enumerate(parts) if parts[i : i + 2] != ["**", "**"]]
    return bool(re.fullmatch("".join(_WILDCARDS.get(part, f"/{part}") for part in parts), node))


def _namespaces(sections: Iterable[Section]) -> set[str]:
    """Those that are spelt out, for one of our nodes or for all."""
    names = (section.name.strip("/").rpartition("/") for section in sections)
    return {
        space
        for space, _, node in names
        if "*" not in space and (node in NODES or (space and node in _WILDCARDS))
    }


def _merge(sections: Sequence[Section], node: str) -> dict[str, Any]:
    """Blocks of one name are joined at the place of the first, and then the later names win."""
    joined: dict[str, dict[str, Any]] = {}
    for section in sections:
        if _matches(section.name, node):
            values = joined.setdefault(section.name, {})
            for name, value, key, _ in section.entries:
                if key.value != name or _rank(value) <= _rank(values.get(name)):
                    values[name] = value
                else:
                    warn(
                        f"{section.name} has {name} twice, and ROS keeps {values[name]} "
                        f"because {value} is of another type. Write both alike."
                    )
    found = {name: value for values in joined.values() for name, value in values.items()}
    if empty := [name for name, value in found.items() if value == []]:
        raise InputError(f"{node}: {empty[0]} is empty, which a node cannot take. Remove it.")
    # `ros2 param dump` writes null for a parameter that is not set.
    return {name: value for name, value in found.items() if value != "null"}


def _rank(value: Any) -> int:
    """ROS stores a value of each type for a flat name, and reads the first type that has one."""
    if value is None or value == []:
        return 2 * len(_TYPES)
    if isinstance(value, list):
        return len(_TYPES) + _rank(value[0])
    return _TYPES.index(type(value))


def _typed(value: Any) -> Any:
    """In plain Python types, and with a list of one type."""
    if not isinstance(value, list | tuple):
        return next((kind(value) for kind in _TYPES if isinstance(value, kind)), str(value))
    has_fraction = any(isinstance(item, float) for item in value)
    return [float(item) if has_fraction else _typed(item) for item in value]
