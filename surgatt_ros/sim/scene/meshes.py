"""Triangle meshes that both engines read, in metres."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from surgatt_ros.control.robot import Array
from surgatt_ros.data.frames.images import Pixels, write_image

_SIDES = 20


@dataclass(frozen=True)
class Part:
    """A grid of points, (rows, columns, 3). From its front, columns run right and rows down."""

    name: str
    points: Array
    colour: tuple[float, ...] = (1, 1, 1, 1)
    """Red, green, blue and opacity."""
    gloss: float = 0.5
    texture: Pixels | None = None
    """Stretched over the grid."""

    @property
    def linear_colour(self) -> tuple[float, ...]:
        """For a renderer that adds light before it applies the display's gamma."""
        return (*(value**2.2 for value in self.colour[:3]), self.colour[3])

    def surface(self, step_m: float) -> Array:
        """(N, 3): its points, and more along each edge that is longer than `step_m`."""
        grid, found = self.points, [self.points.reshape(-1, 3)]
        for starts, ends in ((grid[:-1], grid[1:]), (grid[:, :-1], grid[:, 1:])):
            pieces = np.ceil(np.linalg.norm(ends - starts, axis=-1) / step_m)
            for index in range(1, int(pieces.max())):
                is_long = pieces > index
                shares = index / pieces[is_long][:, None]
                found.append(starts[is_long] + (ends[is_long] - starts[is_long]) * shares)
        return np.vstack(found)

    def write(self, folder: Path) -> None:
        """As `<name>.obj`, and `<name>.png` if it has a texture."""
        rows, columns, _ = self.points.shape
        normals = unit(np.cross(np.gradient(self.points, axis=0), np.gradient(self.points, axis=1)))
        places = np.dstack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(1, 0, rows)))
        index = 1 + np.arange(rows * columns).reshape(rows, columns)
        a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
        faces = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
        with (folder / f"{self.name}.obj").open("w") as file:
            np.savetxt(file, self.points.reshape(-1, 3), "v %.6f %.6f %.6f")
            np.savetxt(file, normals.reshape(-1, 3), "vn %.4f %.4f %.4f")
            np.savetxt(file, places.reshape(-1, 2), "vt %.5f %.5f")
            np.savetxt(file, faces.repeat(3, 1), "f" + " %d/%d/%d" * 3)
        if self.texture is not None:
            write_image(folder / f"{self.name}.png", self.texture)


def unit(vectors: Array) -> Array:
    """Each vector, scaled to length 1."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-18)


def tube(spine_mm: ArrayLike, flatness: float = 1.0, sides: int = _SIDES) -> Array:
    """A closed tube's grid, from rows of y, z and radius. `flatness` scales it across the spine."""
    spine = np.array(spine_mm, float) / 1000
    centres = np.pad(spine[:, :2], ((0, 0), (1, 0)))
    sideways = np.array([1.0, 0, 0])
    across = np.cross(unit(np.gradient(centres, axis=0)), sideways) * flatness
    angles = np.linspace(0, -2 * np.pi, sides + 1)[:, None]
    if sides < _SIDES:  # A prism has each edge twice, to keep it sharp.
        angles = angles.repeat(2, 0)[1:-1]
    rings = np.cos(angles) * sideways + np.sin(angles) * across[:, None]
    # Each end has its ring twice, so that the cap's normals do not bend those of the side.
    rows = [0, 0, *range(len(spine)), -1, -1]
    radii = spine[rows, 2] * np.array([0.02, 0.97, *np.ones(len(spine)), 0.97, 0.02])
    return centres[rows, None] + rings[rows] * radii[:, None, None]
