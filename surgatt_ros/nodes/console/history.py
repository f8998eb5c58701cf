"""The timeline on the page: the steps and the phases of the last minutes."""

from collections import deque
from typing import NamedTuple

SHOWN_S = 600
_SILENT_S = 5.0  # After so long with no message, a span has ended.
_MAX_SPANS = 600  # About one for every two pixels. It bounds what a flickering label can cost.


class _Span(NamedTuple):
    label: str
    is_flagged: bool
    start_s: float
    end_s: float


class History:
    """One band. One thread may tell it things while another reads it."""

    def __init__(self) -> None:
        self._spans: deque[_Span] = deque(maxlen=_MAX_SPANS)

    def add(self, label: str, now_s: float, is_flagged: bool = False) -> None:
        """Take a message's label. A span that was flagged once stays so."""
        if self._spans and now_s - (last := self._spans[-1]).end_s < _SILENT_S:
            self._spans[-1] = last = last._replace(end_s=now_s)
            if last.label == label:
                self._spans[-1] = last._replace(is_flagged=last.is_flagged or is_flagged)
                return
        self._spans.append(_Span(label, is_flagged, now_s, now_s))

    def read(self, now_s: float) -> list[tuple[str, bool, int, int]]:
        """Each span's label, its flag, and the whole seconds since it began and since it ended."""
        second = int(now_s)
        return [
            (label, is_flagged, min(second - int(start_s), SHOWN_S), second - int(end_s))
            for label, is_flagged, start_s, end_s in self._spans.copy()
            if now_s - end_s < SHOWN_S
        ]
