"""The closed loop in a simulator, apart from any real robot."""

from ament_index_python import get_packages_with_prefixes
from launch.actions import ExecuteProcess, Shutdown

from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.launch.descriptions import describe
from surgatt_ros.nodes.launch.graph import VISION


def through_ros_gz(launcher, folder):
    # Not by gz_sim.launch.py: its shell takes the signal to end, and the server then runs on.
    server = ["gz", "sim", "-r", "-s", "--headless-rendering", str(folder / "world.sdf")]
    bridged = [{"config_file": str(folder / "bridge.yaml")}]
    return [
        ExecuteProcess(cmd=server, name="gazebo", output="screen", on_exit=Shutdown()),
        launcher.foreign("ros_gz_bridge", "parameter_bridge", parameters=bridged),
    ]


def actions(launcher):
    engine = launcher.given["engine"]
    if engine == "gazebo" and not launcher.is_on("use_sim_time"):
        raise SettingError("Gazebo may be slower than real time, so use_sim_time must be true.")
    is_installed = {"ros_gz_sim", "ros_gz_bridge"} <= get_packages_with_prefixes().keys()
    is_bridged = engine == "gazebo" and launcher.is_on("ros_gz") and is_installed
    folder = launcher.stage("ros_gz" if is_bridged else "simulator", "robot", "scenario", "seed")
    simulator = {"pedal": not launcher.is_on("joy")}
    if not is_bridged:
        return launcher.nodes(VISION, simulator=simulator | {"engine": engine})
    launcher.executables["simulator"] = "gazebo_scene_node"
    return [*through_ros_gz(launcher, folder), *launcher.nodes(VISION, simulator=simulator)]


def generate_launch_description():
    optional = ("robot", "scenario", "seed", "engine", "ros_gz", "joy")
    return describe(actions, *optional, use_sim_time="true")
