"""Frames the work by what the surgeon is doing. It needs auto_zoom to go closer.

surgatt eval bag surgery.mp4 --policy examples/by_intention.py:ByIntention --out out/intention
"""

import numpy as np

from surgatt_ros.api import View


class ByIntention:
    def __init__(self):
        self.site_m = None

    def view(self, scene):
        if scene.work is None:
            return None
        verb = scene.intention.partition("_")[0]  # Of a label such as clip or clip_cystic_duct.
        if verb in ("clip", "cut"):  # Close and slow, on the place where it began.
            if self.site_m is None:
                self.site_m = scene.work.tip_m
            return View(self.site_m, distance_m=0.045, speed=0.5)
        self.site_m = None
        if verb == "pack":  # From further back, with every instrument.
            return View(np.mean([one.tip_m for one in scene.instruments], axis=0), 0.09)
        return View(scene.work.tip_m, distance_m=0.06, instrument=scene.work)
