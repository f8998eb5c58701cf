"""Hooks and graspers. Each pivots about a port of its own, on four joints."""

import colorsys
import math
from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from numpy.random import Generator

from surgatt_ros.control.robot import Array
from surgatt_ros.sim.scene.meshes import Part, tube

JOINTS = {
    "yaw": ("revolute", "0 1 0"),
    "pitch": ("revolute", "1 0 0"),
    "insertion": ("prismatic", "0 0 1"),
    "roll": ("revolute", "0 0 1"),
}
"""From the port outwards: the type and the axis."""
WORKING_END_M = 0.014
"""The length of the end that does the work."""
SHAFT_RADIUS_MM = 2.5
_RIGHT_PORT, _LEFT_PORT = np.array([[0.115, 0.025, 0.05], [-0.115, -0.03, 0.06]])
_STEEL = (0.62, 0.6, 0.58, 1)


@dataclass(frozen=True)
class Instrument:
    """The shape of one instrument, and where it enters the body."""

    name: str
    """Its key in a scenario."""
    port: Array
    """In the body's frame."""
    roll_rad: float
    parts: list[Part]
    """The shaft comes first. It lies along z, behind the working point at the origin."""
    very_tip_mm: tuple[float, float, float]

    @property
    def kind(self) -> str:
        """`hook` or `grasper`."""
        return self.name.removeprefix("right_")

    @property
    def end(self) -> list[Part]:
        """The parts that do the work."""
        return self.parts[1:]

    @property
    def joint_names(self) -> list[str]:
        """In the engines, in the order of `JOINTS`."""
        return [f"{self.name}_{joint}" for joint in JOINTS]

    def joints(self, place: Array, withdrawn_m: float) -> list[float]:
        """The joints that aim at `place`, in the body's frame, and stop short of it."""
        x, y, z = (place - self.port).tolist()
        reach = max(0.005, math.hypot(x, y, z) - withdrawn_m)
        return [math.atan2(x, z), -math.atan2(y, math.hypot(x, z)), reach, self.roll_rad]

    def pose(self, place: Array, roll_rad: float) -> pin.SE3:
        """Of its parts, with the working point at `place`. Both are in the body's frame."""
        yaw, pitch, *_ = self.joints(place, 0)
        turn = pin.rpy.rpyToMatrix(pitch, yaw, 0) @ pin.rpy.rpyToMatrix(0, 0, roll_rad)
        return pin.SE3(turn, place)


def _shaft(name: str, end_mm: float, rng: Generator, varied: bool) -> Part:
    # Many rings near the tip, because MuJoCo lights vertices and not pixels.
    spine = [(0, z, SHAFT_RADIUS_MM) for z in end_mm - np.array([330, 200, *range(120, -1, -6)])]
    grey = rng.uniform(0.13, 0.24)
    colour, gloss = (grey, grey, grey * 1.08), 0.35
    if varied:
        dyed = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.3, 0.8), rng.uniform(0.2, 0.55))
        black, bare = (rng.uniform(0.04, 0.13),) * 3, (rng.uniform(0.35, 0.7),) * 3
        colour, gloss = [colour, black, black, bare, dyed][rng.integers(5)], rng.uniform(0.1, 0.9)
    return Part(f"{name}_shaft", tube(spine), (*colour, 1), gloss)


def hook(rng: Generator, varied: bool = False) -> Instrument:
    """A monopolar hook: an insulated shaft, a ceramic cone and a bent wire."""
    cone = [(0, -7.5, 2.5), (0, -5.5, 2.5), (0, -2, 2), (0, 1.5, 1.15), (0, 2.5, 0.9)]
    wire = [(0, 2, 0.5), (0, 4.5, 0.5), (0.4, 6, 0.5), (1.5, 6.8, 0.5), (3.8, 6.7, 0.45)]
    parts = [
        _shaft("hook", -7.5, rng, varied),
        Part("hook_cone", tube(cone), (0.9, 0.86, rng.uniform(0.68, 0.82), 1), 0.3),
        Part("hook_wire", tube(wire), (0.36, 0.3, 0.26, 1), 0.9),
    ]
    port = _RIGHT_PORT + rng.uniform(-0.015, 0.015, 3)
    return Instrument("hook", port, rng.uniform(-0.9, 0.9), parts, (0, 1.5, 7))


def grasper(rng: Generator, varied: bool = False, name: str = "grasper") -> Instrument:
    """Two fenestrated steel jaws, a little open. `varied` ones may be solid, pointed or curved."""
    length, taper, curve, steel, windows = 19.0, 0.2, 0.0, _STEEL, True
    if varied:
        length, taper = rng.uniform(11, 21), rng.uniform(0.1, 0.75)
        curve, windows = rng.uniform(0, 0.004) * (taper > 0.45), taper < 0.4
        red, green, blue = np.multiply(_STEEL[:3], rng.uniform(0.45, 1.3))
        steel = (red, green, blue, 1)
    hinge = 7 - length
    clevis = [(0, hinge - 10, 2.5), (0, hinge - 5, 2.5), (0, hinge, 2.45), (0, hinge + 2, 2)]
    parts = [
        _shaft(name, hinge - 10, rng, varied),
        Part(f"{name}_clevis", tube(clevis), steel, 0.9),
    ]
    opening = rng.uniform(0, 0.65) ** 2 if varied else rng.uniform(0.02, 0.16)
    for jaw_name, side in (("upper", 1), ("lower", -1)):
        jaw = [
            (side * (0.9 + opening * at), hinge + at, 2.1 * (1 - taper * at / length))
            for at in np.linspace(0, length, 9)
        ]
        points = tube(jaw, 0.42)
        points[..., 0] += curve * ((points[..., 2] * 1000 - hinge) / length) ** 2
        parts.append(Part(f"{name}_{jaw_name}", points, steel, 0.9))
        if windows:
            window = tube([(y + side * 0.55, z, radius * 0.42) for y, z, radius in jaw[3:-1]], 0.5)
            shade = (0.1 if varied else 0.25, 0.1, 0.1, 1)
            parts.append(Part(f"{name}_{jaw_name}_window", window, shade, 0.2))
    port = (_LEFT_PORT if name == "grasper" else _RIGHT_PORT) + rng.uniform(-0.015, 0.015, 3)
    return Instrument(name, port, rng.uniform(-1.2, 1.2), parts, (curve * 1000, 0, 7))
