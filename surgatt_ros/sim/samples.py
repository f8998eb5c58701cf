"""Labelled renders to train on: random views of the scene, with the instruments anywhere."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.sim.scene import optics, tissue
from surgatt_ros.sim.scene.instruments import Instrument
from surgatt_ros.sim.scene.scenario import Scenario
from surgatt_ros.sim.scene.world import OUTSIDE_FRAME_S, STEP_S, Scene
from surgatt_ros.sim.simulation import open_engine

_REACH = np.array([0.4, 0.25, 0.02, 0.5])
"""From the ECM's home: yaw, pitch, insertion and roll."""
_SCATTER_MM = np.array([36.0, 21.0])
_WITHDRAWN_SHARES = (0.4, 0.2)
_UNCLEAR_SHARE = (0.02, 0.45)
"""With this much of its end in view, an instrument is neither there nor gone."""
_MARGIN = 0.012
_MAX_SMOKE = 0.5


class Sample(NamedTuple):
    image: Pixels
    boxes: dict[str, Box]
    """The end of each instrument in view, by its name."""


def render_samples(engine_name: str, seed: int, count: int) -> Iterator[Sample]:
    """Views of one seed's anatomy."""
    scene, rng = Scene(Robot("ecm"), Scenario.load("step"), seed), np.random.default_rng(seed)
    with closing(open_engine(engine_name, scene)) as engine:
        while count:
            joints = scene.start + _REACH * rng.uniform(-1, 1, len(_REACH))
            middle = tissue.place_along(scene.body.rotation.T @ scene.robot.tip(joints).shaft)
            tools = []
            for tool, share in zip(scene.instruments, _WITHDRAWN_SHARES, strict=True):
                right, down = middle + _SCATTER_MM * rng.uniform(-1, 1, 2)
                place = scene.tissue.point(right, down, rng.uniform(3, 18))
                *aim, _ = tool.joints(place, 1.0 * (rng.random() < share))
                tools.append([*aim, rng.uniform(-np.pi, np.pi)])
            state = engine.advance(np.append(joints, tools), round(OUTSIDE_FRAME_S / STEP_S))
            boxes = {}
            for tool, tip, (yaw, pitch, _, roll) in zip(
                scene.instruments, state.tips, tools, strict=True
            ):
                turn = pin.exp3(np.array([0, yaw, 0])) @ pin.exp3(np.array([pitch, 0, 0]))
                axes = scene.body.rotation @ turn @ pin.exp3(np.array([0, 0, roll]))
                places = _end_in_image(tool, state.camera.inverse() * pin.SE3(axes, tip))
                seen = optics.is_in_view(places)
                if seen.mean() > _UNCLEAR_SHARE[1]:
                    boxes[tool.name] = _around(places[seen])
                elif seen.mean() > _UNCLEAR_SHARE[0]:
                    break
            else:
                smoke = max(0.0, rng.uniform(-4, 1) * _MAX_SMOKE)
                yield Sample(scene.optics.develop(engine.render("scope"), smoke), boxes)
                count -= 1


def _end_in_image(tool: Instrument, pose: pin.SE3) -> Array:
    points = np.vstack([part.points.reshape(-1, 3) for part in tool.end])
    return optics.project(points @ pose.rotation.T + pose.translation)


def _around(places: Array) -> Box:
    edges = np.array([places.min(0) - _MARGIN, places.max(0) + _MARGIN])
    fractions = 0.5 + edges * (1, optics.WIDTH / optics.HEIGHT)
    return Box.from_corners(*fractions.clip(0, 1).ravel().tolist())
