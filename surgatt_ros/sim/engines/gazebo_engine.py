"""The scene in Gazebo: its files, and a server that steps only when told to."""

import os
import subprocess
import sys
import tempfile
import uuid
from multiprocessing import Pipe
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin
import yaml

from surgatt_ros.control.robot import Array, topic_token
from surgatt_ros.data.files.resources import share
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.errors import SettingError, SurgattError
from surgatt_ros.sim.scene.world import OUTSIDE_FRAME_S, STEP_S, Scene, State

RAW_IMAGE_TOPIC = "gazebo/image"
TOOL_TOPIC = "gazebo/joints"


def find_gazebo() -> Path:
    """The environment that `make gazebo` made. Raises SurgattError with the remedy."""
    given = os.environ.get("SURGATT_GAZEBO")
    places = [Path(given)] if given else [Path(sys.prefix, "gazebo"), share() / ".venv" / "gazebo"]
    for place in places:
        if any(place.glob("lib/python3*/site-packages/gz/sim*")):
            return place.resolve()
    raise SurgattError(
        f"Gazebo is not in {places[0]}. Run `make gazebo` in a checkout, and from any other "
        "installation set SURGATT_GAZEBO to that checkout's .venv/gazebo."
    )


def _write_sdf(scene: Scene, folder: Path, real_time_factor: float, names: list[str]) -> Path:
    """`names` are what Gazebo calls the arm's servos. Their topics are the same under any."""
    folder = folder.resolve()
    scene.write_meshes(folder)
    servos = scene.arm_servos + scene.tool_joints
    first = dict(zip(servos, scene.to_servos(scene.first_setpoints()).tolist(), strict=True))
    arm, renamed = scene.arm_urdf(), dict(zip(scene.arm_servos, names, strict=True))
    for joint in arm.findall("joint[limit]"):
        joint.set("name", renamed[joint.attrib["name"]])
    arm.extend(ElementTree.fromstring(scene.fill("gazebo.urdf", first=first, names=renamed)))
    ElementTree.ElementTree(arm).write(folder / "arm.urdf", "utf-8")
    world = scene.fill(
        "laparoscopy.sdf", folder=folder, first=first, real_time_factor=real_time_factor
    )
    (folder / "world.sdf").write_text(world, "utf-8")
    return folder / "world.sdf"


def write_world(scene: Scene, folder: Path, real_time_factor: float = 1.0) -> Path:
    """Write `world.sdf`, what it refers to, and `bridge.yaml` for ros_gz_bridge."""
    robot = scene.robot
    if list(robot.chain.couplings) != list(robot.chain.drivers):
        raise SettingError("ros_gz_bridge cannot drive mimic joints: launch with ros_gz:=false.")
    order = robot.in_chain(np.arange(len(robot.home), dtype=float)).astype(int)
    names = [robot.joint_names[index] for index in order]
    world = _write_sdf(scene, folder, real_time_factor, names)
    bridges = [
        ("/clock", "/clock", "rosgraph_msgs/msg/Clock", "Clock"),
        (RAW_IMAGE_TOPIC, "/surgatt/scope/image", "sensor_msgs/msg/Image", "Image"),
        ("joint_states", "/surgatt/joint_states", "sensor_msgs/msg/JointState", "Model"),
    ]
    sources = [f"holder/joints/{topic_token(joint)}" for joint in names]
    sources += [f"{TOOL_TOPIC}/{joint}" for joint in scene.tool_joints]
    for source, servo in zip(sources, scene.arm_servos + scene.tool_joints, strict=True):
        bridges.append((source, f"/surgatt/joints/{servo}", "std_msgs/msg/Float64", "Double"))
    entries = [
        {
            "ros_topic_name": ros_topic,
            "gz_topic_name": gz_topic,
            "ros_type_name": ros_type,
            "gz_type_name": f"gz.msgs.{gz_type}",
            "direction": "ROS_TO_GZ" if gz_type == "Double" else "GZ_TO_ROS",
        }
        for ros_topic, gz_topic, ros_type, gz_type in bridges
    ]
    (folder / "bridge.yaml").write_text(yaml.safe_dump(entries), "utf-8")
    return world


class GazeboEngine:
    """Gazebo has a Python of its own, so `gazebo_server.py` runs there, behind a pipe."""

    def __init__(self, scene: Scene) -> None:
        prefix = find_gazebo()
        self._folder = tempfile.TemporaryDirectory(prefix="surgatt")
        folder = Path(self._folder.name)
        self._scene, world = scene, _write_sdf(scene, folder, 0, scene.arm_servos)
        self._log = folder / "gazebo.log"
        self._pipe, theirs = Pipe()
        # Nothing of a sourced ROS or of the ROS wheels may reach Gazebo's libraries.
        environment = {
            "PATH": f"{prefix / 'bin'}:{os.defpath}",
            "HOME": str(folder),
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
            "CONDA_PREFIX": str(prefix),
            "OGRE2_RESOURCE_PATH": str(prefix / "lib" / "OGRE-Next"),
            "GZ_IP": "127.0.0.1",
            "GZ_PARTITION": uuid.uuid4().hex,
        }
        script = Path(__file__).with_name("gazebo_server.py")
        with theirs, self._log.open("wb") as log:
            self._server = subprocess.Popen(
                [prefix / "bin" / "python", "-I", script, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the parent, with which it ends.
            )
        tools = [tool.name for tool in scene.instruments]
        period = round(OUTSIDE_FRAME_S / STEP_S)
        self._ask(str(world), scene.arm_servos, scene.tool_joints, tools, period)

    def advance(self, setpoints: Array, steps: int) -> State:
        """Take so many steps towards the setpoints."""
        scene = self._scene
        servos, camera, tips = self._ask("advance", scene.to_servos(setpoints).tolist(), steps)
        joints = scene.robot.from_chain(np.array(servos))
        return State(joints, pin.XYZQUATToSE3(camera), np.array(tips))

    def render(self, camera: str) -> Pixels:
        """The BGR picture of `scope` or `outside`."""
        height, width, pixels = self._ask("image", camera)
        return np.frombuffer(pixels, np.uint8).reshape(height, width, 3)[..., ::-1].copy()

    def close(self) -> None:
        """End the server, and remove its files."""
        self._pipe.close()
        self._server.kill()
        self._server.wait()
        self._folder.cleanup()

    def _ask(self, *request: Any) -> Any:
        try:
            self._pipe.send(request)
            return self._pipe.recv()
        except (EOFError, OSError) as error:
            words = " ".join(self._log.read_text(errors="replace").splitlines()[-4:])
            self.close()
            raise SurgattError(f"Gazebo stopped: {words or 'it gave no reason.'}") from error
