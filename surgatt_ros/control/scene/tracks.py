"""Which instrument is which.

Perception matches instruments from one picture to the next. These tracks last beyond the picture,
and their ports beyond an exchange.
"""

import math

import numpy as np

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.depth import DepthFilter
from surgatt_ros.control.scene.geometry import CameraPose
from surgatt_ros.control.scene.measurement import Measurement, measure
from surgatt_ros.control.scene.ports import Ports, fits, hands
from surgatt_ros.control.scene.scene import SceneInstrument
from surgatt_ros.control.scene.track import HIDDEN_S, JUMP, Track
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Observation

_MAX_INSTRUMENTS = 4  # In one frame: the attended one, and the most confident of the rest.
_MIN_CONFIDENCE = 0.4  # Of those others.
_MEMORY_S = 30.0  # For which an instrument is kept that has gone over the picture's edge.
_MISSED_S = 0.2  # A few frames, in which perception may miss what is in view.


class Tracks:
    """Every instrument that was seen lately."""

    def __init__(self, trocar: Array, shaft_diameter_m: float, tissue_distance_m: float) -> None:
        self._trocar, self._diameter_m, self._guess_m = trocar, shaft_diameter_m, tissue_distance_m
        self._ports = Ports()
        self.all: list[Track] = []
        self.work: Track | None = None
        """The one that had the attention last."""
        self.nearness = 1.0
        """How many times nearer than its guess a point moves as the picture has been seen to."""
        self._reach_m: float | None = None  # Of the last work whose depth was known.
        self._time_s = 0.0

    def nearest_points(self, unknown_m: float) -> Array:
        """(N, 3) places that instruments may take up. One of unknown depth may be this near."""
        points = (one.nearest_points(unknown_m) for one in self._seen_within(HIDDEN_S))
        return np.vstack([np.zeros((0, 3)), *points])

    def describe(self, work: Track | None, camera: CameraPose) -> tuple[SceneInstrument, ...]:
        """What a policy is told of them. One that leads to no port is none, unless it works."""
        real = [track for track in self.all if track.port.is_real or track is work]
        named = hands([track.port for track in real], self._trocar, camera.rotation[:, 0])
        pairs = zip(real, named, strict=True)
        return tuple(track.describe(hand, track is work, self._time_s) for track, hand in pairs)

    def update(self, frame: Observation, lens: Camera, camera: CameraPose) -> None:
        """Take a frame. If its target is not valid, no instrument has the attention."""
        time_s, work = frame.stamp_s, self.work
        is_named = any(one.id == frame.attended_id for one in frame.instruments)
        if work and work.id and not is_named and 0 <= time_s - work.seen_s < _MISSED_S:
            return  # The target's box is not its tip, and would look like a move.
        elapsed_s, self._time_s = time_s - self._time_s, time_s
        self.all = [track for track in self._seen_within(_MEMORY_S) if track.missing_s <= HIDDEN_S]
        found = self._take([measure(one, lens, frame.aspect, camera) for one in _chosen(frame)])
        has_rival = any(track.port.is_real for track in self._seen_within(HIDDEN_S))
        if frame.valid and (found[0].port.is_real or not has_rival):
            self.work = work = found[0]
            if work.depth.is_known:
                self._reach_m = math.dist(work.tip_m.tolist(), self._trocar.tolist())
        for track in self.all:
            track.in_view = time_s - track.seen_s < _MISSED_S
            if track not in found:
                track.miss(camera, elapsed_s)
            if work and frame.valid and track is not work:
                track.accompany(work, elapsed_s)

    def _seen_within(self, span_s: float) -> list[Track]:
        return [track for track in self.all if 0 <= self._time_s - track.seen_s <= span_s]

    def _take(self, measurements: list[Measurement]) -> list[Track]:
        """The track of each, which may be a new one."""
        present = {seen.instrument.id for seen in measurements}
        free, matches = self._seen_within(HIDDEN_S), []
        for seen in measurements:
            if track := _match(seen, free, present):
                free.remove(track)
                track.update(seen, self._time_s, self.nearness)
            matches.append(track)
        pairs = list(zip(matches, measurements, strict=True))
        for track, seen in pairs:
            if track and track.port.seen_s < HIDDEN_S:
                self._succeed(track, seen)
        return [track or self._start(seen) for track, seen in pairs]

    def _succeed(self, track: Track, seen: Measurement) -> None:
        """A new port proves to be a known one, once what had that has gone from the picture."""
        for lost in self.all:
            is_gone = self._time_s - lost.seen_s > _MISSED_S
            if is_gone and lost.port.id < track.port.id and fits(lost.port, seen):
                track.port = lost.port
                self.all.remove(lost)
                return

    def _start(self, seen: Measurement) -> Track:
        """A new track. It takes the place of any that went out of view from the same port."""
        port = self._ports.of(seen, [track.port for track in self._seen_within(_MISSED_S)])
        assumed = seen.camera.position + seen.ray * self._guess_m
        reach_m = self._reach_m or math.dist(assumed.tolist(), self._trocar.tolist())
        new = Track(seen, port, DepthFilter(self._trocar, self._diameter_m, reach_m), self._time_s)
        others = [track for track in self.all if track.port is not port]
        self.all = [*others[1 - 4 * _MAX_INSTRUMENTS :], new]
        return new


def _chosen(frame: Observation) -> list[Instrument]:
    """The attended one first. If none is named, it is the target's box, which may be moving."""
    if not frame.valid:
        return list(frame.instruments[:_MAX_INSTRUMENTS])
    box = Box(*frame.box)
    attended = next((one for one in frame.instruments if one.id == frame.attended_id), None)
    others = [
        one
        for one in frame.instruments
        if one.confidence >= _MIN_CONFIDENCE
        and (one.id != attended.id if attended else not one.box.contains(box.x, box.y))
    ]
    others.sort(key=lambda one: -one.confidence)
    attended = attended or Instrument(0, box, frame.confidence, (box.x, box.y), moving=True)
    return [attended, *others][:_MAX_INSTRUMENTS]


def _match(seen: Measurement, tracks: list[Track], present: set[int]) -> Track | None:
    """By its id, unless its shaft shows that two have crossed, and swapped their ids.

    A new id continues a track that has lost its own nearby, as after a dropout.
    """
    same = next((track for track in reversed(tracks) if track.id == seen.instrument.id), None)
    if same and not _leads_elsewhere(seen, same):
        return same
    gaps = {
        track: abs(seen.camera.project(track.tip_m)[0] - seen.place)
        for track in tracks
        if (fits(track.port, seen) if same else track.id not in present)
        and not _leads_elsewhere(seen, track)
    }
    return min((t for t in gaps if gaps[t] < JUMP), key=gaps.__getitem__, default=same)


def _leads_elsewhere(seen: Measurement, track: Track) -> bool:
    return abs(track.port.miss_rad(seen)) > math.pi / 2
