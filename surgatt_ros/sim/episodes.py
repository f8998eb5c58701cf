"""Seeded episodes that try to make the controller break a limit."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from surgatt_ros.control.robot import Robot
from surgatt_ros.sim.rig import Rig

KINDS = ("ordinary", "joint limit", "singular", "stop", "jog")
_STOPS = ("camera", "pedal", "joints", "planner", "release", "invalid")


def run_episode(seed: int, mount_error_rad: float = 0.0, **options: Any) -> Rig:
    """Run episode `seed`, of kind `KINDS[seed % 5]`. `options` go to the rig."""
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    name = options.pop("robot", "ecm" if kind != "singular" and seed % 3 == 0 else "lbr_med7")
    robot = Robot(name)
    start = robot.home + rng.uniform(-0.06, 0.06, len(robot.home)) * (robot.upper - robot.lower)
    if kind == "joint limit":
        joint = rng.choice([0, 1, 3] if name == "ecm" else len(start))
        gap = rng.uniform(0.001, 0.08)
        start[joint] = rng.choice([robot.lower[joint] + gap, robot.upper[joint] - gap])
    elif kind == "singular":  # The shoulder, elbow or wrist is straight, or several of them are.
        straight = rng.choice([1, 3, 5], rng.integers(1, 4), replace=False)
        start[straight] = rng.normal(0, 0.03, len(straight))
    rig = Rig(
        name,
        start=start,
        insertion_m=rng.uniform(0.045, 0.135),
        scope_angle_deg=rng.choice([0, 0, 30, -30]),
        max_pivot_rad=rng.uniform(0.1, 0.7),
        auto_zoom=bool(rng.random() < 0.4),
        **options,
    )
    axis = rng.normal(size=3)
    rig.optical = (
        rig.optical
        @ Rotation.from_rotvec(axis / np.linalg.norm(axis) * mount_error_rad).as_matrix()
    )
    rig.press()
    for _ in range(2):
        if kind == "jog":
            turn, advance = rng.normal(0, 0.6, 3), rng.normal(0, 0.03)
            for _ in range(12):
                rig.planner.on_jog(turn, advance, rig.time_s, rig.now)
                rig.run(0.1)
        else:
            side = rng.choice([-1, 1]) * rng.uniform(0.25, 0.5)
            rig.put_tool(side, rng.uniform(-0.27, 0.27), rng.uniform(0.035, 0.1))
            rig.run(rng.uniform(0.45, 0.7) if kind == "stop" else rng.uniform(0.7, 1.3))
    interrupt(rig, str(rng.choice(_STOPS)))
    rig.run(0.7)
    return rig


def interrupt(rig: Rig, how: str) -> None:
    if how == "release":
        rig.pedal = False
    elif how == "invalid":
        rig.valid = False
    else:
        rig.silent.add(how)
