"""ROS parameter files, read and updated without ROS."""

import io
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError

from surgatt_ros.data.files.text import read_text
from surgatt_ros.errors import InputError
from surgatt_ros.settings import flatten

_MAX_BYTES = 2**20
_KEY = "ros__parameters"


class ParameterFile:
    """It keeps its comments, and whatever is not changed. Nodes are matched in any namespace."""

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._yaml = path, YAML()
        self._yaml.preserve_quotes, self._yaml.width = True, 200
        self._yaml.representer.ignore_aliases = lambda _: True  # ROS reads no YAML aliases.
        try:
            document = self._yaml.load(read_text(path, _MAX_BYTES)) if path else None
        except (YAMLError, RecursionError) as error:
            raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from error
        self._document: Any = CommentedMap() if document is None else document
        self._sections = list(self._find(self._document, ""))

    @property
    def is_empty(self) -> bool:
        return not self._sections

    def get(self, node: str) -> dict[str, Any]:
        """The node's parameters, under their dotted names."""
        found: dict[str, Any] = {}
        for name, section in self._sections:
            if name in (node, "*", "**"):
                found |= flatten(section)
        return {name: _plain(value) for name, value in found.items()}

    def set(self, node: str, values: Mapping[str, Any]) -> None:
        if node not in dict(self._sections):
            self._sections.append((node, CommentedMap()))
            self._document[f"/**/{node}"] = CommentedMap({_KEY: self._sections[-1][1]})
        for name, section in self._sections:
            for key, value in values.items():
                if name == node or (name in ("*", "**") and key in section):
                    section[key] = _in_one_line(value) if isinstance(value, list | tuple) else value

    def write(self, path: Path) -> None:
        text = io.StringIO()
        self._yaml.dump(self._document, text)
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")  # A full disk must not cost the old file.
        partial.write_text(text.getvalue(), encoding="utf-8")
        partial.replace(path)

    def _find(self, level: Any, name: str) -> Iterator[tuple[str, Any]]:
        if not isinstance(level, dict) or (not name and _KEY in level):
            raise InputError(
                f"{self._path}: {name or 'the file'} is not a node's name with {_KEY} under it, "
                "as in config/example.yaml."
            )
        for key, value in level.items():
            if key == _KEY and isinstance(value, dict):
                yield name.rpartition("/")[2], value
            else:
                yield from self._find(value, str(key))


def read_parameters(paths: Iterable[Path], node: str) -> dict[str, Any]:
    """One node's parameters from several files, of which the later ones win."""
    found: dict[str, Any] = {}
    for path in paths:
        if (file := ParameterFile(path)).is_empty:
            raise InputError(f"{path} holds no parameters. config/example.yaml shows the form.")
        found |= file.get(node)
    return found


def _plain(value: Any) -> Any:
    """Without the subclasses in which the parser remembers how a value was written."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return next((kind(value) for kind in (bool, int, float, str) if isinstance(value, kind)), value)


def _in_one_line(values: Iterable[Any]) -> CommentedSeq:
    sequence = CommentedSeq(values)
    sequence.fa.set_flow_style()
    return sequence
