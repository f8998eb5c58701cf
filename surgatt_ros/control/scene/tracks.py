"""The instruments as points in the base frame, where they stay put as the scope moves."""

import math

import numpy as np

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.depth import Depth, Rangefinder
from surgatt_ros.control.scene.passage import Passage
from surgatt_ros.control.scene.view import Eye, Sighting, sight, unit
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Observation

MAX_INSTRUMENTS = 4
"""The attended one, and the most confident of the rest."""
_MEMORY_S, _GAP_S, _MISSED_S = 2.0, 0.5, 0.2
_FILTER_S, _DRIFT_S = 0.22, 0.5
_JUMP = 0.15  # Image widths. Any further, and it is no motion but another place.
_SPAN_S = 2.0
_MIN_CONFIDENCE = 0.4
_MIN_FRAME_S = 0.005
_TREMOR_M_S = 0.002
_SHAFT_M = np.arange(0, 0.05, 0.004)[:, None]
_SHAFT_SLOPE = 0.5  # A shaft comes from a port beside the scope's, and so nears the camera.


class Track:
    def __init__(self, seen: Sighting, eye: Eye, finder: Rangefinder, time_s: float) -> None:
        self.instrument, self._finder = seen.instrument, finder
        self.born_s = self.seen_s = time_s
        self._span = seen.span
        seen = self._trusted(seen, eye, 0.0)
        self.depth: Depth = finder.update(seen, eye, time_s, _MIN_FRAME_S, 0.0)
        """When it was last seen."""
        self.point: Array = eye.position + seen.ray * self.depth.metres
        self.velocity: Array = np.zeros(3)
        self.drift: Array = np.zeros(3)
        """The velocity, without the strokes of the work."""
        self.body, self.passage = seen.body, Passage()
        self._has_jumped, self._last = False, (seen, eye)

    def nearest_points(self, unknown_m: float) -> Array:
        """Places that the instrument may take up, from as near to the camera as it may be."""
        (seen, eye), (depth_m, error) = self._last, self.depth
        near_m = depth_m * math.exp(-2 * error) if self.depth.is_known else unknown_m
        tips = eye.position + np.linspace(near_m, max(depth_m, 2 * near_m), 8)[:, None] * seen.ray
        up_shaft = eye.rotation.dot((seen.shaft.real, seen.shaft.imag, -_SHAFT_SLOPE))
        return (tips[:, None] + _SHAFT_M * up_shaft * bool(seen.shaft)).reshape(-1, 3)

    def update(self, seen: Sighting, eye: Eye, time_s: float) -> None:
        elapsed_s = max(time_s - self.seen_s, _MIN_FRAME_S)
        if elapsed_s > _GAP_S:
            self.velocity = self.drift = np.zeros(3)
        before, depth_m = eye.project(self.point)
        width_m = depth_m / eye.field.focal
        is_jump = abs(eye.project(eye.position + seen.ray)[0] - before) > _JUMP + elapsed_s
        if is_jump and not self._has_jumped:  # One wild frame is passed over.
            self._has_jumped = True
            return
        self.instrument, self.seen_s, self._has_jumped = seen.instrument, time_s, False
        if is_jump:
            self._finder.lose_place(width_m * _JUMP * 2)
        speed_m_s = max(math.sqrt(self.drift.dot(self.drift)) - _TREMOR_M_S, 0.0)
        seen = self._trusted(seen, eye, elapsed_s)
        self.depth = self._finder.update(seen, eye, time_s, elapsed_s, speed_m_s)
        self._last = seen, eye

        # A new depth slides the point along its line of sight, and is no motion.
        point = self.point + self.velocity * elapsed_s - eye.position
        point *= self.depth.metres / eye.project(eye.position + point)[1]
        surprise = seen.ray * self.depth.metres - point
        kept = 0.0 if is_jump else math.exp(-elapsed_s / _FILTER_S)
        self.point = eye.position + point + surprise * (1 - kept**2)
        self.velocity = (self.velocity + surprise * ((1 - kept) ** 2 / elapsed_s)) * (not is_jump)
        self.drift = self.velocity + (self.drift - self.velocity) * math.exp(-elapsed_s / _DRIFT_S)
        self.body = seen.body + (self.body - seen.body) * kept
        step = eye.project(self.point)[0] - before
        self.passage.update(step, seen.shaft, self._finder.reading, elapsed_s)

    def _trusted(self, seen: Sighting, eye: Eye, elapsed_s: float) -> Sighting:
        """Without what the picture cuts off. The box shrinks then, so its earlier span counts."""
        place = eye.project(eye.position + seen.ray)[0]
        if abs(seen.span) > abs(self._span):
            self._span = seen.span
        span = unit(seen.span) * abs(self._span)
        if eye.field.edge(place + span) > 1:
            return seen._replace(diameters_away=0.0, size=0.0)
        self._span += (seen.span - self._span) * -math.expm1(-elapsed_s / _SPAN_S)
        return seen


class Tracks:
    """Every instrument that was seen lately."""

    def __init__(self, trocar: Array, shaft_diameter_m: float, tissue_distance_m: float) -> None:
        self._trocar, self._diameter_m, self._guess_m = trocar, shaft_diameter_m, tissue_distance_m
        self.all: list[Track] = []
        self.work: Track | None = None
        """The one that had the attention last."""
        self._reach_m: float | None = None
        """Of the last work whose depth was known."""

    def nearest_points(self, unknown_m: float) -> Array:
        """(N, 3) places that instruments may take up. One of unknown depth may be this near."""
        return np.vstack([np.zeros((0, 3)), *(one.nearest_points(unknown_m) for one in self.all)])

    def update(self, target: Observation, camera: Camera, eye: Eye) -> None:
        """Take a frame. If its target is not valid, no instrument has the attention."""
        time_s = target.stamp_s
        self.all = [track for track in self.all if 0 <= time_s - track.seen_s <= _MEMORY_S]
        is_named = any(one.id == target.attended_id for one in target.instruments)
        work = self.work
        if work and work.instrument.id and not is_named and 0 <= time_s - work.seen_s < _MISSED_S:
            return  # The target's box is not its tip, and would look like a move.
        instruments = _instruments(target)
        present = {instrument.id for instrument in instruments}
        free, found = list(self.all), []
        for instrument in instruments:
            seen = sight(instrument, camera, target.aspect, eye)
            if track := _match(seen, eye, free, present):
                free.remove(track)
                track.update(seen, eye, time_s)
            else:
                self.all.append(track := Track(seen, eye, self._finder(seen, eye), time_s))
            found.append(track)
        del self.all[: -4 * MAX_INSTRUMENTS]
        if target.valid:
            self.work = work = found[0]
            if work.depth.is_known:
                self._reach_m = math.dist(work.point.tolist(), self._trocar.tolist())

    def _finder(self, seen: Sighting, eye: Eye) -> Rangefinder:
        assumed = eye.position + seen.ray * self._guess_m
        guess_m = self._reach_m or math.dist(assumed.tolist(), self._trocar.tolist())
        return Rangefinder(self._trocar, self._diameter_m, guess_m)


def _instruments(target: Observation) -> list[Instrument]:
    """The attended one first. If none is named, it is the target's box, which may be moving."""
    if not target.valid:
        return list(target.instruments[:MAX_INSTRUMENTS])
    box = Box(*target.box)
    attended = next((one for one in target.instruments if one.id == target.attended_id), None)
    others = [
        one
        for one in target.instruments
        if one.confidence >= _MIN_CONFIDENCE
        and (one.id != attended.id if attended else not one.box.contains(box.x, box.y))
    ]
    others.sort(key=lambda one: -one.confidence)
    attended = attended or Instrument(0, box, target.confidence, (box.x, box.y), moving=True)
    return [attended, *others][:MAX_INSTRUMENTS]


def _match(seen: Sighting, eye: Eye, tracks: list[Track], present: set[int]) -> Track | None:
    """By its id. A new id continues a track that has lost its own nearby, as after a dropout."""
    if same := [track for track in tracks if track.instrument.id == seen.instrument.id]:
        return same[-1]
    place = eye.project(eye.position + seen.ray)[0]
    gaps = {
        track: abs(eye.project(track.point)[0] - place)
        for track in tracks
        if track.instrument.id not in present
    }
    return min((t for t in gaps if gaps[t] < _JUMP), key=gaps.__getitem__, default=None)
