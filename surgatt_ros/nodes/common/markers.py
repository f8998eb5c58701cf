"""From the graph's latest messages to RViz's markers."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from surgatt_ros.control.camera import CameraSettings
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.status import PlannerState
from surgatt_ros.data import topics
from surgatt_ros.data.messages import from_target
from surgatt_ros.drawing import markers
from surgatt_ros.nodes.common.conversions import from_camera_info, from_point

_TYPES = {
    "lines": Marker.LINE_LIST,
    "spheres": Marker.SPHERE_LIST,
    "arrow": Marker.ARROW,
    "text": Marker.TEXT_VIEW_FACING,
}
_LIFETIME = Duration(nanosec=500_000_000)  # So that a dead planner does not seem to be tracking.


def to_markers(
    latest: Mapping[str, Any], robot: Robot | None, optics: CameraSettings
) -> MarkerArray:
    """`latest` has the planner's status, and any other messages by topic. It replaces the last."""
    header = Header(frame_id=latest[topics.STATUS].header.frame_id)
    shapes = [s for s in _shapes(latest, robot, optics) if np.isfinite(s.points).all()]
    clear = Marker(header=header, action=Marker.DELETEALL)
    return MarkerArray(markers=[clear, *(_to_marker(shape, header) for shape in shapes)])


def _shapes(
    latest: Mapping[str, Any], robot: Robot | None, optics: CameraSettings
) -> list[markers.Shape]:
    status = latest[topics.STATUS]
    q = status.camera.orientation
    rotation = Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix()
    scope = markers.Scope(from_point(status.camera.position), rotation, from_point(status.trocar))
    intention = [latest[topics.INTENT].label] if topics.INTENT in latest else []
    shapes = markers.captions(scope, PlannerState(status.state).name, status.reason, intention)
    shapes.append(markers.trocar(scope))
    if not (joints := latest.get(topics.JOINTS)):
        return shapes  # Then the status has no camera pose either.
    if robot:
        with suppress(KeyError):  # The planner reports a missing joint.
            shapes += markers.arm(robot.skeleton(robot.in_order(joints.name, joints.position)))
    if (rim := _rim(latest, optics)) is not None:
        shapes.append(markers.view_cone(scope, rim))
    if scene := latest.get(topics.SCENE):
        shapes += markers.pivot_cone(scope, from_point(scene.pivot_axis), scene.max_pivot_rad)
        shapes += markers.instruments(
            [
                (from_point(one.tip), from_point(one.port) if one.has_port else None, one.in_view)
                for one in scene.instruments
            ]
        )
    if status.has_target:
        shapes += markers.target_ray(scope, from_point(status.target))
    if command := latest.get(topics.COMMAND):
        twist = command.twist
        shapes += markers.command(scope, from_point(twist.linear), from_point(twist.angular))
    return shapes


def _rim(latest: Mapping[str, Any], optics: CameraSettings) -> Array | None:
    """The edge of the picture, through the camera model that the planner steers by."""
    if not (message := latest.get(topics.TARGET)):
        return None
    target, info = from_target(message), latest.get(topics.CAMERA_INFO)
    if not (camera := optics.camera(info and from_camera_info(info), target.aspect)):
        return None
    radii = (message.content_radius_x / optics.crop[2], message.content_radius_y / optics.crop[3])
    places = markers.picture_rim(target.within(optics.crop).centre, radii)
    return np.array([camera.ray(x, y) for x, y in places])


def _to_marker(shape: markers.Shape, header: Header) -> Marker:
    red, green, blue = shape.colour
    points, size = [Point(x=x, y=y, z=z) for x, y, z in shape.points.tolist()], shape.size_m
    marker = Marker(
        header=header,
        ns=shape.name,
        type=_TYPES[shape.kind],
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        lifetime=_LIFETIME,
        text=shape.text,
    )
    if shape.kind == "text":
        # RViz reads x as the width of a space, which is otherwise fit for letters a metre high.
        marker.pose.position, marker.scale = points[0], Vector3(x=size / 2, z=size)
        return marker
    # RViz reads an arrow's scale as its shaft, its head and the head's length; a line's as a width.
    x, y, z = {"arrow": (size, 2 * size, 0.0), "lines": (size, 0.0, 0.0)}.get(
        shape.kind, [size] * 3
    )
    marker.points, marker.scale = points, Vector3(x=x, y=y, z=z)
    return marker
