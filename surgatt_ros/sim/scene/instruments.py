"""The hook and the grasper. Each pivots about a port of its own, on four joints."""

import math
from dataclasses import dataclass

import numpy as np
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
"""The length of the end that does the work. Its middle is the instrument's tip."""
_STEEL = (0.62, 0.6, 0.58, 1)


@dataclass(frozen=True)
class Instrument:
    name: str
    port: Array
    """In the body's frame."""
    roll_rad: float
    parts: list[Part]
    """The shaft comes first. The tip is at the origin, and the shaft behind it along z."""

    @property
    def end(self) -> list[Part]:
        return self.parts[1:]

    @property
    def joint_names(self) -> list[str]:
        return [f"{self.name}_{joint}" for joint in JOINTS]

    def joints(self, place: Array, withdrawn_m: float) -> list[float]:
        """The joints that aim at `place`, in the body's frame, and stop short of it."""
        x, y, z = (place - self.port).tolist()
        reach = max(0.005, math.hypot(x, y, z) - withdrawn_m)
        return [math.atan2(x, z), -math.atan2(y, math.hypot(x, z)), reach, self.roll_rad]


def _shaft(name: str, end_mm: float, rng: Generator) -> Part:
    # Many rings near the tip, because MuJoCo lights vertices and not pixels.
    spine = [(0, z, 2.9) for z in end_mm - np.array([330, 200, *range(120, -1, -6)])]
    grey = rng.uniform(0.13, 0.24)
    return Part(f"{name}_shaft", tube(spine), (grey, grey, grey * 1.08, 1), 0.35)


def hook(rng: Generator) -> Instrument:
    """A monopolar hook: an insulated shaft, a ceramic cone and a bent wire."""
    cone = [(0, -7.5, 2.9), (0, -5.5, 2.85), (0, -2, 2.1), (0, 1.5, 1.15), (0, 2.5, 0.9)]
    wire = [(0, 2, 0.5), (0, 4.5, 0.5), (0.4, 6, 0.5), (1.5, 6.8, 0.5), (3.8, 6.7, 0.45)]
    parts = [
        _shaft("hook", -7.5, rng),
        Part("hook_cone", tube(cone), (0.9, 0.86, rng.uniform(0.68, 0.82), 1), 0.3),
        Part("hook_wire", tube(wire), (0.36, 0.3, 0.26, 1), 0.9),
    ]
    port = np.array([0.115, 0.025, 0.05]) + rng.uniform(-0.015, 0.015, 3)
    return Instrument("hook", port, rng.uniform(-0.9, 0.9), parts)


def grasper(rng: Generator) -> Instrument:
    """Two fenestrated steel jaws, a little open."""
    clevis = [(0, -22, 2.9), (0, -17, 2.9), (0, -12, 2.8), (0, -10, 2.3)]
    parts = [_shaft("grasper", -22, rng), Part("grasper_clevis", tube(clevis), _STEEL, 0.9)]
    opening = rng.uniform(0.02, 0.16)
    for name, side in (("upper", 1), ("lower", -1)):
        lengths = np.linspace(0, 19, 9)
        jaw = [(side * (0.9 + opening * at), at - 12, 2.2 - at / 40) for at in lengths]
        window = [(y + side * 0.55, z, radius * 0.42) for y, z, radius in jaw[3:-1]]
        parts.append(Part(f"grasper_{name}", tube(jaw, 0.42), _STEEL, 0.9))
        parts.append(Part(f"grasper_{name}_window", tube(window, 0.5), (0.25, 0.1, 0.1, 1), 0.2))
    port = np.array([-0.115, -0.03, 0.06]) + rng.uniform(-0.015, 0.015, 3)
    return Instrument("grasper", port, rng.uniform(-1.2, 1.2), parts)
