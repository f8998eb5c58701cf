"""The policies' parameters."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from surgatt_ros.control.follower.settings import FollowerSettings
from surgatt_ros.settings import Settings


def split_policy(policy: str) -> tuple[Path, str]:
    """The file and the class of `FILE:CLASS`. Raises ValueError."""
    file, _, name = (part.strip() for part in policy.rpartition(":"))
    if not (file and name.isidentifier()):
        raise ValueError("give FILE:CLASS, such as midpoint.py:Midpoint")
    return Path(file), name


class IntentProfile(Settings):
    """How the view changes during one intention."""

    zoom: float = Field(1.0, ge=0.5, le=2)
    """Divides working_distance_m, or multiplies plain centring's zoom_box_size."""
    speed: float = Field(1.0, ge=0.1, le=1)
    """Multiplies the speed of tracking."""
    still: bool = False
    """Whether the assistant waits until the work is about to leave the picture."""


class CentringSettings(Settings):
    """What only plain centring reads."""

    target_source: Literal["box", "centroid"] = "box"
    """What plain centring centres. The heatmap's centroid is smoother, and 140 ms later."""
    start_error: float = Field(0.10, gt=0, le=0.5)
    """Plain centring starts when the target is this far off centre, in image widths."""
    stop_error: float = Field(0.04, gt=0, le=0.5)
    """It stops when the target is this near the centre, in image widths."""
    gain_hz: float = Field(5.0, gt=0, le=10)
    """The rate at which it takes out the last of the error."""
    zoom_box_size: float = Field(0.18, ge=0.02, le=0.8)
    """The square root of the box's area that its auto_zoom keeps, in image widths."""

    @model_validator(mode="after")
    def _has_hysteresis(self) -> Self:
        if self.stop_error >= self.start_error:
            raise ValueError("stop_error must be less than start_error")
        return self


class PolicySettings(CentringSettings, FollowerSettings):
    """Which policy steers, and how."""

    policy: str = ""
    """Your own, as FILE:CLASS. It is code that the planner runs, so it is fixed at the start."""
    assistant: bool = True
    """False means plain centring. So does tuning that, by any of the five parameters above."""
    second_instrument_m: float = Field(0.05, ge=0, le=0.15)
    """The assistant keeps in view a second instrument that works this near the first. 0: none."""
    working_distance_m: float = Field(0.06, ge=0.02, le=0.2)
    """From the scope to the work, as the assistant's auto_zoom keeps it."""
    profiles: dict[str, IntentProfile] = {}
    """`profiles.<intention or verb>.zoom` (0.5 to 2), `.speed` (0.1 to 1) and `.still`."""

    @field_validator("policy")
    @classmethod
    def _names_a_class(cls, policy: str) -> str:
        if policy:
            split_policy(policy)
        return policy

    @model_validator(mode="before")
    @classmethod
    def _tuning_centring_chooses_it(cls, values: Any) -> Any:
        """Or those values would have no effect, in silence."""
        if isinstance(values, Mapping) and values.keys() & CentringSettings.model_fields:
            return {"assistant": False, **values}
        return values

    def profile(
        self, intention: str, defaults: Mapping[str, IntentProfile] | None = None
    ) -> IntentProfile:
        """That of an intention, or of its verb, or one that changes nothing."""
        profiles = {**(defaults or {}), **self.profiles}
        return profiles.get(intention) or profiles.get(intention.partition("_")[0], _NO_CHANGE)


_NO_CHANGE = IntentProfile()
