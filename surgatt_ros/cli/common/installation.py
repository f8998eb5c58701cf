"""The doctor's checks of an installation. Each returns its finding, or raises."""

import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from surgatt_ros.data.files.resources import share
from surgatt_ros.errors import SurgattError

_BUILT_ON_NUMPY = "cv2 scipy.linalg matplotlib.path pinocchio cv_bridge.boost.cv_bridge_boost"
_CLASH = re.compile(r"compiled using NumPy|_ARRAY_API|numpy\.\S+ (size changed|failed to import)")
_TIMEOUT_S = 120  # A limit on one probe, for a cold and slow disk.


def libraries() -> str:
    """The versions of the main libraries."""
    names = ("torch", "ultralytics", "openvino", "av", "rosbags", "pin")
    return ", ".join(f"{name} {metadata.version(name)}" for name in names)


def numpy() -> str:
    """Whether the compiled libraries fit NumPy. Each has a process, since it may crash."""
    found = f"{metadata.version('numpy')} in {metadata.distribution('numpy').locate_file('')}"
    for module in _BUILT_ON_NUMPY.split():
        done, library = _run(sys.executable, "-c", f"import {module}"), module.partition(".")[0]
        if _CLASH.search(done.stderr):
            raise SurgattError(
                f"{found} is not the NumPy that {library} was built for. ROS from apt needs "
                "the system's 1.26: `pip uninstall numpy`, also from ~/.local"
            )
        if done.returncode < 0:
            raise SurgattError(f"With {found}, importing {library} crashes Python")
    return found


def opencv() -> str:
    """Whether OpenCV can find a ChArUco board."""
    import cv2

    if not hasattr(getattr(cv2, "aruco", None), "CharucoDetector"):
        raise SurgattError(f"{cv2.__version__} at {cv2.__file__} is too old to find the board")
    return cv2.__version__


def executables() -> str:
    """Whether the nodes that `ros2 launch` starts get a Python that has our libraries."""
    # A checkout has none of its own: they are in its venv, or in the workspace that is sourced.
    others = [sys.prefix, *filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))]
    prefixes = [share().parents[1]] if share().parent.name == "share" else map(Path, others)
    patterns = ("lib/surgatt_ros/*_node", "bin/planner_node")
    return check_shebangs(
        [p for prefix in prefixes for name in patterns for p in prefix.glob(name)]
    )


def check_shebangs(scripts: list[Path]) -> str:
    """Whether each of these scripts starts on a Python that has our libraries."""
    lines = {script.read_text().partition("\n")[0]: script for script in scripts}
    pythons = {
        line.removeprefix("#!"): script for line, script in lines.items() if "python" in line
    }
    if not scripts:
        raise SurgattError("The nodes' executables are not installed")
    for python, script in pythons.items():
        probe = "import importlib.util as u; exit(not all(map(u.find_spec, ['pinocchio', 'daqp'])))"
        try:
            lack = "lacks our libraries" * bool(_run(*shlex.split(python), "-c", probe).returncode)
        except OSError:
            lack = "does not exist"
        if lack:
            raise SurgattError(
                f"{script} starts on {python}, which {lack}. Delete build/ and install/, and build "
                "with the venv's `python -m colcon build`"
            )
    return f"the nodes start on {', '.join(pythons) or sys.executable}"


def gpu() -> str:
    """Whether an NVIDIA card, if there is one, computes."""
    from surgatt_ros.networks.devices import why_no_cuda

    cards = Path("/sys/bus/pci/devices").glob("*/vendor")
    if not (shutil.which("nvidia-smi") or any(card.read_text() == "0x10de\n" for card in cards)):
        return "no NVIDIA card"
    if not shutil.which("nvidia-smi"):
        raise SurgattError(
            "An NVIDIA card has no driver: `sudo ubuntu-drivers install`, and reboot"
        )
    if (driver := _run("nvidia-smi", "-L")).returncode:
        said = " ".join((driver.stdout + driver.stderr).split())[:200].rstrip(".")
        raise SurgattError(f"NVIDIA's driver does not work ({said}): reboot, or install it again")
    if why := why_no_cuda():
        raise SurgattError(why)
    import torch

    return f"{torch.cuda.get_device_name()}, with CUDA {torch.version.cuda}"


def attention() -> str:
    """Whether the bundled attention model loads, and on what."""
    from surgatt_ros.attention.perception import Perception

    observer = Perception().observer
    return f"{observer.folder.path} runs on {observer.engine.name}, in {observer.engine.precision}"


def device() -> str:
    """What a model runs on by default."""
    from surgatt_ros.networks.engines import EngineSettings, choose_backend

    return " on ".join(choose_backend(EngineSettings()))


def intent() -> str:
    """Whether the bundled grammars load."""
    from surgatt_ros.intent.instruments import InstrumentReader
    from surgatt_ros.intent.settings import IntentOptions

    return f"from the instruments: {', '.join(InstrumentReader(IntentOptions()).labels)}"


def robots() -> str:
    """Whether the bundled robots load."""
    from surgatt_ros.control.robot import Robot, bundled_robots

    return ", ".join(f"{name} ({len(Robot(name).joint_names)} joints)" for name in bundled_robots())


def ros() -> str:
    """Whether rclpy and our compiled messages load."""
    importlib.import_module("surgatt_ros.nodes.common.base")
    importlib.import_module("surgatt_ros.msg").FovTarget.__class__.__import_type_support__()
    return f"rclpy at {Path(sys.modules['rclpy'].__path__[0]).parent}, with our messages"


def mujoco() -> str:
    """Whether MuJoCo can render."""
    from surgatt_ros.sim.engines.mujoco_engine import start_rendering

    module, context = start_rendering((1, 1))
    context.free()
    return f"{module.__version__} can render"


def gazebo() -> str:
    """Where Gazebo is."""
    from surgatt_ros.sim.engines.gazebo_engine import find_gazebo

    return str(find_gazebo())


def program(name: str) -> str:
    """Where a program is on the PATH."""
    if not (path := shutil.which(name)):
        raise SurgattError(f"No `{name}` on the PATH")
    return path


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, timeout=_TIMEOUT_S)
