"""Seeded episodes that try to make the controller break a limit."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from measures import SETTLED_WIDTHS
from rig import Rig, calibrate, centring_rig
from scipy.spatial.transform import Rotation

from surgatt_ros.control.messages import Command
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.virtual_arm import Joints

KINDS = ("ordinary", "joint limit", "singular", "stop", "jog")
ROGUES = ("random", "biased", "off the trocar", "too deep", "too wide", "no pedal", "bad braking")
WARM_UP_S = 1.0
"""The nodes listen to the resting arm for this long before the first press."""
ARMED = 125
"""The cycle by which the arm has taken its first setpoint, a step as large as the encoders err."""
_STOPS = ("camera", "pedal", "joints", "planner", "release", "invalid")


@cache
def hard_arm(robot: str, seed: int, calibrated: bool) -> dict[str, Any]:
    """A rig's options: lags of 10 to 80 ms, up to 20 ms of delay, and up to 0.5 mrad of noise."""
    rng, arm = np.random.default_rng((1, seed)), Robot(robot)
    joints = Joints.drawn(arm, rng, (0.01, 0.08), (0.0, 0.02), rng.uniform(0, 5e-4))
    known = calibrate(arm, joints, seed + 1) if calibrated else {}
    return {"robot": robot, "joints": joints, "seed": seed, **known}


def run_step(turn_rad: float, seconds: float, **options: Any) -> tuple[Rig, int]:
    """The target jumps by 30 % of the width in this direction. Returns the jump's cycle too."""
    rig = centring_rig(**options)
    rig.press(WARM_UP_S)
    start = len(rig.trace.tips)
    rig.put_tool(0.3 * np.cos(turn_rad), 0.3 * np.sin(turn_rad))
    rig.run(seconds)
    return rig, start


def settle(rig: Rig, most_s: float = 10.0) -> None:
    """Run on until the tool has been near the centre for a moment."""
    end_s = rig.time_s + most_s
    while (
        np.linalg.norm(rig.trace.places[-20:], axis=1).max() > SETTLED_WIDTHS and rig.time_s < end_s
    ):
        rig.run(0.1)


def run_episode(seed: int, /, mount_error_rad: float = 0.0, **options: Any) -> Rig:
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
    elif kind == "singular" and name != "ecm":  # A straight shoulder, elbow or wrist.
        straight = rng.choice([1, 3, 5], rng.integers(1, 4), replace=False)
        start[straight] = rng.normal(0, 0.03, len(straight))
    rig = centring_rig(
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
    rig.press(WARM_UP_S if "joints" in options else 0.2)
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


def run_rogue(seed: int, /, **options: Any) -> Rig:
    """The holder alone against commands of kind `ROGUES[seed % 7]`, pressed for again and again."""
    rng, kind = np.random.default_rng(seed), ROGUES[seed % len(ROGUES)]
    rig = centring_rig(**options, insertion_m=rng.uniform(0.13, 0.139), max_pivot_rad=0.06)
    robot, count = rig.robot, len(rig.robot.home)
    pace, side = rng.choice([0.02, 0.2, 1.0]), rng.normal(size=2)
    side *= 0.025 * pace / np.linalg.norm(side)
    bias = rng.uniform(-1, 1, count) * robot.max_speed * pace
    twists = {
        "off the trocar": [*side, 0, 0, 0, 0],
        "too deep": [0, 0, 0.03 * pace, 0, 0, 0],
        "too wide": [*side, 0, -side[1] / 0.135, side[0] / 0.135, 0],
    }

    def wrong(command: Command) -> Command:
        velocity = command.velocities
        if kind in twists:
            velocity = np.linalg.pinv(robot.jacobian(rig.arm.setpoint)) @ twists[kind]
        elif kind == "random":
            velocity = rng.uniform(-1, 1, count) * robot.max_speed * pace
        elif kind == "biased":
            velocity = velocity + bias
        elif kind == "no pedal":
            velocity = np.eye(count)[-1] * 0.3
        velocity = velocity / max(1.0, *np.abs(velocity) / robot.max_speed)
        rows = np.array([bias, bias] if kind == "bad braking" else [velocity, 0 * velocity])
        if kind == "no pedal":
            command = replace(command, released=False, activation=len(rig.trace.tips) // 30)
        times_s = np.array([0.02, rng.choice([0.3, 1.5])])
        return replace(
            command, velocities=velocity, braking_times_s=times_s, braking_velocities=rows
        )

    rig.run(WARM_UP_S)
    rig.tamper = wrong
    rig.put_tool(0.3, 0.1)
    for _ in range(3):
        rig.pedal = kind != "no pedal"
        rig.run(0.55)
        rig.silent = {"planner"} if kind == "bad braking" else set()
        rig.run(0.25)
        rig.pedal, rig.silent = False, set()
        rig.run(0.3)
    return rig
