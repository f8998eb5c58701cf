"""The follower's parameters."""

from typing import Annotated

from pydantic import Field

from surgatt_ros.control.settings import SolverSettings

_Widths = Annotated[float, Field(ge=0.05, le=0.5)]


class FollowerSettings(SolverSettings):
    """When the scope moves, how smoothly, and how near it may go."""

    dead_zone: tuple[_Widths, _Widths] = (0.25, 0.2)
    """How far the assistant lets the tip stray across and down: 0.05 to 0.5 image widths."""
    dwell_s: float = Field(0.3, ge=0, le=5)
    """How long the target must stay outside the dead zone."""
    max_tip_jerk_m_s3: float = Field(0.3, ge=0.05, le=10)
    """Of the assistant's moves, and of a recall. A stop for safety is not bound by it."""
    level_horizon: bool = True
    """Whether to roll the scope so that the horizon stays level."""
    auto_zoom: bool = False
    """Whether the scope inserts by itself, to keep its distance. It may always retract."""
    min_tissue_distance_m: float = Field(0.03, ge=0.01, le=0.2)
    """No motion takes the scope nearer to tissue that it has seen, nor auto_zoom to the work."""
    max_zoom_in_m: float = Field(0.025, ge=0, le=0.2)
    """How much deeper than the surgeon last put the scope auto_zoom may insert it."""
