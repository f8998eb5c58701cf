"""A thread is pulled: one hand holds the stitch, while the other darts away and comes back."""

from collections import deque
from itertools import permutations

from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.scene import Leaving, Scene, SceneInstrument

_TOGETHER_M = 0.02  # Two tips that are so near work at one site.
_LATELY_S = 1.5  # A pull begins within this time of leaving it.
_SPAN_S = 0.3  # Over which their parting is timed. A track's own velocity lags too much.
_HOLDING_M_S = 0.008  # The hand that stays is slower than this,
_DARTING_M_S = 0.035  # and the other one quicker than a carry,
_RISING_M_S = 0.028  # or than this if it is seen to rise.
_TRIAL_S = 0.8  # A pull keeps that up for so long, or until it is out of view. A stroke does not.
_LET_GO_M = 0.01  # A holder that has moved so far holds no stitch.
_SETTLED_S = 1.2  # One that rests in view for so long has found new work,
_LONGEST_S = 5.0  # and so has one that stays away for so long.


class _Pair:
    """One instrument that may pull, and one that may hold."""

    def __init__(self) -> None:
        self._site_m: Array | None = None  # Where they last were together, if that was lately.
        self.is_pulling = False
        self._met_s = self._moved_s = 0.0
        self._trial: tuple[float, float] | None = None  # When a pull began, and how far apart.
        self._way: deque[tuple[float, Array]] = deque()  # The mover's last times and places.

    def update(self, scene: Scene, mover: SceneInstrument, holder: SceneInstrument) -> None:
        camera, now_s, way = scene.camera, scene.time_s, self._way
        # The shorter depth counts, since a grasper's errs on the long side.
        depth_m = min(camera.project(one.tip_m)[1] for one in (mover, holder))

        def across_m(start_m: Array, end_m: Array) -> float:
            return abs(camera.tangent(end_m)[0] - camera.tangent(start_m)[0]) * depth_m

        way.append((now_s, mover.tip_m))
        while not 0 <= now_s - way[0][0] <= _SPAN_S:
            way.popleft()
        apart_m = across_m(holder.tip_m, mover.tip_m)
        parting_m_s = (apart_m - across_m(holder.tip_m, way[0][1])) / _SPAN_S
        if abs(parting_m_s) > _HOLDING_M_S or not mover.in_view:
            self._moved_s = now_s
        is_held = across_m(holder.tip_m, holder.tip_m + holder.drift_m_s) < _HOLDING_M_S
        least_m_s = _RISING_M_S if mover.leaving >= Leaving.LIKELY else _DARTING_M_S
        is_darting = is_held and parting_m_s > least_m_s
        if mover.in_view and holder.in_view:
            if apart_m < _TOGETHER_M:
                self._site_m, self._met_s, self.is_pulling = holder.tip_m, now_s, False
            elif self._site_m is not None and is_darting and not self.is_pulling:
                self.is_pulling, self._trial = True, (now_s, apart_m)
        if self.is_pulling and self._trial and now_s - self._trial[0] >= _TRIAL_S:
            gained_m, self._trial = apart_m - self._trial[1], None
            if mover.in_view and gained_m < _RISING_M_S * _TRIAL_S:
                self._end()
        if self._site_m is not None and across_m(holder.tip_m, self._site_m) > _LET_GO_M:
            self._end()
        if self.is_pulling and now_s - self._moved_s > _SETTLED_S:
            self._end()

    def expire(self, now_s: float) -> None:
        if not 0 <= now_s - self._met_s < (_LONGEST_S if self.is_pulling else _LATELY_S):
            self._end()

    def _end(self) -> None:
        self._site_m, self.is_pulling = None, False


class Stitch:
    """Knows where two hands last met, and whether one of them is away on a pull."""

    def __init__(self) -> None:
        self._pairs: dict[tuple[int, int], _Pair] = {}

    def is_pulled(self, scene: Scene) -> bool:
        """Take each frame's scene. True while a pull lasts."""
        before = self._pairs
        self._pairs = {ids: pair for ids, pair in before.items() if pair.is_pulling}
        for mover, holder in permutations(scene.instruments, 2):
            pair = self._pairs[mover.id, holder.id] = before.get((mover.id, holder.id)) or _Pair()
            pair.update(scene, mover, holder)
        for pair in self._pairs.values():
            pair.expire(scene.time_s)
        return any(pair.is_pulling for pair in self._pairs.values())
