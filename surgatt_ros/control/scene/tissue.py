"""A coarse map of the tissue, and of the space that the shaft has swept.

The scope always lies along a line from the trocar. So the map has one reach for each direction from
there, and all that lies beyond a point of tissue counts as solid.
"""

import math

import numpy as np
from numpy.typing import NDArray

from surgatt_ros.control.robot import Array

_CELL_RAD = 0.03  # 4.5 mm at the usual distance. A point replaces the older ones this near.
_MEMORY_S = 120.0  # Organs are moved about, so what was not seen for longer is unknown again.
_SAME_SURFACE_M = 0.002  # A point that is further than another by more may lie behind an edge.
_SIGHT_RAD = 0.22  # The lens sees the landmarks that surround a point within this angle of it.
_FAR_BEYOND = 1.3  # If those are all this many times as far away, the point has gone.
_KNOWN_RAD = 0.25  # About what one picture shows. A direction with tissue this near is known.


class _Reaches:
    """Points about the trocar, each with the time when it was last known to be there."""

    def __init__(self) -> None:
        self.directions, self.reaches_m, self.times_s = np.zeros((0, 3)), np.zeros(0), np.zeros(0)

    def keep(self, kept: NDArray[np.bool_]) -> None:
        self.directions = self.directions[kept]
        self.reaches_m, self.times_s = self.reaches_m[kept], self.times_s[kept]

    def add(self, directions: Array, reaches_m: Array, time_s: float) -> None:
        self.directions = np.vstack([self.directions, directions])
        self.reaches_m = np.append(self.reaches_m, reaches_m)
        self.times_s = np.append(self.times_s, np.full(len(reaches_m), time_s))

    def near(self, directions: Array, angle_rad: float = _CELL_RAD) -> NDArray[np.bool_]:
        """Whether each point lies in each of these directions."""
        return np.asarray(self.directions.dot(directions.T) > math.cos(angle_rad))


class TissueMap:
    """What the scope has learned of the room that it has."""

    def __init__(self, trocar: Array) -> None:
        self._trocar = trocar
        self.clear()

    def clear(self) -> None:
        """Know nothing."""
        self._seen, self._swept = _Reaches(), _Reaches()
        self.points_m: Array = np.zeros((0, 3))
        """(N, 3), in the base frame."""

    def add(self, points_m: Array, lens_m: Array, time_s: float) -> None:
        """Take points that have just been measured from there."""
        seen = self._seen
        reaches_m = np.linalg.norm(points_m - self._trocar, axis=1)
        directions = (points_m - self._trocar) / reaches_m[:, None]
        # Seen from the side, far tissue shows behind a near edge. That edge is still there.
        is_beyond = reaches_m > seen.reaches_m[:, None] + _SAME_SURFACE_M
        kept = ~(seen.near(directions) & ~is_beyond).any(1)
        kept &= ~_is_seen_through(self.points_m - lens_m, points_m - lens_m)
        seen.add(directions, reaches_m, time_s)
        self._keep(np.append(kept, np.ones(len(reaches_m), bool)))

    def sweep(self, shaft: Array, insertion_m: float, time_s: float) -> None:
        """The scope lies so, and so there is no tissue along it."""
        seen, swept = self._seen, self._swept
        if insertion_m < 0:  # It may go back in elsewhere, or in another patient.
            self.clear()
            return
        is_passed = seen.near(shaft) & (seen.reaches_m < insertion_m)
        if (is_gone := is_passed | (np.abs(time_s - seen.times_s) > _MEMORY_S)).any():
            self._keep(~is_gone)
        if not (swept.near(shaft, _CELL_RAD / 2) & (swept.reaches_m > insertion_m - 1e-3)).any():
            swept.keep(~swept.near(shaft, _CELL_RAD / 2))
            swept.add(shaft, np.array([insertion_m]), time_s)
        if (is_old := np.abs(time_s - swept.times_s) > _MEMORY_S).any():
            swept.keep(~is_old)

    def is_known(self, shaft: Array, insertion_m: float) -> bool:
        """Whether the scope has lain so before, or has seen the tissue in that direction."""
        was_there = self._swept.near(shaft) & (self._swept.reaches_m >= insertion_m - 1e-3)
        return bool(self._seen.near(shaft, _KNOWN_RAD).any() or was_there.any())

    def free_insertion_m(self, shafts: Array, clearance_m: float) -> float:
        """How deep the scope may be in all of these directions, with its tip this far off."""
        reaches_m = self._seen.reaches_m[:, None]
        along_m = self._seen.directions.dot(shafts.T) * reaches_m
        spare_m2 = clearance_m**2 - reaches_m**2 + along_m**2
        is_in_the_way = (spare_m2 > 0) & (along_m > 0)
        depths_m = along_m[is_in_the_way] - np.sqrt(spare_m2[is_in_the_way])
        return float(depths_m.min(initial=math.inf))

    def gaps_m(self, tip_m: Array) -> Array:
        """(N, 3), from the scope's tip to the nearest of what lies at or beyond each point."""
        seen, tip_m = self._seen, tip_m - self._trocar
        reaches_m = np.maximum(seen.reaches_m, seen.directions.dot(tip_m))
        return np.asarray(seen.directions * reaches_m[:, None] - tip_m)

    def _keep(self, kept: NDArray[np.bool_]) -> None:
        seen = self._seen
        seen.keep(kept)
        self.points_m = self._trocar + seen.directions * seen.reaches_m[:, None]
        self.points_m.flags.writeable = False


def _is_seen_through(old_m: Array, new_m: Array) -> NDArray[np.bool_]:
    """Whether new points surround each old one in the picture, and all lie far beyond it.

    Both are from the lens.
    """
    old_distances_m, new_distances_m = (np.linalg.norm(one, axis=1) for one in (old_m, new_m))
    old, new = old_m / old_distances_m[:, None], new_m / new_distances_m[:, None]
    is_about = old.dot(new.T) > math.cos(_SIGHT_RAD)
    counts = is_about.sum(1)
    off_centre = np.linalg.norm(is_about.dot(new) / np.maximum(counts, 1)[:, None] - old, axis=1)
    is_confirmed = (is_about & (new_distances_m < _FAR_BEYOND * old_distances_m[:, None])).any(1)
    return np.asarray((counts > 2) & (off_centre < _SIGHT_RAD / 3) & ~is_confirmed)
