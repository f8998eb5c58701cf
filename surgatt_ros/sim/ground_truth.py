"""What a faultless perception would report, so that a run can isolate the controller."""

import math
from collections import deque
from dataclasses import replace
from itertools import count

import numpy as np

from surgatt_ros.control.robot import Array
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import NO_INSTRUMENT, Background, Landmark, Observation
from surgatt_ros.sim.scene import optics, truth
from surgatt_ros.sim.scene.instruments import WORKING_END_M
from surgatt_ros.sim.scene.world import FRAME_S, Scene, State

_LATELY_S = 1.0  # An instrument counts as moving if within this time
_MOVED_M = 0.001  # it has gone this far, which is more than an idle stroke.
_RADII = optics.CIRCLE_RADIUS, optics.CIRCLE_RADIUS * optics.WIDTH / optics.HEIGHT
_CELL = 0.09  # In image widths. Each has one landmark, as in perception.
_LANDMARKS = 6000  # Points of the site that may serve as one.
_STAYS = 1.15  # A landmark lasts while it is no more than this many times as far as its neighbours.


class GroundTruth:
    """Give it each frame's state in turn. An instrument that comes back has a new id."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._new_ids = scene, count(1)
        self._ids: dict[int, int] = {}
        self._lately: deque[Array] = deque(maxlen=round(_LATELY_S / FRAME_S))
        surface = scene.surface_m[:: len(scene.surface_m) // _LANDMARKS + 1]
        self._points = surface @ scene.body.rotation.T + scene.body.translation
        self._followed, self._places = np.zeros(0, int), np.zeros((0, 2))
        self._background = Background(0.0, 0.0, 1)

    def observe(self, state: State, time_s: float) -> Observation:
        """Its box is about the working instrument's end, and is valid while that is in view."""
        scene = self._scene
        self._lately.append(state.tips)
        moved_m = np.linalg.norm(np.ptp(self._lately, axis=0), axis=1)
        places = optics.project(np.array([state.camera.actInv(tip) for tip in state.tips]))
        tips = truth.fractions(optics.project(truth.very_tips(scene, state))).clip(0, 1).tolist()
        seen = {
            index: tool
            for index, (_, tool) in enumerate(truth.sightings(scene, state))
            if tool and optics.is_in_view(places[index])
        }
        self._ids = {index: self._ids.get(index) or next(self._new_ids) for index in seen}
        instruments = [
            Instrument(
                self._ids[index],
                tool.box,
                1.0,
                tuple(tips[index]),
                tool.shaft,
                tool.shaft_width,
                passive=tool.name == "grasper",
                moving=bool(moved_m[index] > _MOVED_M),
            )
            for index, tool in seen.items()
        ]
        working = scene.scenario.working_at(scene.scenario.wrapped(time_s))
        nothing = Observation(
            stamp_s=time_s,
            valid=False,
            confidence=0.0,
            centroid=(0.5, 0.5),
            box=(0.5, 0.5, 0.0, 0.0),
            aspect=optics.WIDTH / optics.HEIGHT,
            reason=NO_INSTRUMENT,
            radii=_RADII,
            instruments=tuple(instruments),
            landmarks=self._landmarks(state),
            background=self._background,
        )
        if not optics.is_in_view(places[working]):
            return nothing
        side = WORKING_END_M / math.dist(state.tips[working], state.camera.translation)
        width, height = (side * optics.FOCAL_PX / pixels for pixels in optics.SIZE)
        x, y = truth.fractions(places[working]).tolist()
        return replace(
            nothing,
            valid=True,
            confidence=1.0,
            centroid=(x, y),
            box=Box(x, y, width, height),
            reason="",
            attended_id=self._ids.get(working, 0),
        )

    def _landmarks(self, state: State) -> tuple[Landmark, ...]:
        """The nearest point in each cell of the picture, since no other hides that.

        The background goes as far as the last frame's have gone.
        """
        points = (self._points - state.camera.translation) @ state.camera.rotation
        ids = np.flatnonzero(optics.is_in_view(places := optics.project(points)))
        if len(self._followed):
            steps = truth.fractions(places[self._followed]) - self._places
            gone = self._background[:2] + np.median(steps, axis=0)
            self._background = Background(float(gone[0]), float(gone[1]), 1)
        depths_m = points[ids, 2] / np.where(np.isin(ids, self._followed), _STAYS, 1.0)
        ids = ids[np.argsort(depths_m)]
        cells = np.floor(places[ids] / _CELL).dot((1, 100))
        self._followed = ids = ids[np.unique(cells, return_index=True)[1]]
        self._places = truth.fractions(places[ids])
        return tuple(map(Landmark, ids.tolist(), *self._places.T.tolist()))
