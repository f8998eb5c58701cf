"""Text files, and versioned JSON and YAML."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from surgatt_ros.data.files.renaming import replacing
from surgatt_ros.errors import InputError

MAX_TEXT_BYTES = 256 * 2**20  # The manual's limit for a table.
MAX_SHORT_BYTES = 2**20  # Its limit for YAML and for a label file.
_PASTED = {
    r"^ *\t+ *[^\s#]": "is indented with a tab. Use spaces.",
    "^[^#\n]*\N{NO-BREAK SPACE}": "has a no-break space. Type a plain one.",
    "^```": "is a Markdown fence. Remove it.",
}


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Return a UTF-8 file's text, or raise InputError with the reason."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is larger than the limit of {max_bytes / 2**20:g} MiB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def write_text(path: Path, text: str) -> None:
    """Replace the file with this text, in UTF-8, or leave it as it was."""
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def check_version(path: Path, document: Any, supported: int) -> None:
    """Refuse a document with no `format_version`, or with one that is newer than `supported`."""
    version = document.get("format_version") if isinstance(document, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} has no format_version that is a whole number.")
    if version > supported:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {supported}. "
            "Upgrade surgatt_ros."
        )


def read_json(path: Path, supported_version: int = 1) -> dict[str, Any]:
    """One of our JSON files. Raises InputError if it is not one, or is of a later release."""
    try:
        document: dict[str, Any] = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not JSON: {error.msg}.") from error
    check_version(path, document, supported_version)
    return document


def read_yaml(path: Path, supported_version: int = 1) -> dict[str, Any]:
    """One of our YAML files. Raises InputError if it is not one, or is of a later release."""
    document: dict[str, Any] = load_yaml(path)
    check_version(path, document, supported_version)
    return document


class _UniqueKeysLoader(yaml.SafeLoader):
    """YAML would keep the last of two limits or conditions with one name, in silence."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, names = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if (name := str(key.value)) in names:
                raise InputError(f"line {key.start_mark.line + 1}: {name} is there twice.")
            names.add(name)
        return node


def load_yaml(path: Path, max_bytes: int = MAX_SHORT_BYTES) -> Any:
    """What any YAML file holds. Raises InputError with the line and the cause."""
    text = read_text(path, max_bytes)
    try:
        return yaml.load(text, _UniqueKeysLoader)
    except InputError as error:
        raise InputError(f"{path}, {error}") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:  # 2025-13-45 is a ValueError.
        raise not_yaml(path, text, error) from error


def not_yaml(path: Path | None, text: str, error: Exception) -> InputError:
    """The parser's complaint, and its likely cause where that is hard to see."""
    complaint = " ".join(str(error).replace('"<unicode string>", ', "").split())
    for pattern, cause in _PASTED.items():
        if found := re.search(pattern, text, re.MULTILINE):
            line = text.count("\n", 0, found.start()) + 1
            return InputError(f"{path} is not YAML: line {line} {cause} ({complaint})")
    return InputError(f"{path} is not YAML: {complaint}")


def write_json(path: Path, document: dict[str, Any], version: int = 1) -> None:
    """Write one of our JSON files, with `version` as its `format_version`."""
    text = json.dumps({"format_version": version, **document}, indent=2, allow_nan=False)
    write_text(path, text + "\n")
