"""Settings are declared once, with units, bounds and a description.

That one declaration validates files and ROS parameters, and writes the manual's tables.
"""

import difflib
import math
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from surgatt_ros.errors import SettingError, warn

Vector3 = tuple[float, float, float]


def _has_length(vector: Vector3) -> Vector3:
    if math.hypot(*vector) < 1e-6:
        raise ValueError("a direction cannot be zero")
    return vector


Direction = Annotated[Vector3, AfterValidator(_has_length)]


_warn_once = cache(warn)  # One command may parse the same parameters several times.


class Settings(BaseModel):
    """The base of every group of parameters. It is frozen, and refuses a name that is unknown."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )
    retired: ClassVar[tuple[str, ...]] = ()
    """Names that an earlier release took. A stored file may still set them, to no effect."""

    @model_validator(mode="before")
    @classmethod
    def _without_retired(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        retired = {name for base in cls.__mro__ for name in vars(base).get("retired", ())}
        if given := sorted(retired & values.keys()):
            _warn_once(f"retired, and no longer used: {', '.join(given)}.")
        return {name: value for name, value in values.items() if name not in retired}

    @classmethod
    def parse(cls, values: Mapping[str, Any], place: str = "Parameter") -> Self:
        """Validate `values`, or raise a SettingError that names each wrong one."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise SettingError(" ".join(cls._explain(e, place) for e in error.errors())) from error

    @classmethod
    def _explain(cls, problem: Mapping[str, Any], place: str) -> str:
        name = ".".join(map(str, problem["loc"]))
        cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["type"] == "extra_forbidden":
            similar = difflib.get_close_matches(name, cls.model_fields, n=1)
            return f"{place} {name} is unknown." + "".join(f" Is it {s}?" for s in similar)
        if problem["type"] == "missing":
            return f"{place} {name} is not set."
        if not name:
            return f"{place} {cause}."
        return f"{place} {name} is {problem['input']!r}: {cause[0].lower()}{cause[1:]}."

    @classmethod
    def bounds(cls, name: str) -> str:
        """What a field may hold, in words. Empty if its type is its only limit."""
        field = cls.model_fields[name]
        if get_origin(field.annotation) is Literal:
            return ", ".join(get_args(field.annotation))
        signs = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}
        return ", ".join(
            f"{sign} {getattr(limit, key):g}"
            for limit in field.metadata
            for key, sign in signs.items()
            if hasattr(limit, key)
        )


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Turn ROS's dotted parameter names into nested dictionaries."""
    nested: dict[str, Any] = {}
    for name, value in sorted(flat.items()):
        *parents, last = name.split(".")
        level = nested
        for parent in parents:
            if not isinstance(level := level.setdefault(parent, {}), dict):
                raise SettingError(f"Parameter {name} is unknown.")
        level[last] = value
    return nested


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The inverse of `nest`."""
    flat = {}
    for name, value in nested.items():
        is_level = isinstance(value, dict)
        flat.update(flatten(value, f"{prefix}{name}.") if is_level else {prefix + name: value})
    return flat
