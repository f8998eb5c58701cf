"""The arm, the scope and what it is doing, as shapes in the robot's base frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Colour = tuple[float, float, float]
GREY, WHITE, AMBER = (0.7, 0.7, 0.75), (1.0, 1.0, 1.0), (1.0, 0.75, 0.15)
GREEN, CYAN, RED = (0.35, 1.0, 0.35), (0.25, 0.9, 1.0), (1.0, 0.25, 0.2)
VIEW_DEPTH_M = 0.06
"""Where the view cone ends: the usual distance of the tissue."""
LOOK_AHEAD_S = 1.0
"""The command's arrow is the way that the middle of the view would go in this time."""
_STATE_COLOURS = {"TRACKING": GREEN, "JOG": CYAN, "HOLD": AMBER, "FAULT": RED}
_SHORTEST_ARROW_M = 0.0005  # That of a scope at rest.
_CONE_M = 0.05  # The length of the pivot cone's sides: short, so that it hides nothing.
_ANGLES = np.linspace(0, 2 * np.pi, 25)


@dataclass(frozen=True)
class Shape:
    """One marker. Its points are in metres."""

    name: str
    kind: Literal["lines", "spheres", "arrow", "text"]
    points: Array
    """Pairs of ends for lines, tail and head for an arrow, and one place for text."""
    size_m: float
    """The thickness, the diameter, or the height of a letter."""
    colour: Colour
    text: str = ""


@dataclass(frozen=True)
class Scope:
    """The camera's optical frame, and the trocar."""

    position: Array
    rotation: Array
    trocar: Array

    def place(self, tangents: Array) -> Array:
        """The points at the view's depth that show at these (x/z, y/z)."""
        rays = np.column_stack([tangents, np.ones(len(tangents))])
        return self.position + VIEW_DEPTH_M * rays @ self.rotation.T


def arm(skeleton: Array) -> list[Shape]:
    """`skeleton` runs from the base through each joint to the scope's tip."""
    return [
        Shape("arm", "lines", _segments(skeleton), 0.01, GREY),
        Shape("joints", "spheres", skeleton[:-1], 0.012, WHITE),
    ]


def trocar(scope: Scope) -> Shape:
    """A ball at the point that the scope pivots about."""
    return Shape("trocar", "spheres", scope.trocar[None], 0.018, AMBER)


def pivot_cone(scope: Scope, axis: Array, half_rad: float) -> list[Shape]:
    """The directions in which the shaft may point. Nothing, if `axis` is zero."""
    if not axis.any():
        return []
    sideways = np.linalg.svd(axis[None])[2][1:]
    around = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) @ sideways
    rim = scope.trocar + _CONE_M * (axis * np.cos(half_rad) + around * np.sin(half_rad))
    return [Shape("pivot_cone", "lines", _cone(scope.trocar, rim), 0.0005, AMBER)]


def picture_rim(centre: tuple[float, float], radii: tuple[float, float]) -> Array:
    """A closed loop round the scope's circle, cut off by the image's edges. In fractions."""
    return np.clip(centre + np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) * radii, 0, 1)


def view_cone(scope: Scope, rim_tangents: Array) -> Shape:
    """From the lens to the picture's rim, which is given as (x/z, y/z)."""
    return Shape("view", "lines", _cone(scope.position, scope.place(rim_tangents)), 0.0007, WHITE)


def target_ray(scope: Scope, target: Array) -> list[Shape]:
    """From the lens to the target, with a ball on it."""
    return [
        Shape("target_ray", "lines", np.array([scope.position, target]), 0.001, GREEN),
        Shape("target", "spheres", target[None], 0.006, GREEN),
    ]


def instruments(known: Sequence[tuple[Array, Array | None, bool]]) -> list[Shape]:
    """Each has its tip, its port if that is known, and whether it is in view."""
    shafts = [(tip, port) for tip, port, _ in known if port is not None]
    seen, unseen = ([tip for tip, _, in_view in known if in_view == one] for one in (True, False))
    shapes = [
        Shape("shafts", "lines", np.reshape(shafts, (-1, 3)), 0.003, GREY),
        Shape("ports", "spheres", np.array([port for _, port in shafts]), 0.012, CYAN),
        Shape("tips", "spheres", np.array(seen), 0.005, WHITE),
        Shape("unseen_tips", "spheres", np.array(unseen), 0.01, AMBER),
    ]
    return [shape for shape in shapes if len(shape.points)]


def command(scope: Scope, linear_m_s: Array, angular_rad_s: Array) -> list[Shape]:
    """Nothing, if the tip's twist is too slow to show."""
    middle = scope.place(np.zeros((1, 2)))[0]
    way = (linear_m_s + np.cross(angular_rad_s, middle - scope.position)) * LOOK_AHEAD_S
    if not np.linalg.norm(way) > _SHORTEST_ARROW_M:
        return []
    return [Shape("command", "arrow", np.array([middle, middle + way]), 0.002, CYAN)]


def captions(scope: Scope, state: str, reason: str, intention: Sequence[str]) -> list[Shape]:
    """Above the trocar: the planner's state with its reason, and over that any intention."""
    lines = [("state", f"{state}\n{reason}".strip(), _STATE_COLOURS.get(state, GREY))]
    lines += [("intention", label.replace("_", " "), WHITE) for label in intention]
    return [
        Shape(name, "text", scope.trocar + np.array([[0, 0, 0.06 * row]]), 0.015, colour, text)
        for row, (name, text, colour) in enumerate(lines, start=1)
    ]


def _cone(apex: Array, rim: Array) -> Array:
    return np.vstack([_segments(rim), [end for point in rim[:-1:3] for end in (apex, point)]])


def _segments(path: Array) -> Array:
    return np.repeat(path, 2, axis=0)[1:-1]
