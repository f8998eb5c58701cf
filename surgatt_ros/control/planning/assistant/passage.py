"""Whether an instrument is on its way out, or in.

One that is withdrawn runs up its own shaft in the picture, and comes nearer. One that works its
way towards its port runs along the same line, and does not. Distances decide, and no speed does.
"""

import math

from surgatt_ros.control.planning.assistant.view import Place, unit

_BEGUN, _SURE, _PLAIN = 0.03, 0.07, 0.2  # Image widths up the shaft.
_ASIDE, _ASIDE_SHARE = 0.04, 0.5
_RISE_M, _RISE_SHARE, _STILL_RISEN = 0.003, 0.3, 0.75
_PROGRESS = 0.02
_REST_S, _PAUSE_S = 3.0, 1.5
_SHAFT_S, _LEVEL_S, _LEVEL_WIDTHS = 0.4, 1.5, 0.05


class Passage:
    def __init__(self) -> None:
        self.is_leaving = False
        self.is_arriving = False
        """Its owner sets this. It ends when the instrument has paused."""
        self._shaft = 0j
        self._way = 0j
        """From where the work was: up the shaft, and across it as the imaginary part."""
        self._level_m: float | None = None
        """The tip's reach there."""
        self._age_s = self._paused_s = 0.0
        self._travel = self._furthest = self._nearest = 0.0

    @property
    def may_be_leaving(self) -> bool:
        """It is on its way up the shaft, and has not yet gone far enough to tell."""
        return _BEGUN < self._way.real < _PLAIN and self._paused_s < _PAUSE_S

    def update(
        self, step: Place, shaft: Place, reach_m: float, width_m: float, elapsed_s: float
    ) -> None:
        """`step` is the tip's own motion, and `width_m` the picture's width at its depth."""
        self._age_s += elapsed_s
        self._shaft += (shaft - self._shaft) * -math.expm1(-elapsed_s / _SHAFT_S) * bool(shaft)
        step *= unit(self._shaft).conjugate()
        self._note_progress(step.real, elapsed_s)
        way, level_m = self._way + step, reach_m if self._level_m is None else self._level_m
        rise_m = level_m - reach_m
        needed_m = max(_RISE_M, _RISE_SHARE * way.real * width_m)
        needed_m *= _STILL_RISEN if self.is_leaving else 1
        has_rested = self._paused_s > _REST_S and way.real > _SURE
        if has_rested or abs(way.imag) > _ASIDE + _ASIDE_SHARE * max(way.real, 0):
            way, level_m = 0j, reach_m
        self.is_leaving = way.real > _SURE and rise_m > needed_m
        self.is_arriving &= self._paused_s < _PAUSE_S

        # Where the work was follows the tip: at once down the shaft, and up it on a leash.
        kept = way if self.is_leaving else way * min(1.0, (_PLAIN + 0.01) / max(way.real, 1e-9))
        kept = complex(max(kept.real, 0.0), kept.imag)
        pull = abs(way - kept) / (_LEVEL_WIDTHS if way.real < _BEGUN else _PLAIN)
        if way.real < _BEGUN:
            pull += elapsed_s / min(self._age_s, _LEVEL_S) + abs(step.imag) * _LEVEL_WIDTHS
        self._way, self._level_m = kept, level_m + (reach_m - level_m) * min(pull, 1.0)

    def _note_progress(self, step: float, elapsed_s: float) -> None:
        """Strokes to and fro are none."""
        self._travel += step
        self._paused_s += elapsed_s
        if self._travel > self._furthest + _PROGRESS:
            self._furthest = self._nearest = self._travel
            self._paused_s = 0.0
        elif self._travel < self._nearest - _PROGRESS:
            self._furthest = min(self._furthest, self._travel + _SURE)
            self._nearest, self._paused_s = self._travel, 0.0
