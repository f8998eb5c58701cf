"""Holds the scope as a recorded person did. Fit it to videos or bags of a hand-held scope first.

python examples/fitted.py by_hand_1.mp4 by_hand_2.mp4
surgatt sim --policy examples/fitted.py:Fitted --out out/fitted
"""

import json
import sys
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from surgatt_ros.api import AttentionTracker, View, read_frames

HABITS = Path(__file__).with_suffix(".json")
MOVING = 0.05  # Image widths a second. A slower pan is the hand's tremor.


class Fitted:
    def __init__(self):
        self.habits = json.loads(HABITS.read_text())
        self.habits["place"] = complex(*self.habits["place"])

    def view(self, scene):
        work = scene.work
        return View(work.tip_m, instrument=work, **self.habits) if work and work.in_view else None


def samples(attentions):
    """The work's place in the picture, and the camera's pan a second, in image widths."""
    for now, then in pairwise(islice(attentions, 0, None, 5)):  # Five frames outweigh the noise.
        tips = [one.tip for one in now.instruments if one.id == now.attended_id]
        if (
            tips
            and now.background
            and then.background
            and now.background.run == then.background.run
        ):
            widths = np.array(now.image_size) / now.image_size[0]
            pan = np.subtract(now.background[:2], then.background[:2]) / (then.time_s - now.time_s)
            yield np.subtract(tips[0], now.content[:2]) * widths, pan * widths


def fit(recordings):
    """Where the person kept the work, how far they let it stray, and how briskly they followed."""
    found = np.reshape(
        [one for attentions in recordings for one in samples(attentions)], (-1, 2, 2)
    )
    places, pans = found[:, 0], found[:, 1]
    moving = np.linalg.norm(pans, axis=1) > MOVING
    if min(moving.sum(), (~moving).sum()) < 5:
        sys.exit("The recordings need an instrument in view, with the scope at rest and panning.")
    place = np.median(places[~moving], axis=0)
    errors = places - place
    gain_hz = np.sum(errors[moving] * pans[moving]) / np.sum(errors[moving] ** 2)
    return {
        "place": place.tolist(),
        "dead_zone": np.percentile(abs(errors[~moving]), 95, axis=0).clip(0.05, 0.4).tolist(),
        "gain_hz": float(gain_hz.clip(0.3, 5)),
    }


def watch(path):
    tracker = AttentionTracker()
    return (tracker.update(image, time_s) for image, time_s in read_frames(path))


if __name__ == "__main__":
    HABITS.write_text(json.dumps(fit(map(watch, sys.argv[1:]))))
    print(HABITS, HABITS.read_text())
