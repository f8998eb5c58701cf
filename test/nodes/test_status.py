"""What the planner says of itself, many times a second and for hours."""

import ctypes
import gc

import pytest
from rclpy.serialization import serialize_message
from rig import Rig
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from surgatt_ros.nodes.common.conversions import from_point
from surgatt_ros.nodes.common.scenes import to_scene
from surgatt_ros.nodes.planner import _to_status

MESSAGES = {
    "status": lambda rig: _to_status(rig.planner, rig.trace.plans[-1]),
    "scene": lambda rig: to_scene(rig.planner, Header()),
}


def heap_bytes():
    """What malloc has given out. Python's own tracing would miss a leak in a compiled library."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    fields = [("_before", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t)]
    fields += [("_after", ctypes.c_size_t * 2)]
    mallinfo.restype = type("Mallinfo", (ctypes.Structure,), {"_fields_": fields})
    gc.collect()
    return mallinfo().in_use


@pytest.fixture(scope="module")
def rig():
    rig = Rig("lbr_med7", camera_rpy_rad=(0.1, -0.2, 0.3))
    rig.put_tool(0.3, 0.1)
    rig.press()
    rig.run(1.5)
    return rig


def test_status_has_the_cameras_pose(rig):
    pose, tip = MESSAGES["status"](rig).camera, rig.planner.scene.poses.latest()
    turn = Rotation.from_quat([getattr(pose.orientation, axis) for axis in "xyzw"])
    assert from_point(pose.position) == pytest.approx(tip.position)
    assert turn.as_matrix() == pytest.approx(tip.rotation @ rig.optical)


@pytest.mark.parametrize("name", MESSAGES)
def test_message_leaves_no_memory_behind(rig, name):
    count, used = 2000, []
    for _ in range(2):
        for _ in range(count):
            serialize_message(MESSAGES[name](rig))
        used.append(heap_bytes())
    assert (used[1] - used[0]) / count < 16  # Half of malloc's smallest block.
