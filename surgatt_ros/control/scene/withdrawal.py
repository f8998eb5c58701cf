"""Whether an instrument is on its way out.

One that is withdrawn runs up its own shaft in the picture, and comes nearer. One that works its
way towards its port runs along the same line, and does not. So the test is of the rise over the
distance, however slow. Only a run that is too quick to measure counts as a withdrawal for that.
"""

import math
from dataclasses import dataclass

from surgatt_ros.control.scene.depth import Reading
from surgatt_ros.control.scene.geometry import Place, ramp, unit
from surgatt_ros.control.scene.scene import Leaving

_STEP = 0.02  # In image widths up the shaft: the trail has a mark for each.
_BEGUN = 0.06  # A shorter run is a stroke of the work.
_LONGEST = 0.32  # So much of a run is judged.
_ASIDE = 0.04  # A run may stray so far from the shaft's line,
_ASIDE_SHARE = 0.4  # and by this share of its length.
# The rise, in depths for each image width: its mean and spread, fitted on a simulated hook.
_ON_TISSUE = (0.0, 0.35)
_WITHDRAWN = (1.05, 0.25)
_NOISE = 0.04  # Of a reading, in depths.
_BUMP = 0.06  # Depths. A hand's strokes and the tissue's folds hide the rise of a short run.
_ASKEW = 0.18  # Radians between a withdrawal and the shaft, as they are seen.
_LIKELY = 0.5  # The log odds of a withdrawal that is likely,
_SURE = 2.5  # and of one that is sure.
_QUICK = (0.25, 0.4)  # Widths a second, between which a run becomes too quick for work,
_QUICK_ODDS = 2.0  # which adds these log odds.
_SPEED_S = 0.25  # The time constant of that speed,
_SHAFT_S = 0.4  # and of the shaft's direction.
_NOISE_S = 0.15  # Readings that are nearer in time count as one.
_MEMORY_S = 0.9  # Of a mark's mean.
_PAUSE_S = 1.5  # A run is over after so long a pause,
_REST_S = 6.0  # or after this one, if it looked like a withdrawal.


@dataclass
class _Mark:
    """A step of the way, and the tip's mean reach on it."""

    aside: float = 0.0
    reach_m: float = 0.0
    measured_s: float = 0.0


class Withdrawal:
    """The evidence that one instrument is being drawn out."""

    def __init__(self) -> None:
        self._is_sure = False
        self._shaft = 0j
        self._way = 0j
        """The tip's travel up the shaft, and across it as the imaginary part."""
        self._trail: dict[int, _Mark] = {}
        self._odds = self._run = self._paused_s = self._turned = self._speed = 0.0
        self._unmeasured_s = 0.0
        self._last: Reading | None = None

    @property
    def verdict(self) -> Leaving:
        """What the evidence comes to."""
        if self._is_sure or self._odds > _LIKELY:
            return Leaving.SURELY if self._is_sure else Leaving.LIKELY
        least = -_SURE if self._unmeasured_s < _SHAFT_S else -1  # No more will be learnt.
        is_running = self._run > _BEGUN and self._paused_s < _PAUSE_S
        return Leaving.POSSIBLY if is_running and self._odds > least else Leaving.NO

    def update(self, step: Place, shaft: Place, reading: Reading | None, elapsed_s: float) -> None:
        """`step` is the tip's own motion, without the scope's."""
        self._shaft += (shaft - self._shaft) * -math.expm1(-elapsed_s / _SHAFT_S) * bool(shaft)
        self._way += (step := step * unit(self._shaft).conjugate())
        self._speed += (step.real / elapsed_s - self._speed) * -math.expm1(-elapsed_s / _SPEED_S)
        self._paused_s += elapsed_s
        if abs(self._way.real - self._turned) > _BEGUN / 2:
            self._turned, self._paused_s = self._way.real, 0.0
        here = round(self._way.real / _STEP)
        self._prune(here)
        mark = self._trail.setdefault(here, _Mark())
        mark.aside = self._way.imag
        self._unmeasured_s = 0.0 if reading else self._unmeasured_s + elapsed_s
        if reading:
            mark.measured_s = min(mark.measured_s + elapsed_s, max(_MEMORY_S, elapsed_s))
            mark.reach_m += (reading.reach_m - mark.reach_m) * elapsed_s / mark.measured_s
            self._last = reading
        self._run = (here - min(self._trail)) * _STEP
        haste = ramp(self._speed, *_QUICK) * _QUICK_ODDS
        self._odds = self._weigh() + haste if self._run > _BEGUN else 0.0
        self._is_sure = self._run > _BEGUN and self._odds > (-1 if self._is_sure else _SURE)

    def _prune(self, here: int) -> None:
        """Keep the straight run that has led here, from where the work last was."""
        longest = math.inf if self.verdict >= Leaving.LIKELY else _LONGEST
        if self._paused_s > (_REST_S if self._odds > 0 else _PAUSE_S):
            longest = _STEP
        kept = {}
        for index in sorted(self._trail, reverse=True):
            back, mark = (here - index) * _STEP, self._trail[index]
            is_aside = abs(mark.aside - self._way.imag) > _ASIDE + _ASIDE_SHARE * abs(back)
            if back > longest or is_aside:
                if back > 0:
                    break
            elif back > -_BEGUN:
                kept[index] = mark
        self._trail = kept

    def _weigh(self) -> float:
        """The log odds of a withdrawal, from a straight line through the trail's reaches."""
        marks = [(i * _STEP, m.reach_m, m.measured_s / _NOISE_S) for i, m in self._trail.items()]
        if not (self._last and (count := sum(weight for _, _, weight in marks))):
            return 0.0
        middle = sum(place * weight for place, _, weight in marks) / count
        leverage = sum((place - middle) ** 2 * weight for place, _, weight in marks) + 1e-9
        slope_m = (
            sum((place - middle) * reach * weight for place, reach, weight in marks) / leverage
        )
        measured = [place for place, _, weight in marks if weight]
        error = _NOISE**2 / leverage + (_BUMP / (max(measured) - min(measured) + _STEP)) ** 2
        rise = min(max(-slope_m / self._last.depth_m, -1.0), _WITHDRAWN[0] + 0.4)
        askew = (self._way.imag - self._trail[min(self._trail)].aside) / self._run
        odds = _fit(rise, *_WITHDRAWN, error) - _fit(rise, *_ON_TISSUE, error)
        return odds - askew**2 / (_ASKEW**2 + (_STEP / self._run) ** 2) / 2


def _fit(value: float, mean: float, spread: float, error_variance: float) -> float:
    """The logarithm of a normal density, but for a constant."""
    variance = spread**2 + error_variance
    return -((value - mean) ** 2 / variance + math.log(variance)) / 2
