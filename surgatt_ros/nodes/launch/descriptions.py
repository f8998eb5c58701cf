"""What the launch files share. It needs `launch` and `launch_ros`, from a full ROS 2.

`ros2 launch` runs on the system's Python, which lacks our libraries. So this imports none of
them, and leaves the work that needs them to `staging`.
"""

import atexit
import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from launch import Action, LaunchContext, LaunchDescription
from surgatt_ros.data.files.resources import find_parameters, share
from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.launch.graph import MODES, TRANSPORTS, Graph, standard_graph

PACKAGE = "surgatt_ros"
COMMON = {
    "namespace": ("", "For every node, and every relative topic."),
    "params_file": ("", "Files like config/example.yaml, with commas between. The last wins."),
    "use_sim_time": ("false", "Follow /clock."),
    "image": ("image", "The camera's image topic."),
    "image_transport": ("", f"One of {', '.join(TRANSPORTS)}. Empty: as params_file."),
    "camera_info": ("", "The camera's calibration topic. Empty: camera_info beside the image."),
    "mode": ("", f"A study's condition: {', '.join(MODES)}. Empty leaves it to params_file."),
    "record": ("false", "Write a bag, with the parameters and the models' hashes."),
    "record_folder": ("", "Where bags go. Empty leaves it to the recorder: ./bags."),
    "view": ("false", "Serve the live view, by default at http://127.0.0.1:8470/."),
    "rviz": ("false", "Open RViz with the shipped layout."),
}
OPTIONAL = {
    "holder": ("", "A preset of config/holders, by name. params_file wins over it."),
    "joy": ("false", "Start joy_adapter, for a gamepad on `joy` or a foot pedal."),
    "perception": ("true", "false if perception.launch.py runs on another computer."),
    "input": (None, "A video, frame folder or bag."),
    "loop": ("false", "Play the input again and again."),
    "robot": ("lbr_med7", "A bundled robot, or the path of a robot's YAML file."),
    "scenario": ("dissection", "A bundled scenario, or the path of its YAML file."),
    "seed": ("0", "For the scenario's motion and textures."),
    "engine": ("gazebo", "gazebo, or mujoco for the same scene with nothing more to install."),
    "ros_gz": ("true", "Use ROS's Gazebo and ros_gz_bridge, if they are installed."),
}
_TEXTS = ("image", "camera_info", "image_transport", "mode", "record_folder")
# Any other node may die: the holder then stops the arm, and must live to do so.
_VITAL = ("holder", "player", "simulator")
_UNTIL_EXIT = ExitStack()
atexit.register(_UNTIL_EXIT.close)


class Launcher:
    """Turns the graph that the launch arguments ask for into launch actions."""

    def __init__(self, context: LaunchContext) -> None:
        self._context = context
        self._staged: dict[str, list[Path]] = {}
        self.given: Mapping[str, str] = context.launch_configurations
        self.executables: dict[str, str] = {}
        """Of the nodes that are not run by `<name>_node`."""
        self._remappings = self._graph([]).remappings
        names = [name.strip() for name in self.given["params_file"].split(",") if name.strip()]
        self._files = [find_parameters(name).absolute() for name in names]
        for file in self._files:
            if not file.is_file():  # launch_ros would only warn, and start on the defaults.
                raise SettingError(f"params_file {file} does not exist.")

    def is_on(self, argument: str) -> bool:
        """The value of an argument that is true or false."""
        if self.given[argument].lower() not in ("true", "false", "1", "0"):
            raise SettingError(f"{argument} is {self.given[argument]!r}: give true or false.")
        return IfCondition(self.given[argument]).evaluate(self._context)

    def use_preset(self, name: str) -> None:
        """Put a file of config/holders under the user's files."""
        presets = {path.stem: path for path in (share() / "config" / "holders").glob("*.yaml")}
        if name not in presets:
            raise SettingError(f"holder is {name!r}: give {', '.join(sorted(presets))}.")
        self._files.insert(0, presets[name])

    def stage(self, job: str, *arguments: str) -> Path:
        """Prepare a run without hardware, on a ROS domain of its own.

        Staging's `job` gets the launch arguments that are named. Returns the folder that it wrote.
        """
        if self.given["image_transport"] not in ("", "raw"):
            raise SettingError("Leave image_transport out: this launch file's own camera is raw.")
        folder = Path(_UNTIL_EXIT.enter_context(tempfile.TemporaryDirectory(prefix="surgatt")))
        command = [
            ExecutableInPackage("surgatt_staging", PACKAGE).perform(self._context),
            job,
            os.fspath(folder),
            *(f"--{name}={self.given[name]}" for name in (*arguments, "namespace")),
            *(f"--params={file}" for file in self._files),
        ]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise SettingError(done.stderr.strip().removeprefix("error: "))
        self._staged = {file.stem: [file] for file in folder.glob("parameters/*.yaml")}
        domain = _UNTIL_EXIT.enter_context(private_domain())
        os.environ.update(GZ_PARTITION=f"surgatt_{domain}", GZ_IP="127.0.0.1")
        get_logger(PACKAGE).info(
            "This run is apart from any robot. To join it from another terminal: "
            f"export ROS_DOMAIN_ID={domain} ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST"
        )
        return folder

    def nodes(self, names: Sequence[str], **parameters: Mapping[str, Any]) -> list[Node]:
        """These nodes, the staged ones, and those that the launch arguments add.

        `parameters` are by node. They come from launch arguments, so they win over files.
        """
        viz = ["viz"] if "perception" in names else []
        graph = self._graph([*names, *viz, *self._staged]).with_defaults(parameters)
        nodes = [self._node(name, values) for name, values in graph.nodes.items()]
        if self.is_on("rviz"):
            layout = ["-d", os.fspath(share() / "config" / "surgatt.rviz")]
            clock = [{"use_sim_time": self.is_on("use_sim_time")}]
            nodes.append(self.foreign("rviz2", "rviz2", arguments=layout, parameters=clock))
        return nodes

    def foreign(self, package: str, executable: str, **options: Any) -> Node:
        """Any package's node, in our namespace and on our topics."""
        return Node(
            package=package,
            executable=executable,
            namespace=self.given["namespace"],
            remappings=self._remappings,
            output="screen",
            **options,
        )

    def _graph(self, names: Sequence[str]) -> Graph:
        options: dict[str, Any] = {name: self.given[name] for name in _TEXTS}
        options |= {name: self.is_on(name) for name in ("view", "record")}
        return standard_graph(names, joy="planner" in names and self.is_on("joy"), **options)

    def _node(self, name: str, parameters: Mapping[str, Any]) -> Node:
        files = map(os.fspath, self._staged.get(name, self._files))
        clock = {"use_sim_time": True} if self.is_on("use_sim_time") else {}
        return self.foreign(
            PACKAGE,
            self.executables.get(name, f"{name}_node"),
            name=name,
            parameters=[*files, {**clock, **parameters}],
            on_exit=Shutdown(reason=f"The {name} has ended.") if name in _VITAL else None,
        )


def describe(
    actions: Callable[[Launcher], Sequence[Action]], *optional: str, **defaults: str
) -> LaunchDescription:
    """A launch file with the common arguments and the named optional ones."""
    arguments = COMMON | {name: OPTIONAL[name] for name in optional}
    declared = [
        DeclareLaunchArgument(name, default_value=defaults.get(name, default), description=text)
        for name, (default, text) in arguments.items()
    ]
    start = OpaqueFunction(function=lambda context: actions(Launcher(context)))
    return LaunchDescription([*declared, start])
