"""Robots' files as labs and makers write them."""

import yaml

from surgatt_ros.data.files.resources import share

LIMIT = '<limit lower="-1" upper="1" velocity="0" effort="0"/>'
MESH = '<visual><geometry><mesh filename="package://absent/link.stl"/></geometry></visual>'


def joint(name, kind, parent, child, xyz, axis, more=LIMIT, rpy="0 0 0"):
    return (
        f'<link name="{child}">{MESH}</link><joint name="{name}" type="{kind}">'
        f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{xyz}" rpy="{rpy}"/>'
        f'<axis xyz="{axis}"/>{more}</joint>'
    )


def parallelogram(folder):
    """It pivots about the origin. Its names are those that the engines use or refuse.

    The motor of its pitch is on a side branch, and one joint mimics another that mimics.
    """
    slide = '<limit lower="0" upper="0.25" velocity="1" effort="1"/>'
    parts = [
        joint("1 yaw", "revolute", "world", "camera", "0 0 0", "1 0 0", rpy="0.7 0 0"),
        joint("hook_roll", "revolute", "camera", "motor", "0 0 0", "0 1 0"),
        joint("a", "revolute", "camera", "a", "-0.3 0 0", "0 1 0", '<mimic joint="hook_roll"/>'),
        joint(
            "b",
            "continuous",
            "a",
            "b",
            "0 0 0.25",
            "0 1 0",
            '<mimic joint="a" multiplier="-1" offset="0"/>',
        ),
        joint(
            "c",
            "revolute",
            "b",
            "c",
            "0.3 0 0",
            "0 1 0",
            '<mimic joint="b" multiplier="-1" offset="0.2"/>',
            "0 -0.2 0",
        ),
        joint("arm::in-out", "prismatic", "c", "d", "0 0 0", "0 0 -1", slide),
        joint("Drehung ü", "continuous", "d", "e", "0 0 0", "0 0 -1", ""),
    ]
    gazebo = "<!-- a -- b --><gazebo><sensor:camera/></gazebo>"
    text = f'\n<?xml version="1.0"?><robot><link name="world"/>{"".join(parts)}{gazebo}</robot>'
    (folder / "arm.urdf").write_text(text, "utf-8-sig")
    homes = {"Drehung ü": 0, "1 yaw": 0, "hook_roll": 0, "arm::in-out": 0.09}
    file = {
        "format_version": 1,
        "urdf": "arm.urdf",
        "tip_frame": "e",
        "tip_offset_m": [0, 0, -0.25],
        "tip_offset_rpy_rad": [3.14159265359, 0, 0],
        "mechanical_rcm_m": [0, 0, 0],
        "joints": {
            n: {"max_speed": 0.5, "max_acceleration": 5, "home": h} for n, h in homes.items()
        },
    }
    (folder / "arm.yaml").write_text(yaml.safe_dump(file, sort_keys=False))
    return str(folder / "arm.yaml")


def changed_robot(folder, name, **changes):
    file = yaml.safe_load((share() / f"config/robots/{name}.yaml").read_text())
    file["urdf"] = str(share() / "urdf" / f"{name}.urdf")
    (folder / "arm.yaml").write_text(yaml.safe_dump(file | changes, sort_keys=False))
    return str(folder / "arm.yaml")
