"""The solver's input."""

from dataclasses import dataclass

from surgatt_ros.control.robot import Array


@dataclass(frozen=True)
class Task:
    """A wish, `rows @ twist == rates`, for the tip's twist in its own frame, in m/s and rad/s."""

    rows: Array
    """(3, 6). A longer row, with its rate scaled alike, gives way less to a limit."""
    rates: Array
    insertion_rate_m_s: float
    """Along the shaft, into the body."""
