"""Model folders: `manifest.json` and `weights.safetensors`. Loading one runs no pickle."""

import hashlib
import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError

from surgatt_ros.data.files.renaming import replacing
from surgatt_ros.data.files.text import read_json, write_json
from surgatt_ros.errors import InputError, ModelError

if TYPE_CHECKING:
    from torch import Tensor

MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
MAX_INPUT_SIDE = 2048  # In pixels. A limit, so that no manifest can ask for all the memory.


@dataclass(frozen=True)
class ModelFolder:
    """A model on disk, whose manifest has been read."""

    path: Path
    manifest: dict[str, Any]

    @classmethod
    def open(cls, path: Path, kind: str) -> "ModelFolder":
        """Read the manifest of an `attention` or `intent` model, or raise ModelError."""
        for name in (MANIFEST, WEIGHTS):
            if not (path / name).is_file():
                raise ModelError(f"{path} is not a model folder: it has no {name}.")
        try:
            manifest = read_json(path / MANIFEST)
        except InputError as error:
            raise ModelError(str(error)) from error
        if manifest.get("kind") != kind:
            raise ModelError(f"{path} holds a model of kind {manifest.get('kind')}, not {kind}.")
        return cls(path, manifest)

    def digest(self) -> str:
        """The SHA-256 of the manifest and the weights."""
        content = (self.path / MANIFEST).read_bytes() + (self.path / WEIGHTS).read_bytes()
        return hashlib.sha256(content).hexdigest()

    def weights(self) -> dict[str, "Tensor"]:
        """The tensors by name. Raises ModelError if they are damaged or not finite."""
        from safetensors.torch import load_file

        try:
            weights = load_file(self.path / WEIGHTS)
        except SafetensorError as error:
            raise ModelError(f"{self.path / WEIGHTS} is damaged: {error}.") from error
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise ModelError(f"{self.path / WEIGHTS} holds values that are not finite.")
        return weights

    @contextmanager
    def interpreting(self) -> Iterator[None]:
        """Report a manifest that lacks a key, or does not fit its weights, as a ModelError."""
        try:
            yield
        except (LookupError, TypeError, ValueError, OverflowError, RuntimeError) as error:
            cause = " ".join(str(error).split())[:200]
            raise ModelError(
                f"{self.path / MANIFEST} is incomplete or does not fit its weights: "
                f"{type(error).__name__}: {cause}"
            ) from error


def check_input_size(size: Sequence[int]) -> tuple[int, int]:
    """A network's input width and height. Raises ValueError unless the backbones can take it."""
    width, height = map(operator.index, size)
    if not all(64 <= side <= MAX_INPUT_SIDE and side % 32 == 0 for side in (width, height)):
        raise ValueError(f"the input's sides must be multiples of 32 in 64..{MAX_INPUT_SIDE}")
    return width, height


def save_model(path: Path, manifest: dict[str, Any], weights: Mapping[str, "Tensor"]) -> None:
    """Write a model folder. Kernels are stored in half precision, which halves its size."""
    from safetensors.torch import save

    stored = {
        name: (value.half() if value.is_floating_point() and value.ndim > 1 else value)
        .cpu()
        .contiguous()
        .clone()
        for name, value in weights.items()
    }
    with replacing(path / WEIGHTS) as partial:
        partial.write_bytes(save(stored))
        write_json(path / MANIFEST, manifest)
