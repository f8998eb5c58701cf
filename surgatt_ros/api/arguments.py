"""Checks that the public classes share."""

import math
import os
from collections.abc import Mapping
from typing import Any

from surgatt_ros.errors import InputError


def with_plain_paths(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The same parameters, with each path as the text that settings take."""
    return {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in parameters.items()}


def finite_time(time_s: float) -> float:
    """A caller's time in seconds. Raises InputError if it is not finite."""
    if not math.isfinite(time_s):
        raise InputError(f"time_s is {time_s}: give a finite number of seconds.")
    return float(time_s)
