"""The planner's parameters."""

from pydantic import Field

from surgatt_ros.control.policies.settings import PolicySettings
from surgatt_ros.control.safety.supervisor import SupervisorSettings
from surgatt_ros.control.scene.model import SceneSettings


class PlannerSettings(PolicySettings, SceneSettings, SupervisorSettings):
    """With those of the scene, the policies, the follower, the limits and the watchdogs."""

    camera_delay_s: float = Field(0.0, ge=0, le=1)
    """From the exposure of an image to its stamp."""
    stamp_on_receipt: bool = False
    """For a camera with a bad clock. Then camera_delay_s runs until the target arrives."""
