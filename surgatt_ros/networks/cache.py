"""The cache of compiled models: what an entry depends on, and how it is kept."""

import hashlib
import importlib.metadata
import re
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from surgatt_ros.data.files.outputs import replacing
from surgatt_ros.data.files.resources import cache_folder
from surgatt_ros.errors import warn

_ROOT = Path(__file__).parents[2]
_LIBRARIES = ("torch", "torchvision", "timm", "ultralytics")
_IMPORT = re.compile(r"(?:from|import) (surgatt_ros[\w.]*)(?: import (\([^)]*\)|.*))?")


def source_files(modules: Iterable[str]) -> list[Path]:
    """The files of these modules, and of all that they import from this package, at any depth."""
    found: set[Path] = set()
    waiting = set(modules)
    while waiting:
        name = waiting.pop()
        if not name.startswith("surgatt_ros"):
            continue
        place = _ROOT.joinpath(*name.split("."))
        for path in {place.with_suffix(".py"), place / "__init__.py"} - found:
            if path.is_file():
                found.add(path)
                waiting |= {name.rpartition(".")[0], *_imports(path)}
    return sorted(found)


def _imports(path: Path) -> Iterable[str]:
    """Every module that a file may import. Parsing it would take a noticeable part of the start."""
    for module, names in _IMPORT.findall(path.read_text("utf-8")):
        yield module
        yield from (f"{module}.{name}" for name in re.findall(r"\w+", names))


def cache_key(modules: Iterable[str], *facts: object) -> str:
    """It changes with `facts`, and with any code that these modules may build a graph from."""
    key = hashlib.sha256(repr([*facts, *map(importlib.metadata.version, _LIBRARIES)]).encode())
    for path in source_files(modules):
        key.update(path.read_bytes())
    return key.hexdigest()[:24]


def cached(name: str, build: Callable[[], bytes]) -> bytes:
    """The entry with this name. One that is missing or damaged is built, and kept if it can be."""
    with suppress(OSError), (cache_folder("openvino") / name).open("rb", buffering=0) as file:
        checksum, content = file.read(4), file.read()
        if content and checksum == _checksum(content):
            return content
    content = build()
    try:
        with replacing(cache_folder("openvino") / name) as partial:
            partial.write_bytes(_checksum(content) + content)
    except OSError as error:
        warn(
            "The converted model cannot be kept, so the next start will be slow too. "
            f"Free some space, or set XDG_CACHE_HOME to another folder. ({error})"
        )
    return content


def _checksum(content: bytes) -> bytes:
    """OpenVINO would run damaged weights without a word."""
    return zlib.crc32(content).to_bytes(4)
