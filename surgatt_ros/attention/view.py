"""Whether the picture is a view that may steer the scope."""

import math

from surgatt_ros.attention.observer import NetworkOutput
from surgatt_ros.attention.spec import BLACK_FRAME, INSIDE_TROCAR, SMOKE
from surgatt_ros.data.frames.images import Pixels

_CLEAR_FOR_S = {INSIDE_TROCAR: 1.0, BLACK_FRAME: 0.3, SMOKE: 0.3}
"""The views that stop the scope. A glimpse of tissue from inside the trocar is no view yet."""
_LIT = 35  # In grey levels: above a dead camera's noise.
_MIN_LIT_SHARE = 0.05  # Of the pixels: more than a caption covers.
# The network learned from drawn trocars, and is shy of real ones. No usable frame of the training
# or validation surgeries gets this chance.
_HINT_OF_TROCAR = 0.04
_PLAIN_SCORE = 0.5  # A smooth scene may get it, so an instrument that is this plain wins.


class ViewCheck:
    """Names what spoils the view, until the view has been clear for a while."""

    def __init__(self) -> None:
        self._problem, self._clear_s = "", -math.inf

    def update(self, pixels: Pixels, output: NetworkOutput, time_s: float) -> str:
        """Why nothing in this frame may steer, or an empty string."""
        if problem := _problem(pixels, output):
            self._problem, self._clear_s = problem, time_s + _CLEAR_FOR_S[problem]
        return self._problem if time_s < self._clear_s else ""


def _problem(pixels: Pixels, output: NetworkOutput) -> str:
    """A dead camera is a matter of light, and is not left to a network."""
    if (pixels[::8, ::8].max(2) > _LIT).mean() < _MIN_LIT_SHARE:
        return BLACK_FRAME
    problem = max(_CLEAR_FOR_S, key=lambda name: output.view.get(name, 0))
    is_plain = any(one.score > _PLAIN_SCORE for one in output.detections)
    needed = _HINT_OF_TROCAR if problem == INSIDE_TROCAR and not is_plain else 0.5
    return problem if output.view.get(problem, 0) > needed else ""
