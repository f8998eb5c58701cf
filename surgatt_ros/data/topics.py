"""The topics. Names are relative, so in a bag they lie under the namespace of the nodes."""

from typing import NamedTuple

IMAGE, RAW_IMAGE, CAMERA_INFO = "image/compressed", "image", "camera_info"
TARGET, HEATMAP = "attention/target", "attention/heatmap"
OBSERVATION, INSTRUMENTS = "attention/observation", "attention/instruments"
BACKGROUND_STILL = "attention/background_still"
INTENT, PROBABILITIES = "intent/primary", "intent/probabilities"
EXTERNAL_PROBABILITIES, RESET_SERVICE = "intent/external_probabilities", "intent/reset"
TRIPLETS, WORKFLOW = "intent/triplets", "intent/workflow"
PEDAL, JOG, STATUS = "planner/enable", "planner/jog", "planner/status"
STOP, SCENE = "planner/stop", "planner/scene"
ORDER_SERVICES = {
    order: f"planner/{order}"
    for order in (
        *("hold", "resume", "store_view", "recall_view"),
        *("follow_left", "follow_right", "follow_both", "overview"),
    )
}
COMMAND, HOLDER_STATUS, JOINTS = "holder/command", "holder/status", "joint_states"
HOLDER_LAGS = "holder/joint_lags"
SHADOW_COMMAND, SETPOINTS = "planner/shadow_command", "forward_position_controller/commands"
VIRTUAL_SETPOINTS = "virtual_arm/commands"
JOY, OVERLAY, MARKERS, TISSUE = "joy", "viz/overlay", "viz/markers", "viz/tissue"
NO_CAMERAS = (HEATMAP, OVERLAY, "/compressedDepth")
"""The endings of image topics that are not a scope's view."""
DIAGNOSTICS = "/diagnostics"
PARAMETERS = "run/parameters"
"""A String of JSON for each node: its `node` name, its `parameters`, and any `model_sha256`."""
FRAME = "replay/frame"
"""A TimeReference for each frame that replay showed, with its time and number in the input."""


class Topic(NamedTuple):
    type: str
    publisher: str
    subscribers: str
    """With commas between. viz, the console and the recorder may read anything: not listed."""
    remark: str = ""


GRAPH = {
    RAW_IMAGE: Topic(
        "sensor_msgs/Image", "camera", "perception, intent", "Intent reads it only with a `model`"
    ),
    IMAGE: Topic(
        "sensor_msgs/CompressedImage",
        "camera",
        "perception, intent",
        "Instead, with `image_transport: compressed`",
    ),
    CAMERA_INFO: Topic("sensor_msgs/CameraInfo", "camera", "planner"),
    JOINTS: Topic("sensor_msgs/JointState", "arm", "planner, holder"),
    OBSERVATION: Topic(
        "surgatt_ros/Observation", "perception", "planner, intent", "One for each processed frame"
    ),
    TARGET: Topic(
        "surgatt_ros/FovTarget",
        "perception",
        "planner",
        "The observation's target. The planner reads it only if nothing publishes observations.",
    ),
    INSTRUMENTS: Topic("surgatt_ros/Instruments", "perception", "", "Just before each target"),
    BACKGROUND_STILL: Topic(
        "std_msgs/Bool",
        "perception",
        "",
        "After each target: has its background stood still?",
    ),
    HEATMAP: Topic("sensor_msgs/Image", "perception", "", "mono8, 240 wide"),
    PROBABILITIES: Topic("surgatt_ros/IntentProbabilities", "intent", ""),
    EXTERNAL_PROBABILITIES: Topic("surgatt_ros/IntentProbabilities", "your classifier", "intent"),
    TRIPLETS: Topic(
        "surgatt_ros/IntentProbabilities",
        "your triplet recogniser",
        "intent",
        "Labels are `instrument,verb,target`",
    ),
    INTENT: Topic("surgatt_ros/PrimaryIntention", "intent", "planner"),
    WORKFLOW: Topic("surgatt_ros/Workflow", "intent", "", "The phase, just before each intention"),
    JOY: Topic("sensor_msgs/Joy", "gamepad", "joy_adapter"),
    PEDAL: Topic(
        "std_msgs/Bool", "joy_adapter", "planner, holder", "Or your own pedal. It must repeat."
    ),
    STOP: Topic(
        "std_msgs/Empty", "console", "planner, holder", "Latches a fault. Publish it reliably."
    ),
    JOG: Topic("geometry_msgs/TwistStamped", "joy_adapter", "planner", "In the optical frame"),
    COMMAND: Topic("surgatt_ros/HolderCommand", "planner", "holder"),
    SHADOW_COMMAND: Topic("surgatt_ros/HolderCommand", "planner", "", "In `shadow` mode"),
    STATUS: Topic("surgatt_ros/PlannerStatus", "planner", ""),
    SCENE: Topic("surgatt_ros/Scene", "planner", "", "At 5 Hz"),
    HOLDER_STATUS: Topic("surgatt_ros/HolderStatus", "holder", "planner"),
    HOLDER_LAGS: Topic(
        "std_msgs/Float64MultiArray", "holder", "planner", "In seconds, as given or as learned"
    ),
    SETPOINTS: Topic("std_msgs/Float64MultiArray", "holder", "arm", "Or as `output` says"),
    OVERLAY: Topic("sensor_msgs/Image", "viz", "RViz"),
    MARKERS: Topic("visualization_msgs/MarkerArray", "viz", "RViz"),
    TISSUE: Topic("sensor_msgs/PointCloud2", "viz", "RViz", "The scene's map of the tissue"),
    DIAGNOSTICS: Topic("diagnostic_msgs/DiagnosticArray", "every node", "", "At 1 Hz"),
}
