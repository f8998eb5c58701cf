"""Scenarios: what the instruments, the surgeon, the smoke and the camera do, and when."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from surgatt_ros.control.messages import Order
from surgatt_ros.data.files.resources import find_config
from surgatt_ros.data.files.text import read_yaml
from surgatt_ros.settings import Settings, Vector3

_HANDOVER_S = 0.3  # For one instrument's stroke to fade as the other's swells.


class Moment(Settings):
    """Something that happens in a scenario."""

    time_s: float = Field(ge=0)
    """From the start of the run."""


class Waypoint(Moment):
    """Where an instrument is at that time."""

    right_mm: float = Field(0.0, ge=-130, le=130)
    """Along the tissue, from the middle of the first view, which is 84 by 47 mm."""
    down_mm: float = Field(0.0, ge=-90, le=90)
    """The same, downwards."""
    withdrawn_mm: float = Field(0.0, ge=0, le=150)
    """From the tissue, back along the instrument's shaft."""


class Smoke(Moment):
    """How much of the field is hidden at that time."""

    density: float = Field(ge=0, le=1)


class Turn(Moment):
    """Who works from that time on."""

    working: Literal["hook", "grasper", "right_grasper"]


class Withdrawal(Moment):
    """The right instrument leaves along its shaft."""

    speeds_mm_s: list[Annotated[float, Field(gt=0, le=300)]] = Field(min_length=1)
    """Seeds take these in turn."""

    def at(self, time_s: float, seed: int) -> float:
        """How far the instrument has gone, in millimetres."""
        return max(time_s - self.time_s, 0) * self.speeds_mm_s[seed % len(self.speeds_mm_s)]


class Jog(Moment):
    """The surgeon pushes the stick."""

    duration_s: float = Field(gt=0)
    """For how long the stick is held."""
    right_rad_s: float = Field(0.0, ge=-1, le=1)
    """How fast the view turns to the right."""
    down_rad_s: float = Field(0.0, ge=-1, le=1)
    """The same, downwards."""
    roll_rad_s: float = Field(0.0, ge=-1, le=1)
    """How fast the camera turns clockwise."""
    advance_mm_s: float = Field(0.0, ge=-30, le=30)
    """How fast the scope goes in."""

    @property
    def end_s(self) -> float:
        """When the stick is let go."""
        return self.time_s + self.duration_s

    @property
    def rates(self) -> tuple[float, float, float, float]:
        """The rad/s about the optical frame's x, y and z, then the m/s of insertion."""
        return -self.down_rad_s, self.right_rad_s, self.roll_rad_s, self.advance_mm_s / 1000


class Command(Moment):
    """The surgeon gives an order."""

    order: Order


class Relief(Settings):
    """How far the tissue is from the scope, at one place."""

    right_mm: float = Field(ge=-160, le=160)
    distance_mm: float = Field(ge=25, le=200)


class Organ(Settings):
    """A dome that stands out from the tissue, with steep sides."""

    right_mm: float = Field(0.0, ge=-160, le=160)
    down_mm: float = Field(0.0, ge=-120, le=120)
    radius_mm: float = Field(ge=10, le=100)
    distance_mm: float = Field(ge=0, le=200)
    """Of its top. At 0, it is as deep as the tip of the scope as first inserted."""


def _from_the_left(places: Sequence[Relief]) -> Sequence[Relief]:
    if any(after.right_mm <= before.right_mm for before, after in pairwise(places)):
        raise ValueError("each right_mm must be greater than the one before")
    return places


def _in_order(moments: Sequence[Moment]) -> Sequence[Moment]:
    if any(after.time_s <= before.time_s for before, after in pairwise(moments)):
        raise ValueError("each time_s must be later than the one before")
    return moments


Route = Annotated[list[Waypoint], Field(min_length=1, max_length=10_000), AfterValidator(_in_order)]
_Small = Annotated[float, Field(ge=-0.03, le=0.03)]


class Scenario(Settings):
    """A scenario's file."""

    format_version: int
    """1."""
    duration_s: float = Field(ge=1, le=3600)
    """Of the run."""
    setting: Literal["tissue", "trainer"] = "tissue"
    """A patient, or a dry box trainer."""
    relief: Annotated[list[Relief], AfterValidator(_from_the_left)] = []
    """At each `right_mm`, the tissue's `distance_mm` from the scope as first inserted; else 62."""
    organs: list[Organ] = Field([], max_length=20)
    """Domes on that, each with a `right_mm`, `down_mm`, `radius_mm` and its top's `distance_mm`."""
    hook: Route | None = None
    """The waypoints of the instrument that comes from the right."""
    right_grasper: Route | None = None
    """Those of a grasper, in place of the hook."""
    grasper: Route = [Waypoint(time_s=0, right_mm=-20, down_mm=-12)]
    """Those of the grasper that comes from the left."""
    turns: Annotated[list[Turn], AfterValidator(_in_order)] = []
    """Each has a `time_s`, and names who is `working` from then. At first, the right one is."""
    withdrawal: Withdrawal | None = None
    """From `time_s` the right instrument leaves steadily. Seeds take its `speeds_mm_s` in turn."""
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
    pedal_up_s: list[tuple[float, float]] = []
    """The start and the end of each release of the pedal."""
    jogs: Annotated[list[Jog], AfterValidator(_in_order)] = []
    """The surgeon's corrections."""
    commands: Annotated[list[Command], AfterValidator(_in_order)] = []
    """Each has a `time_s`, and an `order` that is named as the planner's service is."""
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
        for name in ("camera_off_s", "pedal_up_s"):
            if any(end <= start for start, end in getattr(self, name)):
                raise ValueError(f"each of {name} must end after it starts")
        if any(after.time_s < before.end_s for before, after in pairwise(self.jogs)):
            raise ValueError("each of jogs must end before the next starts")
        if (self.relief or self.organs) and self.setting != "tissue":
            raise ValueError("relief and organs shape tissue, and a trainer has none")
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
        """The smoke's density, from 0 to 1."""
        times, densities = [s.time_s for s in self.smoke], [s.density for s in self.smoke]
        return float(np.interp(time_s, times, densities)) if times else 0.0

    def is_camera_on(self, time_s: float) -> bool:
        """False in a dropout."""
        return not any(start <= time_s < end for start, end in self.camera_off_s)

    def is_pedal_down(self, time_s: float) -> bool:
        """False while the surgeon has released the pedal."""
        return not any(start <= time_s < end for start, end in self.pedal_up_s)

    def jog_at(self, time_s: float) -> Jog | None:
        """The push of the stick at that time, if there is one."""
        return next((jog for jog in self.jogs if jog.time_s <= time_s < jog.end_s), None)

    def orders_between(self, after_s: float, until_s: float) -> list[Order]:
        """The second time is the earlier one where a run that repeats has started again."""
        if until_s < after_s:
            return self.orders_between(after_s, self.duration_s) + self.orders_between(-1, until_s)
        return [one.order for one in self.commands if after_s < one.time_s <= until_s]


UNEVENTFUL = Scenario(format_version=1, duration_s=3600, hook=[Waypoint(time_s=0)])
"""For a recording: the camera stays on, and the surgeon only holds the pedal down."""
