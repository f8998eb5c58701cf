"""The planner's parameters."""

from typing import Self

from pydantic import Field, model_validator

from surgatt_ros.control.planning.assistant.settings import AssistantSettings


class PlannerSettings(AssistantSettings):
    """With those of the camera, the follower, the limits and the watchdogs."""

    camera_delay_s: float = Field(0.0, ge=0, le=1)
    """From the exposure of an image to its stamp."""
    stamp_on_receipt: bool = False
    """For a camera with a bad clock. Then camera_delay_s runs until the target arrives."""
    min_confidence: float = Field(0.25, ge=0, le=1)
    """A less confident target holds the arm, valid or not."""

    @model_validator(mode="after")
    def _has_hysteresis(self) -> Self:
        if self.stop_error >= self.start_error:
            raise ValueError("stop_error must be less than start_error")
        return self
