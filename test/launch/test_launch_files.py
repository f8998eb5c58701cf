"""Runs the launch_testing files beside this one, as `colcon test` does."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
NEEDED = ("launch_testing", "launch_ros", "message_filters", "cv_bridge", "tf2_msgs")


@pytest.mark.parametrize("file", sorted(HERE.parents[1].glob("launch/*.py")), ids=lambda f: f.name)
def test_launch_file(file):
    launch_test(file.name.replace(".launch", "_launch"), NEEDED)


def test_presets_through_ros2_control():
    launch_test("controllers_launch.py", (*NEEDED, "controller_manager"))


def launch_test(name, needed):
    test = HERE / name
    assert test.is_file()
    if absent := [module for module in needed if not importlib.util.find_spec(module)]:
        pytest.skip(f"{name} needs a full ROS 2, with {', '.join(absent)}.")
    path = os.pathsep.join([str(HERE), str(HERE.parent), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-m", "launch_testing.launch_test", test]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, check=True, timeout=600)


def test_launch_files_need_none_of_our_libraries():
    """`ros2 launch` runs on the system's Python. `-S` hides every installed package."""
    source = (HERE.parents[1] / "surgatt_ros/nodes/launch/descriptions.py").read_text()
    ours = [line for line in source.splitlines() if line.startswith("from surgatt_ros")]
    assert ours
    subprocess.run([sys.executable, "-S", "-c", "\n".join(ours)], cwd=HERE.parents[1], check=True)
