"""Output folders. Results are never overwritten unasked, and other files never at all."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from surgatt_ros.errors import InputError


class OutputFolder:
    """Checks at once, but changes nothing until `create`, so that bad input loses nothing."""

    def __init__(
        self, path: Path, results: Iterable[str], overwrite: bool, inputs: Iterable[Path] = ()
    ) -> None:
        """`results` are glob patterns for what the command writes."""
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. --out needs a folder.")
        self.path = path
        self._old = sorted({found for pattern in results for found in path.glob(pattern)})
        for source in inputs:
            if any(source.resolve().is_relative_to(old.resolve()) for old in self._old):
                raise InputError(
                    f"{source} is an input, and would be overwritten. Choose another --out."
                )
        if self._old and not overwrite:
            raise InputError(
                f"{path} already holds results ({self._old[0].name}). "
                "Choose another --out, or add --overwrite."
            )

    def create(self) -> Path:
        for old in self._old:
            if old.is_dir() and not old.is_symlink():
                shutil.rmtree(old)
            else:
                old.unlink()
        self._old = []
        self.path.mkdir(parents=True, exist_ok=True)
        return self.path
