"""An instrument's route, as one seed plays it."""

import numpy as np

from surgatt_ros.control.robot import Array
from surgatt_ros.sim.scene.scenario import Waypoint

_STROKE_HZ = (0.4, 1.1)


class Motion:
    """It starts and ends each leg at rest."""

    def __init__(self, route: list[Waypoint], scatter_mm: float, rng: np.random.Generator) -> None:
        self._times = np.array([point.time_s for point in route])
        places = [(point.right_mm, point.down_mm) for point in route]
        # By place, so that a pause between two equal waypoints stays a pause.
        moves = {place: rng.uniform(-scatter_mm, scatter_mm, 2) for place in places}
        moves[places[0]] = np.zeros(2)
        self._points = np.array(
            [(*(moves[at] + at), p.withdrawn_mm) for at, p in zip(places, route, strict=True)]
        )
        self._rates = 2 * np.pi * rng.uniform(*_STROKE_HZ, (2, 3))
        self._phases = rng.uniform(0, 2 * np.pi, (2, 3))

    def at(self, time_s: float, stroke_mm: float) -> Array:
        """Right, down and withdrawn, in millimetres."""
        leg, share = divmod(float(np.interp(time_s, self._times, range(len(self._times)))), 1)
        start, end = self._points[int(leg)], self._points[min(int(leg) + 1, len(self._points) - 1)]
        stroke = np.sin(self._rates * time_s + self._phases).mean(0) * stroke_mm
        stroke[2] = abs(stroke[2])
        return start + (end - start) * share * share * (3 - 2 * share) + stroke
