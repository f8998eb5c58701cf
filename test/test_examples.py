"""The worked examples do what they say. `Midpoint` also runs through the nodes and in a study."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from assisting import LEFT_PORT, Hand, Theatre
from reading import blocks

from surgatt_ros.api import Attention
from surgatt_ros.control.policies.checking import checked
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Background

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[1] / "examples"


class InThisProcess:
    def __init__(self, path, name):
        policy = runpy.run_path(str(path))[name]()
        self.view = lambda scene: checked(policy.view(scene), scene)


@pytest.mark.parametrize("is_the_readmes", [False, True])
def test_midpoint_is_centred_from_inside_the_assistants_dead_zone(tmp_path, is_the_readmes):
    (readmes := tmp_path / "midpoint.py").write_text("\n".join(blocks("README.md", "python")))
    path = readmes if is_the_readmes else EXAMPLES / "midpoint.py"
    theatre = Theatre(Hand((0, 20, 0, 150)), Hand((0, 4, 6, 150), port=LEFT_PORT, passive=True))
    theatre.planner.policy = InThisProcess(path, "Midpoint")
    theatre.run(3)
    assert 0.12 < abs(np.mean(theatre.places[0])) < 0.2
    assert abs(np.mean(theatre.places[-1])) < 0.05


def test_intention_chooses_the_distance_and_holds_the_site():
    theatre = Theatre(Hand((1, 0, 0, 150), (2, 10, 0, 150)))
    policy, views = InThisProcess(EXAMPLES / "by_intention.py", "ByIntention"), []
    for label in ("clip_cystic_duct", "cut_cystic_duct", "pack_gallbladder", ""):
        theatre.planner.on_intention(label, theatre.now)
        theatre.run(0.6)
        views.append(policy.view(theatre.planner.scene.describe()))
    assert [view.distance_m for view in views] == [0.045, 0.045, 0.09, 0.06]
    assert (views[0].point_m == views[1].point_m).all()
    assert np.linalg.norm(views[3].point_m - views[0].point_m) > 0.005


def held_by_hand(place, gain_hz):
    """The work jumps every 8 s, and a person pans after it until it is in its place again."""
    view, size = np.zeros(2), np.array([1, 9 / 16])
    for frame in range(1000):
        error = np.array([0.2, 0.05]) * (frame // 200 % 2) - view
        tip = tuple(0.5 + (place + error) / size)
        seen = {"x": 0.5, "y": 0.5, "box": Box(*tip, 0.1, 0.1), "image_size": (640, 360)}
        seen |= {"instruments": (Instrument(1, seen["box"], 1.0, tip),), "attended_id": 1}
        background = Background(*-view / size, 1)
        yield Attention(time_s=frame / 25, valid=True, confidence=1, background=background, **seen)
        view += error * gain_hz / 25


def test_fit_finds_a_persons_habits_and_the_policy_keeps_them(tmp_path):
    script = shutil.copy(EXAMPLES / "fitted.py", tmp_path)
    habits = runpy.run_path(script)["fit"]([held_by_hand((0.12, -0.05), 1.2)])
    assert habits["place"] == pytest.approx([0.12, -0.05], abs=0.005)
    assert habits["gain_hz"] == pytest.approx(1.2, rel=0.15)
    (tmp_path / "fitted.json").write_text(json.dumps(habits))
    theatre = Theatre(Hand((0, -10, 0, 150)))
    theatre.planner.policy = InThisProcess(script, "Fitted")
    theatre.run(4)
    assert abs(theatre.places[-1][0] - (0.12 - 0.05j)) < 0.05
