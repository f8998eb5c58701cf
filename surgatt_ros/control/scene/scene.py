"""What a policy is told of the scene. Points are in metres of the robot's base frame."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.correction import Correction
from surgatt_ros.control.scene.geometry import CameraPose, Place
from surgatt_ros.data.frames.images import Pixels


class Leaving(IntEnum):
    """Whether an instrument is being drawn out through its port."""

    NO = 0
    POSSIBLY = 1
    """It runs up its own shaft, and is not known to keep to the tissue."""
    LIKELY = 2
    """It rises as it goes."""
    SURELY = 3


@dataclass(frozen=True, eq=False)
class SceneInstrument:
    """An instrument that is in view, or has lately left it."""

    id: int
    """That of its port, so it lasts out of view and through an exchange."""
    hand: str
    """`left` or `right`, by where its port lies. Empty while that is not known."""
    tip_m: Array
    in_view: bool
    working: bool
    """It has the attention, or had it last."""
    type: str
    """Such as `hook`, or `unknown`."""
    passive: bool
    """It is a grasper or a bag."""
    port_m: Array | None
    """Where it enters the body. The direction to it is surer than its distance."""
    error_m: float
    """The standard deviation of `tip_m`. It grows out of view."""
    has_depth: bool
    """Whether its distance was measured. If not, it is a guess."""
    velocity_m_s: Array
    """When it was last seen."""
    drift_m_s: Array
    """That velocity, without the strokes of the work."""
    stroke_m_s: float
    """The usual speed of those strokes."""
    body: Place
    """From the tip to the middle of the working end, in the picture."""
    since_s: float
    """When it came into view."""
    seen_s: float
    """When it was last seen."""
    went_over_edge: bool
    """It was last seen so far out that, if it is gone, it has left the picture."""
    leaving: Leaving
    in_step: bool
    """It travels along with the working instrument."""


class Attended(NamedTuple):
    """Perception's target, at the distance that the tissue is taken to have."""

    box_m: Array
    centroid_m: Array
    """That of the heatmap."""
    size: float
    """The square root of the box's area, in image widths."""


@dataclass(frozen=True, eq=False)
class Scene:
    """All that is known after one frame. It never changes, so a policy may keep it."""

    time_s: float
    """When that frame was exposed."""
    instruments: tuple[SceneInstrument, ...]
    camera: CameraPose
    """Where the commands so far take it."""
    target: Attended | None = None
    """None if the frame shows nothing at work, or only what stays while a tool is changed."""
    intention: str = ""
    """The primary intention's label, or empty if none is known."""
    tissue_m: Array = field(default_factory=lambda: np.zeros((0, 3)))
    """(N, 3): points of the tissue that has been seen."""
    room_behind_m: float = 0.0
    """How far the scope can still retract."""
    correction: Correction = field(default_factory=Correction)
    """How the surgeon last left the view, by a jog."""
    is_correcting: bool = False
    """Whether the frames have yet to show where a jog has left the view."""
    is_panning: bool = False
    """Whether the scope is on its way to the last view."""
    picture: Pixels | None = None
    """The frame itself, in BGR, for a policy that asks for it."""

    @property
    def work(self) -> SceneInstrument | None:
        """The instrument that is `working`."""
        return next((one for one in self.instruments if one.working), None)
