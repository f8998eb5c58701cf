"""Labelled renders to train on: random views of a scene, with the instruments anywhere."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.robot import Robot
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.instruments import Tool
from surgatt_ros.sim.scene import tissue, truth
from surgatt_ros.sim.scene.scenario import Scenario
from surgatt_ros.sim.scene.world import OUTSIDE_FRAME_S, STEP_S, Scene
from surgatt_ros.sim.simulation import open_engine

_KINDS = (
    ("tissue", "hook", False),
    ("trainer", "right_grasper", True),
    ("tissue", "hook", True),
    ("trainer", "right_grasper", True),
    ("tissue", "hook", False),
    ("trainer", "right_grasper", True),
    ("tissue", "right_grasper", True),
    ("trainer", "hook", True),
)
"""Seeds take these in turn: the setting, the right instrument, and whether the makes vary."""
_REACH_RAD = np.array([0.4, 0.25, 0.0, 0.8])
"""From the ECM's home: yaw, pitch and roll. The distance decides the insertion."""
_DISTANCE_M = {"tissue": (0.03, 0.12), "trainer": (0.045, 0.13)}
_SCATTER = np.array([0.58, 0.34])
"""Of the instruments about the middle of the view, as shares of the distance."""
_WITHDRAWN_SHARE = {"hook": 0.3, "grasper": 0.18}
_UNCLEAR_SHARE = (0.02, 0.45)
"""With this much of its end in view, an instrument is neither there nor gone."""
_MAX_SMOKE = 0.5


class Sample(NamedTuple):
    """A picture, with its labels."""

    image: Pixels
    tools: list[Tool]
    """Each instrument in view."""


def render_samples(engine_name: str, seed: int, count: int) -> Iterator[Sample]:
    """Views of one seed's scene: tissue if it is even, and a box trainer if it is odd."""
    setting, right_one, varied = _KINDS[seed % len(_KINDS)]
    scenario = {
        "format_version": 1,
        "duration_s": 1,
        "setting": setting,
        right_one: [{"time_s": 0}],
    }
    scene = Scene(Robot("ecm"), Scenario.parse(scenario), seed, varied=varied)
    rng = np.random.default_rng(seed)
    with closing(open_engine(engine_name, scene)) as engine:
        for _ in range(count):
            # Outside the search for a clear view, which would otherwise favour the far ones.
            distance_m = rng.uniform(*_DISTANCE_M[setting])
            while True:
                arm, tools = _pose_at_random(scene, distance_m, rng)
                state = engine.advance(np.append(arm, tools), round(OUTSIDE_FRAME_S / STEP_S))
                seen = truth.sightings(scene, state, [roll for *_, roll in tools])
                if not any(_UNCLEAR_SHARE[0] < share <= _UNCLEAR_SHARE[1] for share, _ in seen):
                    break
            smoke = max(0.0, rng.uniform(-4, 1) * _MAX_SMOKE) * (setting == "tissue")
            labels = [tool for share, tool in seen if tool and share > _UNCLEAR_SHARE[1]]
            yield Sample(scene.optics.develop(engine.render("scope"), smoke), labels)


def _pose_at_random(
    scene: Scene, distance_m: float, rng: np.random.Generator
) -> tuple[list[float], list[list[float]]]:
    """The arm's joints, and each instrument's."""
    arm = scene.start + _REACH_RAD * rng.uniform(-1, 1, len(_REACH_RAD))
    tip = scene.robot.tip(arm)
    middle = tissue.place_along(scene.body.rotation.T @ tip.shaft)
    reach_m = np.linalg.norm(scene.site.point(middle[0], middle[1], 0))
    arm[2] += reach_m - distance_m - tip.insertion(scene.trocar)
    tools = []
    for tool in scene.instruments:
        right, down = middle + 1000 * distance_m * _SCATTER * rng.uniform(-1, 1, 2)
        place = scene.site.point(right, down, rng.uniform(4, 4 + 200 * distance_m))
        *aim, _ = tool.joints(place, 1.0 * (rng.random() < _WITHDRAWN_SHARE[tool.kind]))
        tools.append([*aim, rng.uniform(-np.pi, np.pi)])
    return arm.tolist(), tools
