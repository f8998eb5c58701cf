"""The names for use without ROS. They keep working in every release; docs/api.md has examples."""

from surgatt_ros.api.attention import Attention, AttentionTracker, read_frames
from surgatt_ros.api.control import Controller, Motion
from surgatt_ros.api.episode import Episode
from surgatt_ros.api.intent import IntentDecoder, IntentTracker
from surgatt_ros.control.messages import Answer
from surgatt_ros.control.scene.scene import Scene, SceneInstrument
from surgatt_ros.control.view import Urgency, View
from surgatt_ros.errors import SurgattError
from surgatt_ros.intent.decoding.online import Intention
from surgatt_ros.intent.instruments import Workflow

__all__ = [
    "Answer",
    "Attention",
    "AttentionTracker",
    "Controller",
    "Episode",
    "IntentDecoder",
    "IntentTracker",
    "Intention",
    "Motion",
    "Scene",
    "SceneInstrument",
    "SurgattError",
    "Urgency",
    "View",
    "Workflow",
    "read_frames",
]
