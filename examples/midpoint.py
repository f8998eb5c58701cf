"""Looks between the instruments.

surgatt sim --scenario peg --policy examples/midpoint.py:Midpoint --out out/midpoint
"""

import numpy as np

from surgatt_ros.api import View


class Midpoint:
    def view(self, scene):
        tips = [one.tip_m for one in scene.instruments]
        return View(np.mean(tips, axis=0)) if tips else None
