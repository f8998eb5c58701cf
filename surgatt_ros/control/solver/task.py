"""The solver's input."""

from typing import NamedTuple

from surgatt_ros.control.robot import Array


class Task(NamedTuple):
    """A wish, `rows @ twist == rates`, for the tip's twist in its own frame, in m/s and rad/s."""

    rows: Array
    """(3, 6). A longer row, with its rate scaled alike, gives way less to a limit."""
    rates: Array
    insertion_rate_m_s: float
    """Along the shaft, into the body."""
