"""An arm: a URDF, and a YAML file that names its joints and the scope's tip."""

import math
import operator
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray
from pydantic import Field

from surgatt_ros.control.description import Chain, Description
from surgatt_ros.data.files.resources import bundled_configs, find_config
from surgatt_ros.data.files.text import read_yaml
from surgatt_ros.errors import InputError, SettingError
from surgatt_ros.settings import Settings, Vector3

Array = NDArray[np.float64]


class JointEntry(Settings):
    """One joint of a robot's file."""

    max_speed: float = Field(gt=0)
    """In rad/s or m/s. The URDF's limit holds if it is lower, unless it is zero."""
    max_acceleration: float = Field(gt=0)
    """In rad/s² or m/s²."""
    home: float = 0.0
    """Where a virtual arm starts. A real one is never sent there."""
    range: tuple[float, float] | None = None
    """The least and the greatest position, in place of the URDF's."""
    urdf_joint: str | None = None
    """Its name in the URDF, if the driver gives it another."""


class RobotFile(Settings):
    """What a URDF does not say of an arm that holds a scope."""

    format_version: int
    """1."""
    urdf: Path
    """A URDF or xacro file, relative to this file."""
    xacro_arguments: dict[str, str | bool | int | float] = {}
    """For a xacro file, such as `{ur_type: ur5e}`. Give a file by its absolute path."""
    ur_calibration: Path | None = None
    """The kinematics that `ur_calibration` read from a Universal Robot, relative to this file."""
    tip_frame: str
    """A link of the URDF. With the offset below: z along the shaft, y to the image's bottom."""
    tip_offset_m: Vector3 = (0, 0, 0)
    """From that link to the scope's tip."""
    tip_offset_rpy_rad: Vector3 = (0, 0, 0)
    """The tip's axes in that link's."""
    mechanical_rcm_m: Vector3 | None = None
    """The point in the base frame about which the mechanism pivots, if it has one."""
    joints: dict[str, JointEntry] = Field(min_length=4)
    """Those that move the tip, by their names in `joint_states`. Leave out mimic joints."""


class Tip(NamedTuple):
    """The scope's tip, in the base frame."""

    position: Array
    rotation: Array

    @property
    def shaft(self) -> Array:
        """The unit vector into the body."""
        return self.rotation[:, 2]

    def insertion(self, trocar: Array) -> float:
        """From the trocar to the tip, along the shaft, in metres."""
        return float((self.position - trocar).dot(self.shaft))

    def offset(self, trocar: Array) -> Array:
        """From the trocar to the shaft, along the tip's x and y."""
        return (self.position - trocar) @ self.rotation[:, :2]

    def rcm_error(self, trocar: Array) -> float:
        """The distance from the trocar to the shaft, in metres."""
        return math.hypot(*self.offset(trocar).tolist())


class Robot:
    """Kinematics and joint limits, with joints in the order of the YAML file."""

    def __init__(self, name: str) -> None:
        """`name` is a bundled robot or the path of a YAML file. Raises SettingError."""
        path = find_config("robot", name)
        try:
            spec = RobotFile.parse(read_yaml(path), f"{path}:")
            self.urdf = (path.parent / spec.urdf).resolve()
            arguments = {key: str(value) for key, value in spec.xacro_arguments.items()}
            description = Description(self.urdf, arguments)
            if spec.ur_calibration:
                description.calibrate_ur(path.parent / spec.ur_calibration)
        except InputError as error:
            raise SettingError(str(error)) from error
        self.chain: Chain = description.chain(spec.tip_frame)
        self.base_frame: str = self.chain.links[0].get("name", "")
        self.mechanical_rcm = spec.mechanical_rcm_m
        self.joint_names = list(spec.joints)
        entries = spec.joints.values()
        drivers = [entry.urdf_joint or joint for joint, entry in spec.joints.items()]
        if sorted(drivers) != sorted(self.chain.drivers):
            raise SettingError(
                f"{path}: joints must be those that move the tip: {', '.join(self.chain.drivers)}."
            )
        limits = [self.chain.drivers[joint] for joint in drivers]
        ranges = [entry.range or limit[:2] for entry, limit in zip(entries, limits, strict=True)]
        self.lower: Array = np.array([lower for lower, _ in ranges])
        self.upper: Array = np.array([upper for _, upper in ranges])
        if stuck := ", ".join(np.array(drivers)[self.lower >= self.upper]):
            raise SettingError(
                f"The limits of {stuck} in {self.urdf} leave no room to move. "
                "Give them there, or as each joint's range in the robot's file."
            )
        self.max_speed: Array = np.minimum(
            [entry.max_speed for entry in entries], [limit.speed for limit in limits]
        )
        self.max_acceleration: Array = np.array([entry.max_acceleration for entry in entries])
        self.home: Array = np.array([entry.home for entry in entries])
        self.slides = np.array([limit.slides for limit in limits])
        """Which joints are prismatic."""

        couplings = self.chain.couplings.values()
        self._factors = np.array([[c.factor * (c.driver == d) for d in drivers] for c in couplings])
        self._offsets = np.array([coupling.offset for coupling in couplings])
        self._inverse = np.linalg.pinv(self._factors)
        self._is_direct = list(self.chain.couplings) == drivers
        self.tip_offset = pin.SE3(
            pin.rpy.rpyToMatrix(*spec.tip_offset_rpy_rad), np.array(spec.tip_offset_m, float)
        )
        """The tip in the chain's last link."""
        self._model = model = description.model(self.chain)
        link = model.nframes - 1
        placement = model.frames[link].placement * self.tip_offset
        tip = pin.Frame("tip", model.njoints - 1, link, placement, pin.FrameType.OP_FRAME)
        self._frame = model.addFrame(tip)
        self._data = model.createData()

    def in_chain(self, joints: Array) -> Array:
        """The position of each joint of the chain that moves, mimic joints among them."""
        if self._is_direct:
            return np.asarray(joints, float)
        return self._factors @ joints + self._offsets

    def from_chain(self, positions: Array) -> Array:
        """The joints that come nearest to these positions of the chain's."""
        return self._inverse @ (positions - self._offsets)

    def pose(self, joints: Array) -> Array:
        """The tip in the base frame, as a 4x4 matrix."""
        pin.forwardKinematics(self._model, self._data, self.in_chain(joints))
        return pin.updateFramePlacement(self._model, self._data, self._frame).homogeneous

    def tip(self, joints: Array) -> Tip:
        """The forward kinematics."""
        pose = self.pose(joints)
        return Tip(pose[:3, 3], pose[:3, :3])

    def skeleton(self, joints: Array) -> Array:
        """The base's origin, each joint's, and the tip, as rows."""
        tip = self.tip(joints)
        return np.array([*(pose.translation for pose in self._data.oMi), tip.position])

    def jacobian(self, joints: Array) -> Array:
        """From joint velocities to the tip's linear, then angular, velocity in its own frame."""
        chain = self.in_chain(joints)
        full = pin.computeFrameJacobian(self._model, self._data, chain, self._frame, pin.LOCAL)
        return full if self._is_direct else full @ self._factors

    def pivot_speed(self, joints: Array, insertion_m: float) -> float:
        """How fast, in rad/s, the joints can pivot the scope in its slowest direction."""
        pivots = np.array([[0, -insertion_m, 0, 1, 0, 0], [insertion_m, 0, 0, 0, 1, 0]]).T
        scaled = self.jacobian(joints) * self.max_speed
        shares = scaled.T @ np.linalg.solve(scaled @ scaled.T + 1e-9 * np.eye(6), pivots)
        # Exactly at a singularity no joint tries, so what is left undone tells instead.
        is_stuck = np.abs(scaled @ shares - pivots).max() > 0.01
        return 0.0 if is_stuck else float(1 / np.hypot(*shares.T).max())

    def in_order(self, names: list[str], values: list[float]) -> Array:
        """This robot's entries of a message's lists. Raises KeyError with a missing name."""
        if names == self.joint_names and len(values) == len(names):
            return np.array(values, dtype=float)
        by_name = dict(zip(names, values, strict=False))
        return np.array([by_name[name] for name in self.joint_names], dtype=float)


def greatest_share(values: Iterable[float], limits: Iterable[float]) -> float:
    """The greatest |value| / limit. For a few numbers this is much quicker than NumPy."""
    return max(map(operator.truediv, map(abs, values), limits))


def bundled_robots() -> list[str]:
    """The names of those in config/robots."""
    return bundled_configs("robot")


def topic_token(joint: str) -> str:
    """A joint's name as part of a topic's, in which ROS allows fewer characters than a URDF."""
    token = re.sub(r"[^A-Za-z0-9_/]", "_", joint)
    return re.sub(r"(^|/)(\d)", r"\1joint_\2", token)
