"""The wait for a change of instrument."""

from surgatt_ros.control.scene.track import Track

_EXCHANGE_S = 15.0  # Drawing one instrument out and putting the next in takes less.
_EARNED = 5.0  # Seconds of waiting for each second of work, so a glimpse of a hook stops nothing.
_STAYED_S = 0.5  # One that is still seen so long after it lost the attention has not left.
_COMING_S = 3.0  # For so long, the next one is the work whatever the little that shows looks like.


class Exchange:
    """While a hook or its like is changed, the grasper that stays behind is not the work."""

    def __init__(self) -> None:
        self.tool: Track | None = None
        """The hook or its like that worked last, or what has come through its port since."""
        self._wait_s = self._worked_s = 0.0
        self._next: Track | None = None
        self.is_awaited = False
        """The attention is on a grasper only for want of the instrument that has left."""

    def update(self, work: Track, tracks: list[Track]) -> None:
        """Take the instrument that has the attention in a frame, among all that are known."""
        tool, self.is_awaited = self.tool, False
        if not work.passive:
            since_s = min(max(work.seen_s - self._worked_s, 0.0), _STAYED_S) if tool else 0.0
            self._wait_s = min(self._wait_s + _EARNED * since_s, _EXCHANGE_S)
            self.tool, self._worked_s = work, work.seen_s
        elif tool:
            if (latest := next((t for t in tracks if t.port is tool.port), tool)) is not tool:
                self.tool = self._next = tool = latest
            is_coming = tool is self._next and tool.seen_s - tool.born_s < _COMING_S
            is_away = is_coming or not tool.in_view or bool(tool.withdrawal.verdict)
            is_in_time = tool is not work and 0 <= work.seen_s - tool.seen_s < self._wait_s
            self.is_awaited = is_away and is_in_time
            if not is_in_time or (not is_away and tool.seen_s - self._worked_s > _STAYED_S):
                self.tool, self._wait_s = None, 0.0
