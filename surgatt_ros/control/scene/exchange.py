"""The wait for a change of instrument."""

from surgatt_ros.control.scene.tracks import Track

_EXCHANGE_S = 15.0  # Drawing one instrument out and putting the next in takes less.
_EARNED = 5.0  # Seconds of waiting for each second of work, so a glimpse of a hook stops nothing.
_STAYED_S = 0.5  # One that is still seen so long after it lost the attention has not left.


class Exchange:
    """While a hook or its like is changed, the grasper that stays behind is not the work."""

    def __init__(self) -> None:
        self.tool: Track | None = None
        """The hook or its like that worked last."""
        self._wait_s = self._worked_s = 0.0
        self.is_awaited = False
        """The attention is on a grasper only for want of the instrument that has left."""

    def update(self, work: Track) -> None:
        """Take the instrument that has the attention in a frame."""
        tool, self.is_awaited = self.tool, False
        if not work.passive:
            since_s = min(max(work.seen_s - self._worked_s, 0.0), _STAYED_S) if tool else 0.0
            self._wait_s = min(self._wait_s + _EARNED * since_s, _EXCHANGE_S)
            self.tool, self._worked_s = work, work.seen_s
        elif tool:
            has_left = not tool.in_view or tool.withdrawal.is_sure or tool.withdrawal.is_possible
            is_in_time = tool is not work and 0 <= work.seen_s - tool.seen_s < self._wait_s
            self.is_awaited = has_left and is_in_time
            if not is_in_time or (not has_left and tool.seen_s - self._worked_s > _STAYED_S):
                self.tool, self._wait_s = None, 0.0
