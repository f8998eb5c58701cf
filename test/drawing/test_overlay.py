from types import SimpleNamespace

import numpy as np

from surgatt_ros.data import topics
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Observation
from surgatt_ros.drawing.overlay import YELLOW, draw_overlay
from surgatt_ros.evaluation.runs.recording import draw_results

IMAGE = np.full((360, 640, 3), 90, np.uint8)


def test_every_instrument_has_its_box_and_tip_even_without_a_target():
    left = Instrument(1, Box(0.25, 0.5, 0.2, 0.4), 0.9, (0.3, 0.6))
    right = Instrument(2, Box(0.75, 0.5, 0.2, 0.4), 0.9, (0.7, 0.4))
    seen = Observation(0.0, False, 0.0, (0.5, 0.5), left.box, instruments=(left, right))
    drawn = draw_overlay(IMAGE, seen)
    tips, edges = [(216, 192), (144, 448)], [(180, 96), (180, 544)]
    assert {tuple(drawn[place]) for place in tips + edges} == {YELLOW}
    assert (IMAGE == 90).all()


def test_unknown_intention_is_not_written():
    def drawn(label, confidence):
        intent = SimpleNamespace(label=label, confidence=confidence)
        return draw_results(IMAGE, {topics.INTENT: intent}, 1.0)

    plain = draw_results(IMAGE, {}, 1.0)
    assert (drawn("unknown", 0.0) == plain).all()
    assert (drawn("dissect_fat", 0.5) != plain).any()
