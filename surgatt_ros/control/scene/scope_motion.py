"""How the scope has moved lately, in terms of what that should do to its picture."""

import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

from surgatt_ros.control.robot import Array, Tip

Places = NDArray[np.complex128]
"""Right, and down as the imaginary part."""

_MEMORY = 160  # Poses: four seconds of them.
_AT_REST_HZ = 0.014  # In tangents a second: 1 % of a usual picture's width.


class ScopeMotion:
    """A still point that shows at the tangent p moves by `pan + p * spin` as the camera moves."""

    def __init__(self, optical: Array, depth_m: float) -> None:
        """`optical` has the camera's axes in the tip's frame. The scene is `depth_m` away."""
        self._optical, self._depth_m = optical, depth_m
        self._poses: deque[tuple[float, Tip]] = deque(maxlen=_MEMORY)
        self._sums: deque[tuple[float, complex, complex]] = deque(maxlen=_MEMORY)
        """The time, and the sums of the pan and the spin until then."""
        self.moved_s = -math.inf
        """When the picture should last have moved."""

    def clear(self) -> None:
        """Forget every pose."""
        self._poses.clear()
        self._sums.clear()
        self.moved_s = -math.inf

    def add(self, tip: Tip, time_s: float) -> None:
        """Take the scope's pose at this time."""
        pan = spin = 0j
        if self._poses:
            (last_s, last), (_, pan, spin) = self._poses[-1], self._sums[-1]
            axes = last.rotation.dot(self._optical)
            right, down, ahead = (tip.position - last.position).dot(axes).tolist()
            (_, _, yaw), (roll, _, pitch), _ = axes.T.dot(tip.rotation).dot(self._optical).tolist()
            panned = -complex(yaw, pitch) - complex(right, down) / self._depth_m
            spun = complex(ahead / self._depth_m, -roll)
            if max(abs(panned), abs(spun)) > _AT_REST_HZ * (time_s - last_s):
                self.moved_s = time_s
            pan, spin = pan + panned, spin + spun
        self._poses.append((time_s, tip))
        self._sums.append((time_s, pan, spin))

    def path(self, times_s: Array, places: Places) -> Places:
        """How far a still point should have moved since the first time, in tangents.

        It showed at `places`. `times_s` may have several rows, and the result has their shape.
        """
        known_s, pans, spins = np.array(self._sums).T
        pan, spin = (np.interp(times_s, known_s.real, sums) for sums in (pans, spins))
        spun = np.cumsum(np.diff(spin, prepend=spin[..., :1]) * places, axis=-1)
        return np.asarray(pan - pan[..., :1] + spun)

    def shaft(self, time_s: float = math.inf) -> list[float] | None:
        """The shaft's direction at that time, if it is known."""
        poses = (tip.shaft.tolist() for pose_s, tip in reversed(self._poses) if pose_s <= time_s)
        return next(poses, None)

    def turned_rad(self, shaft: list[float] | None, time_s: float = math.inf) -> float:
        """How far the shaft is from that direction, at that time."""
        now = self.shaft(time_s)
        return math.dist(shaft, now) if shaft and now else 0.0
