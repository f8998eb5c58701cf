"""Whether the picture is a view that may steer the scope, whichever attention model runs."""

import math
from typing import TYPE_CHECKING

import numpy as np

from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.files.resources import bundled_model
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.networks.engines import EngineSettings, start_engine

if TYPE_CHECKING:
    from surgatt_ros.networks.graphs import Graphs

BLACK_FRAME = "black_frame"
USABLE = BODY, BENCH = "body", "bench"
SPOILT = INSIDE_TROCAR, OUTSIDE_BODY, SMEARED, SMOKE = (
    "inside_trocar",
    "outside_body",
    "smeared",
    "smoke",
)
"""The network's classes are USABLE and these, which are reasons for a target that is not valid."""

_CLEAR_FOR_S = 0.3  # After a spoilt view,
_CLEAR_OF_TROCAR_FOR_S = 1.0  # and after this one: a glimpse of tissue from inside is no view yet.
_SETTING_S = 3.0  # About the time that it takes to carry a scope from a bench into the room.
_LIT = 35  # In grey levels: above a dead camera's noise.
_MIN_LIT_SHARE = 0.05  # Of the pixels: more than a caption covers.


class ViewCheck:
    """Names what spoils the view, until the view has been clear for a while."""

    def __init__(self, settings: EngineSettings) -> None:
        """It runs on the device that `settings` name, but always with its own model."""
        self._folder = ModelFolder.open(bundled_model("view"), "view")
        self._classes = self._folder.manifest["classes"]
        black = np.zeros((*self._folder.manifest["input_size"][::-1], 3), np.uint8)
        self._engine = start_engine(self._folder, self._graphs, (black,), settings)
        self.reset()

    def reset(self) -> None:
        """Forget the earlier frames."""
        self._problem, self._clear_s = "", -math.inf
        self._bench = self._outside = 0.0
        self._weighed_s = -math.inf

    def update(self, pixels: Pixels, time_s: float) -> str:
        """Why nothing in this frame may steer, or an empty string."""
        if problem := self._problem_in(pixels, time_s):
            wait_s = _CLEAR_OF_TROCAR_FOR_S if problem == INSIDE_TROCAR else _CLEAR_FOR_S
            self._problem, self._clear_s = problem, max(self._clear_s, time_s + wait_s)
        return self._problem if time_s < self._clear_s else ""

    def _problem_in(self, pixels: Pixels, time_s: float) -> str:
        """A dead camera is a matter of light, and is not left to a network."""
        if (pixels[::8, ::8].max(2) > _LIT).mean() < _MIN_LIT_SHARE:
            return BLACK_FRAME
        _, (values,) = self._engine(pixels)
        chances = self._steadied(dict(zip(self._classes, values[0].tolist(), strict=True)), time_s)
        is_usable = sum(chances[name] for name in USABLE) > 0.5
        return "" if is_usable else max(SPOILT, key=chances.__getitem__)

    def _steadied(self, chances: dict[str, float], time_s: float) -> dict[str, float]:
        """One frame hardly tells a bench from a room, so the recent ones share out that chance."""
        kept, self._weighed_s = math.exp((self._weighed_s - time_s) / _SETTING_S), time_s
        self._bench = kept * self._bench + chances[BENCH]
        self._outside = kept * self._outside + chances[OUTSIDE_BODY]
        scale = (chances[BENCH] + chances[OUTSIDE_BODY]) / (self._bench + self._outside + 1e-9)
        return chances | {BENCH: scale * self._bench, OUTSIDE_BODY: scale * self._outside}

    def _graphs(self) -> "Graphs":
        from surgatt_ros.attention.network.view import ViewNetwork

        return ViewNetwork.load(self._folder).graphs()
