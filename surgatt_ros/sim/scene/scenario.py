"""Scenarios: what the instruments, the smoke and the camera do, and when."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from surgatt_ros.control.robot import Array
from surgatt_ros.data.files.resources import find_config
from surgatt_ros.data.files.text import read_yaml
from surgatt_ros.settings import Settings, Vector3

_STROKE_HZ = (0.4, 1.1)


class Moment(Settings):
    time_s: float = Field(ge=0)
    """From the start of the run."""


class Waypoint(Moment):
    right_mm: float = Field(0.0, ge=-130, le=130)
    """Along the tissue, from the middle of the first view, which is 84 by 47 mm."""
    down_mm: float = Field(0.0, ge=-90, le=90)
    """The same, downwards."""
    withdrawn_mm: float = Field(0.0, ge=0, le=150)
    """From the tissue, back along the instrument's shaft."""


class Smoke(Moment):
    density: float = Field(ge=0, le=1)


def _in_order(moments: Sequence[Moment]) -> Sequence[Moment]:
    if any(after.time_s <= before.time_s for before, after in pairwise(moments)):
        raise ValueError("each time_s must be later than the one before")
    return moments


Route = Annotated[list[Waypoint], Field(min_length=1, max_length=10_000), AfterValidator(_in_order)]
_Small = Annotated[float, Field(ge=-0.03, le=0.03)]


class Scenario(Settings):
    format_version: int
    """1."""
    duration_s: float = Field(ge=1, le=3600)
    """Of the run."""
    hook: Route
    """The working instrument's waypoints."""
    grasper: Route = [Waypoint(time_s=0, right_mm=-20, down_mm=-12)]
    """The passive instrument's."""
    scatter_mm: float = Field(0.0, ge=0, le=30)
    """The seed moves each of the hook's places, except the first, by up to this on each axis."""
    stroke_mm: float = Field(0.5, ge=0, le=10)
    """The size of the hook's working motion about its route."""
    smoke: Annotated[list[Smoke], AfterValidator(_in_order)] = []
    """`time_s` and `density`, from 0 to 1."""
    camera_off_s: list[tuple[float, float]] = []
    """The start and the end of each dropout."""
    step_s: float | None = Field(None, ge=0)
    """When the step that `settling_time_s` is counted from begins."""
    latency_s: float = Field(0.1, ge=0, le=0.4)
    """From an exposure until perception has it."""
    trocar_offset_m: tuple[_Small, _Small, _Small] = (0, 0, 0)
    """Where the trocar truly is, from where the planner is told, in the base frame."""
    camera_offset_m: tuple[_Small, _Small, _Small] = (0, 0, 0)
    """Where the camera truly is, in the tip's frame."""
    camera_offset_rpy_rad: Vector3 = (0, 0, 0)
    """How it is truly turned there."""

    @model_validator(mode="after")
    def _fits_in_the_run(self) -> Self:
        if self.step_s is not None and self.step_s > self.duration_s - 0.1:
            raise ValueError("step_s must come before the end of duration_s")
        if any(end <= start for start, end in self.camera_off_s):
            raise ValueError("each of camera_off_s must end after it starts")
        return self

    @classmethod
    def load(cls, name: str) -> Self:
        """`name` is a bundled scenario or the path of a YAML file."""
        path = find_config("scenario", name)
        return cls.parse(read_yaml(path), f"{path}:")

    def wrapped(self, time_s: float) -> float:
        """The time within the scenario, for a run that repeats it."""
        return time_s % self.duration_s if time_s > self.duration_s + 1e-6 else max(time_s, 0.0)

    def smoke_at(self, time_s: float) -> float:
        times, densities = [s.time_s for s in self.smoke], [s.density for s in self.smoke]
        return float(np.interp(time_s, times, densities)) if times else 0.0

    def is_camera_on(self, time_s: float) -> bool:
        return not any(start <= time_s < end for start, end in self.camera_off_s)


class Motion:
    """A route as one seed plays it: it starts and ends each leg at rest."""

    def __init__(
        self, route: list[Waypoint], scatter_mm: float, stroke_mm: float, rng: np.random.Generator
    ) -> None:
        self._times = np.array([point.time_s for point in route])
        places = [(point.right_mm, point.down_mm) for point in route]
        # By place, so that a pause between two equal waypoints stays a pause.
        moves = {place: rng.uniform(-scatter_mm, scatter_mm, 2) for place in places}
        moves[places[0]] = np.zeros(2)
        self._points = np.array(
            [(*(moves[at] + at), p.withdrawn_mm) for at, p in zip(places, route, strict=True)]
        )
        self._stroke_mm = stroke_mm
        self._rates = 2 * np.pi * rng.uniform(*_STROKE_HZ, (2, 3))
        self._phases = rng.uniform(0, 2 * np.pi, (2, 3))

    def at(self, time_s: float) -> Array:
        """Right, down and withdrawn, in millimetres."""
        leg, share = divmod(float(np.interp(time_s, self._times, range(len(self._times)))), 1)
        start, end = self._points[int(leg)], self._points[min(int(leg) + 1, len(self._points) - 1)]
        stroke = np.sin(self._rates * time_s + self._phases).mean(0) * self._stroke_mm
        stroke[2] = abs(stroke[2])
        return start + (end - start) * share * share * (3 - 2 * share) + stroke
