"""The way that the scope has come. Where its shaft has been, there was room."""

import math

import numpy as np

from surgatt_ros.control.robot import Array, Tip

_STEP_RAD = 0.006  # Under a millimetre, at the deepest insertion.
_GAP_RAD = 0.05
_OUT_OF_PORT_M = 0.01


class Trail:
    """The shaft's directions since a first pose, without the loops that it has made."""

    def __init__(self, start: Tip, trocar: Array) -> None:
        self._trocar = trocar
        self.shafts: Array = start.shaft[None].copy()
        """(N, 3) unit vectors, from the first pose to the present one."""
        self.insertions_m = [start.insertion(trocar)]
        """How deep the scope was, at the least, on its way to each."""
        self._least_m = math.inf

    def add(self, tip: Tip) -> None:
        """Take the scope's present pose."""
        insertion_m = tip.insertion(self._trocar)
        self._least_m = min(self._least_m, insertion_m)
        if insertion_m < 0 or tip.rcm_error(self._trocar) > _OUT_OF_PORT_M:
            self._least_m = 0.0
            return
        apart = np.linalg.norm(self.shafts - tip.shaft, axis=1)
        if (met := np.flatnonzero(apart < _STEP_RAD)).size:
            self.shafts = self.shafts[: met[0] + 1]
            del self.insertions_m[met[0] + 1 :]
        else:  # Over a gap in the joint states, nothing is known to be free.
            self.shafts = np.vstack([self.shafts, tip.shaft])
            self.insertions_m.append(self._least_m if apart[-1] < _GAP_RAD else 0.0)
        self._least_m = insertion_m

    def corners(self, tolerance_m: float) -> list[Array]:
        """Fewer directions, from the first, between which straight turns stay on the trail."""
        shafts, kept = self.shafts, [0]
        tolerance_rad = tolerance_m / max(*self.insertions_m, tolerance_m)
        for end in range(2, len(shafts)):
            normal = np.cross(shafts[kept[-1]], shafts[end])
            misses = np.abs(shafts[kept[-1] : end].dot(normal))
            if misses.max() > tolerance_rad * np.linalg.norm(normal):
                kept.append(end - 1)
        return list(shafts[kept])
