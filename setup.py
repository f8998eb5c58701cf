"""The pip front end: runs the CMake build that colcon runs, and packs what it installs."""

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = "surgatt_ros"
AMENT = importlib.util.find_spec("ament_package")


def data_files(root, folders, prefix=""):
    return [
        (str(prefix / path.parent.relative_to(root)), [os.path.relpath(path)])
        for folder in folders
        for path in sorted((root / folder).rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    ]


class BuildMessages(build_ext):
    def run(self):
        missing = [program for program in ("cmake", "g++", "make") if not shutil.which(program)]
        if not Path(sysconfig.get_path("include"), "Python.h").is_file():
            missing.append(f"python{sysconfig.get_python_version()}-dev")
        if missing:
            sys.exit(f"The messages cannot be built without: sudo apt install {' '.join(missing)}")
        ros = str(Path(AMENT.origin).parents[4])
        environment = {**os.environ, "AMENT_PREFIX_PATH": ros, "CMAKE_PREFIX_PATH": ros}
        # pip's build environment is new each time, so an old CMake cache points at nothing.
        work = Path(self.build_temp).resolve()
        shutil.rmtree(work, ignore_errors=True)
        tree, stage = work / "cmake", work / "stage"
        options = [
            f"-DCMAKE_INSTALL_PREFIX={stage}",
            f"-DPython3_EXECUTABLE={sys.executable}",
            "-DPYTHON_INSTALL_DIR=python",
            "-DBUILD_TESTING=OFF",
        ]
        for step in (
            ["-S", ".", "-B", tree, *options],
            ["--build", tree, "--parallel", str(os.cpu_count())],
            ["--install", tree],
        ):
            subprocess.run(["cmake", *step], check=True, env=environment)
        shutil.copytree(
            stage / "python" / PACKAGE,
            Path(self.build_lib, PACKAGE),
            ignore=shutil.ignore_patterns("__pycache__", "*.c"),
            dirs_exist_ok=True,
        )
        for executable in (stage / "lib" / PACKAGE).iterdir():
            shutil.copyfile("scripts/wheel_executable.sh", executable)
        self.distribution.data_files += data_files(stage, ["lib", "share"])

    def get_outputs(self):
        return []


if AMENT:
    # The empty extension marks the wheel as compiled, and triggers BuildMessages.
    setup(
        ext_modules=[Extension(f"{PACKAGE}._messages", [])],
        cmdclass={"build_ext": BuildMessages},
        data_files=[(f"share/{PACKAGE}", ["package.xml"])],
    )
else:  # No ROS wheels for this platform: the commands that need no ROS still work.
    shared = data_files(
        Path(), ["config", "models", "msg", "urdf", "worlds"], Path("share", PACKAGE)
    )
    setup(data_files=[(f"share/{PACKAGE}", ["package.xml"]), *shared])
