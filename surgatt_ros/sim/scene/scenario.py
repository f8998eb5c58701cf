"""Scenarios: what the instruments, the smoke and the camera do, and when."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from surgatt_ros.control.robot import Array
from surgatt_ros.data.files.resources import find_config
from surgatt_ros.data.files.text import read_yaml
from surgatt_ros.settings import Settings, Vector3

_STROKE_HZ = (0.4, 1.1)
_HANDOVER_S = 0.3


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


class Turn(Moment):
    working: Literal["hook", "grasper", "right_grasper"]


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
    setting: Literal["tissue", "trainer"] = "tissue"
    """A patient, or a dry box trainer."""
    hook: Route | None = None
    """The waypoints of the instrument that comes from the right."""
    right_grasper: Route | None = None
    """Those of a grasper, in place of the hook."""
    grasper: Route = [Waypoint(time_s=0, right_mm=-20, down_mm=-12)]
    """Those of the grasper that comes from the left."""
    turns: Annotated[list[Turn], AfterValidator(_in_order)] = []
    """Each has a `time_s`, and names who is `working` from then. At first, the right one is."""
    scatter_mm: float = Field(0.0, ge=0, le=30)
    """The seed moves a working instrument's places, but the first, by up to this on each axis."""
    stroke_mm: float = Field(0.5, ge=0, le=10)
    """The size of the working instrument's motion about its route."""
    idle_stroke_mm: float = Field(0.5, ge=0, le=10)
    """The same, for the other instrument."""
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
        if (self.hook is None) == (self.right_grasper is None):
            raise ValueError("give either hook or right_grasper")
        if absent := {turn.working for turn in self.turns} - set(self.routes):
            raise ValueError(f"turns names {absent.pop()}, which has no waypoints")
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

    @property
    def routes(self) -> dict[str, list[Waypoint]]:
        """The right instrument's, then the left one's."""
        routes = {"hook": self.hook, "right_grasper": self.right_grasper, "grasper": self.grasper}
        return {name: route for name, route in routes.items() if route}

    def working_at(self, time_s: float) -> int:
        """The working instrument's place in `routes`."""
        begun = [turn.working for turn in self.turns if turn.time_s <= time_s]
        return list(self.routes).index(begun[-1]) if begun else 0

    def stroke_at(self, index: int, time_s: float) -> float:
        """The size of one instrument's stroke, which swells and fades as turns change."""
        share = float(index == self.working_at(0))
        for turn in self.turns:
            done = min(max((time_s - turn.time_s) / _HANDOVER_S, 0), 1)
            share += done * ((index == self.working_at(turn.time_s)) - share)
        return self.idle_stroke_mm + share * (self.stroke_mm - self.idle_stroke_mm)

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
