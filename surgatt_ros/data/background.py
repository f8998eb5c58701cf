"""The motion of a picture's background, as perception reports it."""

from typing import NamedTuple


class Background(NamedTuple):
    """How far the background has gone past the image's centre, summed over a run of frames.

    Since it is a sum, a reader may miss frames and lose nothing.
    """

    x: float
    """To the right, as a fraction of the image's width."""
    y: float
    """Downwards, as a fraction of its height."""
    run: float
    """From 1. The next run starts after a frame whose background could not be followed."""
