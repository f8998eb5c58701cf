"""Where the instruments truly are in the scope's picture."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from surgatt_ros.control.robot import Array
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Tool
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.scene.instruments import SHAFT_RADIUS_MM, Instrument
from surgatt_ros.sim.scene.meshes import unit
from surgatt_ros.sim.scene.world import Scene, State

_MARGIN = 0.012


class Sighting(NamedTuple):
    """How much of an instrument shows, and its label."""

    share: float
    """Of the working end that is in the picture, and not behind the other instrument."""
    tool: Tool | None
    """None if nothing of it is."""


def poses(scene: Scene, state: State, rolls_rad: Sequence[float] = ()) -> list[pin.SE3]:
    """Each instrument's, in the camera's frame."""
    body = state.camera.actInv(scene.body)
    rolls_rad = rolls_rad or [tool.roll_rad for tool in scene.instruments]
    return [
        body * tool.pose(scene.body.actInv(tip), roll)
        for tool, tip, roll in zip(scene.instruments, state.tips, rolls_rad, strict=True)
    ]


def very_tips(scene: Scene, state: State) -> Array:
    """Each instrument's, in the camera's frame."""
    return np.array(list(map(_very_tip, scene.instruments, poses(scene, state))))


def _very_tip(tool: Instrument, pose: pin.SE3) -> Array:
    return cast(Array, pose.act(np.array(tool.very_tip_mm) / 1000))


def sightings(scene: Scene, state: State, rolls_rad: Sequence[float] = ()) -> list[Sighting]:
    """One for each instrument, the right one's first."""
    both = poses(scene, state, rolls_rad)
    return list(map(_sight, scene.instruments, both, both[::-1]))


def _is_behind(points: Array, shaft: pin.SE3) -> NDArray[np.bool_]:
    """Whether the line of sight to each point first passes through that shaft."""
    eye, points = shaft.actInv(np.zeros(3)), (points - shaft.translation) @ shaft.rotation
    rays = points - eye
    share = -(rays[:, :2] @ eye[:2]) / (rays[:, :2] ** 2).sum(1)
    x, y, z = (eye + rays * share.clip(0, 1)[:, None]).T
    return cast(NDArray[np.bool_], (np.hypot(x, y) < SHAFT_RADIUS_MM / 1000) & (z < 0))


def _sight(tool: Instrument, pose: pin.SE3, other: pin.SE3) -> Sighting:
    points = np.vstack([part.points.reshape(-1, 3) for part in tool.end])
    points = points @ pose.rotation.T + pose.translation
    places = optics.project(points)
    seen = optics.is_in_view(places) & ~_is_behind(points, other)
    if not seen.any():
        return Sighting(0.0, None)
    edges = np.array([places[seen].min(0) - _MARGIN, places[seen].max(0) + _MARGIN])
    box = Box.from_corners(*fractions(edges).clip(0, 1).ravel().tolist())
    tip = optics.project(_very_tip(tool, pose))
    x, y = fractions(tip).tolist()

    axis, collar = (
        pose.rotation[:, 2],
        pose.act(np.array([0, 0, tool.parts[0].points[..., 2].max()])),
    )
    right, down = unit(optics.project(collar - 1e-3 * axis) - optics.project(collar)).tolist()
    side = unit(np.cross(collar, axis)) * SHAFT_RADIUS_MM / 1000
    width = abs((optics.project(collar + side) - optics.project(collar - side)) @ (-down, right))
    width *= optics.is_in_view(optics.project(collar))
    label = Tool(
        tool.kind, box, (x, y) if optics.is_in_view(tip) else None, (right, down), float(width)
    )
    return Sighting(float(seen.mean()), label)


def fractions(places: Array) -> Array:
    """From widths about the centre, to fractions of the picture."""
    return 0.5 + places * np.array([1, optics.WIDTH / optics.HEIGHT])
