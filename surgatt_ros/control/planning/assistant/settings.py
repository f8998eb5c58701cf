"""The assistant's parameters."""

from typing import Annotated

from pydantic import Field

from surgatt_ros.control.planning.servo import ServoSettings
from surgatt_ros.control.safety.supervisor import SupervisorSettings
from surgatt_ros.control.settings import MotionLimits

_Widths = Annotated[float, Field(ge=0.05, le=0.5)]


class AssistantSettings(ServoSettings, MotionLimits, SupervisorSettings):
    assistant: bool = False
    """Whether to steer as [the camera assistant](assistant.md), in place of plain centring."""
    dead_zone: tuple[_Widths, _Widths] = (0.25, 0.2)
    """How far the assistant lets the tip stray across and down: 0.05 to 0.5 image widths."""
    max_tip_jerk_m_s3: float = Field(0.3, ge=0.05, le=10)
    """Of the assistant's moves, and of a recall. A stop for safety is not bound by it."""
    second_instrument_m: float = Field(0.05, ge=0, le=0.15)
    """The assistant keeps in view a second instrument that works this near the first. 0: none."""
    shaft_diameter_m: float = Field(0.005, ge=0.002, le=0.015)
    """Of the thinnest instrument in use. A thicker one seems nearer, which is the safe side."""
    working_distance_m: float = Field(0.06, ge=0.02, le=0.2)
    """From the scope to the work, as the assistant's auto_zoom keeps it."""
    min_tissue_distance_m: float = Field(0.03, ge=0.01, le=0.2)
    """The assistant's auto_zoom never inserts nearer than this to the work."""
    max_zoom_in_m: float = Field(0.025, ge=0, le=0.2)
    """How much deeper than the surgeon last put the scope the assistant may insert it."""
    recorded_images: bool = False
    """For a recording, which cannot answer the arm: it counts as filmed from the first pose."""
    check_background: bool = True
    """Whether the picture must answer the arm. `recorded_images` switches that off too."""
