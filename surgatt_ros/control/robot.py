"""An arm: a URDF, and a YAML file that names its joints and the scope's tip."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray
from pydantic import Field

from surgatt_ros.data.files.resources import bundled_configs, find_config
from surgatt_ros.data.files.text import read_text, read_yaml
from surgatt_ros.errors import InputError, SettingError
from surgatt_ros.settings import Settings, Vector3

Array = NDArray[np.float64]
_MAX_FILE_BYTES = 8 * 2**20


class JointEntry(Settings):
    max_speed: float = Field(gt=0)
    """In rad/s or m/s. The URDF's limit holds if it is lower."""
    max_acceleration: float = Field(gt=0)
    """In rad/s² or m/s²."""
    home: float = 0.0
    """Where a virtual arm starts. A real one is never sent there."""


class RobotFile(Settings):
    format_version: int
    """1."""
    urdf: Path
    """Relative to this file."""
    tip_frame: str
    """A link of the URDF. With the offset below: z along the shaft, y to the image's bottom."""
    tip_offset_m: Vector3 = (0, 0, 0)
    """From that link to the scope's tip."""
    tip_offset_rpy_rad: Vector3 = (0, 0, 0)
    """The tip's axes in that link's."""
    mechanical_rcm_m: Vector3 | None = None
    """The point in the base frame about which the mechanism pivots, if it has one."""
    joints: dict[str, JointEntry] = Field(min_length=4)
    """Those that move the tip, by their names in the URDF and in `joint_states`."""


@dataclass(frozen=True)
class Tip:
    """The scope's tip, in the base frame."""

    position: Array
    rotation: Array

    @property
    def shaft(self) -> Array:
        """The unit vector into the body."""
        return self.rotation[:, 2]

    def insertion(self, trocar: Array) -> float:
        return float((self.position - trocar) @ self.shaft)

    def offset(self, trocar: Array) -> Array:
        """From the trocar to the shaft, along the tip's x and y."""
        return (self.position - trocar) @ self.rotation[:, :2]

    def rcm_error(self, trocar: Array) -> float:
        return float(np.hypot(*self.offset(trocar)))


class Robot:
    """Kinematics and joint limits, with joints in the order of the YAML file."""

    def __init__(self, name: str) -> None:
        """`name` is a bundled robot or the path of a YAML file. Raises SettingError."""
        path = find_config("robot", name)
        try:
            spec = RobotFile.parse(read_yaml(path), f"{path}:")
        except InputError as error:
            raise SettingError(str(error)) from error
        self.urdf = (path.parent / spec.urdf).resolve()
        self._model = model = _build(self.urdf)
        if not model.existFrame(spec.tip_frame):
            raise SettingError(f"{path}: tip_frame {spec.tip_frame} is not in {self.urdf.name}.")
        link = model.getFrameId(spec.tip_frame)
        parent = model.frames[link]
        # Pinocchio 2, the newest for NumPy 1.26, has the older name.
        last = parent.parentJoint if hasattr(parent, "parentJoint") else parent.parent
        chain = [model.names[index] for index in list(model.supports[last])[1:]]
        if set(chain) != set(spec.joints):
            raise SettingError(
                f"{path}: joints must be those that move the tip: {', '.join(chain)}."
            )
        offset = pin.SE3(pin.rpy.rpyToMatrix(*spec.tip_offset_rpy_rad), np.array(spec.tip_offset_m))
        placement = parent.placement * offset
        tip = pin.Frame("surgatt_tip", last, link, placement, pin.FrameType.OP_FRAME)
        self._frame = model.addFrame(tip)
        self._data = model.createData()

        self.joint_names = list(spec.joints)
        joints = [model.joints[model.getJointId(joint)] for joint in self.joint_names]
        for joint_name, joint in zip(self.joint_names, joints, strict=True):
            if joint.nq != 1:
                raise SettingError(
                    f"{self.urdf}: make {joint_name} revolute or prismatic, with limits."
                )
        self._chain = [model.getJointId(joint) for joint in chain]
        self._q_index = np.array([joint.idx_q for joint in joints])
        self._v_index = np.array([joint.idx_v for joint in joints])
        self._q = pin.neutral(model)
        entries = spec.joints.values()
        self.lower: Array = model.lowerPositionLimit[self._q_index]
        self.upper: Array = model.upperPositionLimit[self._q_index]
        self.max_speed: Array = np.minimum(
            [entry.max_speed for entry in entries], model.velocityLimit[self._v_index]
        )
        self.max_acceleration: Array = np.array([entry.max_acceleration for entry in entries])
        self.home: Array = np.array([entry.home for entry in entries])
        self.mechanical_rcm = spec.mechanical_rcm_m
        self.base_frame: str = next(f.name for f in model.frames if f.type == pin.FrameType.BODY)

    def tip(self, joints: Array) -> Tip:
        self._q[self._q_index] = joints
        pin.forwardKinematics(self._model, self._data, self._q)
        pose = pin.updateFramePlacement(self._model, self._data, self._frame).homogeneous
        return Tip(pose[:3, 3], pose[:3, :3])

    def skeleton(self, joints: Array) -> Array:
        """The base's origin, each joint's, and the tip, as rows."""
        tip = self.tip(joints)
        origins = (self._data.oMi[index].translation for index in self._chain)
        return np.array([np.zeros(3), *origins, tip.position])

    def jacobian(self, joints: Array) -> Array:
        """From joint velocities to the tip's linear, then angular, velocity in its own frame."""
        self._q[self._q_index] = joints
        full = pin.computeFrameJacobian(self._model, self._data, self._q, self._frame, pin.LOCAL)
        return full[:, self._v_index]

    def in_order(self, names: list[str], values: list[float]) -> Array:
        """This robot's entries of a message's lists. Raises KeyError with a missing name."""
        by_name = dict(zip(names, values, strict=False))
        return np.array([by_name[name] for name in self.joint_names], dtype=float)


def bundled_robots() -> list[str]:
    return bundled_configs("robot")


def _build(urdf: Path) -> pin.Model:
    try:
        return pin.buildModelFromXML(read_text(urdf, _MAX_FILE_BYTES))
    except ValueError as error:
        raise SettingError(f"{urdf} is not a valid URDF. Expand a xacro file first.") from error
