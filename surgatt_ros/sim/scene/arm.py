"""Any arm's kinematics, with the masses, servos and shapes that the engines need."""

from copy import deepcopy
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import pinocchio as pin

from surgatt_ros.control.robot import Array, Robot

_LINK_RADIUS_M = 0.04  # As drawn.
_SCOPE_RADIUS_M = 0.005  # Of a 10 mm scope.
_NEAR_TIP_M = 0.15  # A link that ends nearer the tip is drawn as part of the scope.
_PAINT, _STEEL = "0.85 0.85 0.82 1", "0.6 0.62 0.66 1"
_INERTIA = dict.fromkeys(("ixx", "iyy", "izz"), "0.004") | dict.fromkeys(("ixy", "ixz", "iyz"), "0")


def dressed(robot: Robot, damping: float) -> Element:
    """The joints have no limits, so that an engine hides no violation.

    The description's own shapes are kept if none is a mesh. Otherwise rods join the joints.
    """
    root = robot.chain.urdf()
    links = root.findall("link")
    for link in links:
        inertial = SubElement(link, "inertial")
        SubElement(inertial, "mass", value="1")
        SubElement(inertial, "inertia", _INERTIA)
    for joint in root.findall("joint[limit]"):
        SubElement(joint, "dynamics", damping=str(damping))
    shapes = [
        shape.tag for link in robot.chain.links for shape in link.iterfind("visual/geometry/*")
    ]
    if shapes and "mesh" not in shapes:
        for number, (link, given) in enumerate(zip(links, robot.chain.links, strict=True)):
            for index, visual in enumerate(map(deepcopy, given.findall("visual"))):
                visual.attrib.clear()
                for material in visual.findall("material"):
                    material.set("name", f"material_{number}_{index}")
                link.append(visual)
    else:
        steps = [_origin(joint) for joint in robot.chain.joints]
        lengths = [np.linalg.norm(step) for step in (*steps, robot.tip_offset.translation)]
        for number, step in enumerate(steps):
            _add_rod(links[number], step, is_scope=bool(sum(lengths[number + 1 :]) < _NEAR_TIP_M))
    _add_rod(links[-1], robot.tip_offset.translation, is_scope=True)
    return root


def _origin(joint: Element) -> Array:
    xyz = next((origin.get("xyz") for origin in joint.findall("origin")), None)
    return np.array((xyz or "0 0 0").split(), float)


def _add_rod(link: Element, end: Array, is_scope: bool) -> None:
    if (length := float(np.linalg.norm(end))) < 1e-3:
        return
    turn = pin.Quaternion.FromTwoVectors(np.array([0, 0, 1.0]), end).matrix()
    xyz, rpy = (" ".join(map(str, v.tolist())) for v in (end / 2, pin.rpy.matrixToRpy(turn)))
    name, radius, colour = (
        ("steel", _SCOPE_RADIUS_M, _STEEL) if is_scope else ("paint", _LINK_RADIUS_M, _PAINT)
    )
    visual = SubElement(link, "visual")
    SubElement(visual, "origin", xyz=xyz, rpy=rpy)
    SubElement(SubElement(visual, "geometry"), "cylinder", radius=str(radius), length=str(length))
    SubElement(SubElement(visual, "material", name=name), "color", rgba=colour)
