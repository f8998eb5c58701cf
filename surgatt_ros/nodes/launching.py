"""What the launch files share. It needs `launch` and `launch_ros`, from a full ROS 2."""

import os
from pathlib import Path

from launch.actions import DeclareLaunchArgument, Shutdown
from launch_ros.actions import Node

from launch import LaunchContext
from surgatt_ros.data.resources import share
from surgatt_ros.errors import SettingError

_ARGUMENTS = {
    "namespace": ("", "For every node, and every relative topic."),
    "params_file": ("", "Parameters by node, like config/example.yaml. They win over a preset."),
    "image": ("image", "The camera's image topic."),
    "camera_info": ("camera_info", "The camera's calibration topic."),
    "use_sim_time": ("false", "Follow /clock."),
}


def common_arguments() -> list[DeclareLaunchArgument]:
    return [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in _ARGUMENTS.items()
    ]


def launch_nodes(context: LaunchContext, names: list[str]) -> list[Node]:
    given = context.launch_configurations
    preset = given.get("holder") and share() / "config" / "holders" / f"{given['holder']}.yaml"
    files = [Path(file) for file in (preset, given["params_file"]) if file]
    for file in files:
        if not file.is_file():  # launch_ros would only warn, and start on the defaults.
            raise SettingError(f"{file} does not exist.")
    simulated = {"use_sim_time": given["use_sim_time"].lower() in ("true", "1")}
    return [
        Node(
            package="surgatt_ros",
            executable=f"{name}_node",
            namespace=given["namespace"] or None,
            parameters=[simulated, *map(os.fspath, files)],
            remappings=[(topic, given[topic]) for topic in ("image", "camera_info")],
            output="screen",
            # The others may die: the holder then stops the arm, and must live to do so.
            on_exit=Shutdown(reason="The holder has ended.") if name == "holder" else None,
        )
        for name in names
    ]
