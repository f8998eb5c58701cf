"""The planner's scene as messages."""

import array

import numpy as np
from geometry_msgs.msg import Point, Vector3
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from surgatt_ros import msg
from surgatt_ros.control.planning.planner import Planner
from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.scene import SceneInstrument


def to_scene(planner: Planner, header: Header) -> msg.Scene:
    """What it knows now, and the order that stands."""
    scene, ordered = planner.scene, planner.orders.policy
    x, y, z = [0.0] * 3 if planner.solver.axis is None else planner.solver.axis.tolist()
    return msg.Scene(
        header=header,
        order=ordered.shot if ordered else "",
        instruments=[_to_instrument(one) for one in scene.instruments],
        tissue=array.array("f", scene.tissue.points_m.astype(np.float32).tobytes()),
        pivot_axis=Vector3(x=x, y=y, z=z),
        max_pivot_rad=planner.settings.max_pivot_rad,
    )


def tissue_of(scene: msg.Scene) -> Array:
    """(N, 3). Values that make no whole, finite point are left out."""
    points = np.array(scene.tissue[: len(scene.tissue) // 3 * 3], float).reshape(-1, 3)
    return np.asarray(points[np.isfinite(points).all(1)])


def to_cloud(scene: msg.Scene) -> PointCloud2:
    """The tissue, for RViz."""
    points = tissue_of(scene).astype("<f4")
    return PointCloud2(
        header=Header(frame_id=scene.header.frame_id),
        height=1,
        width=len(points),
        fields=[
            PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
            for index, name in enumerate("xyz")
        ],
        point_step=12,
        row_step=points.nbytes,
        data=array.array("B", points.tobytes()),
        is_dense=True,
    )


def _to_instrument(one: SceneInstrument) -> msg.SceneInstrument:
    return msg.SceneInstrument(
        id=one.id,
        hand=one.hand,
        type=one.type,
        in_view=one.in_view,
        working=one.working,
        tip=_to_point(one.tip_m),
        tip_error_m=one.error_m,
        has_port=one.port_m is not None,
        port=Point() if one.port_m is None else _to_point(one.port_m),
    )


def _to_point(point_m: Array) -> Point:
    x, y, z = point_m.tolist()
    return Point(x=x, y=y, z=z)
