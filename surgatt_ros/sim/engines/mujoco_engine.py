"""The scene in MuJoCo, rendered with no window."""

import importlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, cast
from xml.etree import ElementTree

import cv2
import numpy as np
import pinocchio as pin

from surgatt_ros.control.robot import Array
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.errors import SettingError, SurgattError
from surgatt_ros.sim.scene.world import STIFFNESS, Scene, State

_ARM = "arm/"
_NO_EGL = (
    "MuJoCo cannot render, for want of EGL: sudo apt install libegl1 libegl-mesa0 libgl1-mesa-dri"
)


def start_rendering(size: tuple[int, int]) -> tuple[Any, Any]:
    """The `mujoco` module and a current OpenGL context. Raises SurgattError with the remedy."""
    os.environ.setdefault("MUJOCO_GL", "egl")  # It is read once, on import.
    with suppress(ImportError):
        # torch may import it later, and it crashes if it finds Mesa's LLVM loaded before its own.
        importlib.import_module("triton")
    try:
        import mujoco

        context = mujoco.GLContext(*size)
        context.make_current()
    except Exception as error:  # Each missing library fails with another type.
        raise SurgattError(f"{_NO_EGL} ({error})") from error
    return mujoco, context


class MujocoEngine:
    """An `Engine` in this process. Use it only on the thread that made it."""

    def __init__(self, scene: Scene) -> None:
        self._mujoco, self._gl = mujoco, _ = start_rendering((1, 1))
        self._scene, arm = scene, scene.arm_urdf()
        options = ElementTree.SubElement(arm, "mujoco")
        ElementTree.SubElement(options, "compiler", discardvisual="false", fusestatic="false")
        with tempfile.TemporaryDirectory(prefix="surgatt") as folder:
            scene.write_meshes(Path(folder))
            world = mujoco.MjSpec.from_string(scene.fill("laparoscopy.xml", folder=folder))
            try:
                robot = mujoco.MjSpec.from_string(ElementTree.tostring(arm, "unicode"))
                world.attach(robot, prefix=_ARM, frame=world.worldbody.add_frame())
                self._equip(world, scene)
                self._model = model = world.compile()
            except ValueError as error:
                raise SettingError(f"MuJoCo cannot load {scene.robot.urdf}: {error}") from error
        self._data = mujoco.MjData(model)
        self._joints = model.jnt_qposadr[model.actuator_trnid[:, 0]]
        self._arm_joints = self._joints[: len(scene.arm_servos)]
        self._tips = [model.body(tool.joint_names[-1]).id for tool in scene.instruments]
        self._view = mujoco.MjvScene(model, 500)
        for effect in ("SHADOW", "REFLECTION", "SKYBOX"):
            self._view.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{effect}")] = False
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._data.qpos[self._joints] = scene.to_servos(scene.first_setpoints())

    def advance(self, setpoints: Array, steps: int) -> State:
        """Take so many steps towards the setpoints."""
        data = self._data
        data.ctrl[:] = self._scene.to_servos(setpoints)
        self._mujoco.mj_step(self._model, data, steps)
        self._mujoco.mj_forward(self._model, data)  # A step leaves the poses one step old.
        camera = data.body(f"{_ARM}surgatt_camera")
        pose = pin.SE3(camera.xmat.reshape(3, 3), camera.xpos)
        joints = self._scene.robot.from_chain(data.qpos[self._arm_joints])
        return State(joints, pose, data.xpos[self._tips])

    def render(self, camera: str) -> Pixels:
        """The BGR picture of `scope` or `outside`."""
        mujoco, model = self._mujoco, self._model
        model.vis.headlight.active = camera == "outside"
        eye = mujoco.MjvCamera()
        eye.type, eye.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model.camera(f"{camera}/eye").id
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            model, self._data, mujoco.MjvOption(), None, eye, everything, self._view
        )
        width, height = model.cam_resolution[eye.fixedcamid]
        image, window = np.empty((height, width, 3), np.uint8), mujoco.MjrRect(0, 0, width, height)
        self._gl.make_current()
        mujoco.mjr_render(window, self._view, self._context)
        mujoco.mjr_readPixels(image, None, window, self._context)
        return cast(Pixels, cv2.cvtColor(cv2.flip(image, 0), cv2.COLOR_RGB2BGR))

    def close(self) -> None:
        """Free the OpenGL context."""
        self._gl.make_current()
        self._context.free()
        self._gl.free()

    def _equip(self, world: Any, scene: Scene) -> None:
        """Move the template's camera and light onto the scope, and drive every joint."""
        scope = self._mujoco.MjSpec.from_string(scene.fill("scope.xml"))
        world.attach(scope, prefix="scope/", frame=world.body(f"{_ARM}surgatt_camera").add_frame())
        for name in [_ARM + name for name in scene.arm_servos] + scene.tool_joints:
            actuator = world.add_actuator(target=name, trntype=self._mujoco.mjtTrn.mjTRN_JOINT)
            actuator.set_to_position(STIFFNESS)
