"""The instruments as points in the base frame, where they stay put as the scope moves.

Perception matches instruments from one picture to the next. These tracks last beyond the picture.
"""

import math

import numpy as np

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.depth import Depth, DepthFilter
from surgatt_ros.control.scene.geometry import CameraPose, unit
from surgatt_ros.control.scene.measurement import Measurement, measure
from surgatt_ros.control.scene.withdrawal import Withdrawal
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Observation

_MAX_INSTRUMENTS = 4  # In one frame: the attended one, and the most confident of the rest.
_MIN_CONFIDENCE = 0.4  # Of those others.
_MEMORY_S = 2.0  # For which an instrument is kept out of view.
_GAP_S = 0.5  # After so long out of view, its speed is not known.
_MISSED_S = 0.2  # A few frames, in which perception may miss what is in view.
_FILTER_S = 0.22  # The time constant of a tip's position and velocity.
_DRIFT_S = 0.5  # That of its velocity without the strokes of the work.
_SPAN_S = 2.0  # That of the working end's length.
_JUMP = 0.15  # In image widths. Any further, and it is no motion but another place.
_EDGE = 0.7  # Where 1 is the picture's edge. Further out, the working end begins to be cut off.
_MIN_FRAME_S = 0.005  # Frames whose stamps are nearer count as this far apart.
_TREMOR_M_S = 0.002  # Of a hand that holds still.
_TRAVEL_M_S = 0.005  # Of one that goes somewhere.
_SHAFT_M = np.arange(0, 0.05, 0.004)[:, None]  # Points up a shaft, from the tip.
_SHAFT_SLOPE = 0.5  # A shaft comes from a port beside the scope's, and so nears the camera.


class Track:
    """One instrument. Its tip is followed by an alpha-beta filter, and its depth by its own."""

    def __init__(self, seen: Measurement, depths: DepthFilter, time_s: float) -> None:
        self._depths, self._span, self._has_jumped = depths, seen.span, False
        self._last = self._trusted(seen, 0.0)
        self.born_s = self.seen_s = time_s
        self.depth: Depth = depths.update(self._last, time_s, _MIN_FRAME_S, 0.0)
        """With its uncertainty, when it was last seen."""
        self.tip_m: Array = seen.camera.position + seen.ray * self.depth.metres
        self.velocity_m_s: Array = np.zeros(3)
        self.drift_m_s: Array = np.zeros(3)
        """The velocity, without the strokes of the work."""
        self.body = seen.body
        """From the tip to the middle of the working end, in the picture."""
        self.withdrawal = Withdrawal()
        self.in_view = True
        self.is_in_step = False
        """It travels along with the working instrument."""

    @property
    def id(self) -> int:
        """Perception's, when it was last seen. It is 0 for a target that names no instrument."""
        return self._last.instrument.id

    @property
    def passive(self) -> bool:
        """Whether it is a grasper or a bag."""
        return self._last.instrument.passive

    @property
    def was_at_edge(self) -> bool:
        """Whether it was last seen so far out that, if it is gone, it has left the picture."""
        seen = self._last
        return max(map(seen.camera.field.edge, (seen.place, seen.place + seen.body))) > _EDGE

    def nearest_points(self, unknown_m: float) -> Array:
        """Places that the instrument may take up, from as near to the camera as it may be."""
        seen, (depth_m, error) = self._last, self.depth
        near_m = depth_m * math.exp(-2 * error) if self.depth.is_known else unknown_m
        depths_m = np.linspace(near_m, max(depth_m, 2 * near_m), 8)[:, None]
        tips = seen.camera.position + depths_m * seen.ray
        up_shaft = seen.camera.rotation.dot((seen.shaft.real, seen.shaft.imag, -_SHAFT_SLOPE))
        return (tips[:, None] + _SHAFT_M * up_shaft * bool(seen.shaft)).reshape(-1, 3)

    def update(self, seen: Measurement, time_s: float, nearness: float) -> None:
        """Take a frame that shows it. A depth that is only a guess is divided by `nearness`."""
        camera, elapsed_s = seen.camera, max(time_s - self.seen_s, _MIN_FRAME_S)
        if elapsed_s > _GAP_S:
            self.velocity_m_s = self.drift_m_s = np.zeros(3)
        before, depth_m = camera.project(self.tip_m)
        is_jump = abs(seen.place - before) > _JUMP + elapsed_s
        if is_jump and not self._has_jumped:  # One wild frame is passed over.
            self._has_jumped = True
            return
        self.seen_s, self._has_jumped = time_s, False
        if is_jump:
            self._depths.lose_place(2 * _JUMP * depth_m / camera.field.focal)
        speed_m_s = max(math.hypot(*self.drift_m_s.tolist()) - _TREMOR_M_S, 0.0)
        self._last = seen = self._trusted(seen, elapsed_s)
        self.depth = self._depths.update(seen, time_s, elapsed_s, speed_m_s)

        # A new depth slides the tip along its line of sight, and is no motion.
        depth_m = self.depth.metres / (1.0 if self.depth.is_known else nearness)
        expected = self.tip_m + self.velocity_m_s * elapsed_s - camera.position
        expected *= depth_m / camera.project(camera.position + expected)[1]
        surprise = seen.ray * depth_m - expected
        kept = 0.0 if is_jump else math.exp(-elapsed_s / _FILTER_S)
        self.tip_m = camera.position + expected + surprise * (1 - kept**2)
        velocity = (self.velocity_m_s + surprise * ((1 - kept) ** 2 / elapsed_s)) * (not is_jump)
        self.drift_m_s = velocity + (self.drift_m_s - velocity) * math.exp(-elapsed_s / _DRIFT_S)
        self.velocity_m_s = velocity
        self.body = seen.body + (self.body - seen.body) * kept
        step = camera.project(self.tip_m)[0] - before
        self.withdrawal.update(step, seen.shaft, self._depths.reading, elapsed_s)

    def accompany(self, work: "Track", elapsed_s: float) -> None:
        """One that travelled along with the work is taken to keep up with it out of sight."""
        if self.seen_s == work.seen_s:
            own, other = self.drift_m_s, work.drift_m_s
            fastest = max(own.dot(own), other.dot(other))
            self.is_in_step = bool(own.dot(other) > max(_TRAVEL_M_S**2, fastest / 3))
        elif self.is_in_step:
            self.tip_m = self.tip_m + work.velocity_m_s * elapsed_s

    def _trusted(self, seen: Measurement, elapsed_s: float) -> Measurement:
        """Without what the picture cuts off. The box shrinks then, so its earlier span counts."""
        if abs(seen.span) > abs(self._span):
            self._span = seen.span
        if seen.camera.field.edge(seen.place + unit(seen.span) * abs(self._span)) > 1:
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
        self.nearness = 1.0
        """How many times nearer than its guess a point moves as the picture has been seen to."""
        self._reach_m: float | None = None  # Of the last work whose depth was known.
        self._time_s = 0.0

    def nearest_points(self, unknown_m: float) -> Array:
        """(N, 3) places that instruments may take up. One of unknown depth may be this near."""
        return np.vstack([np.zeros((0, 3)), *(one.nearest_points(unknown_m) for one in self.all)])

    def update(self, frame: Observation, lens: Camera, camera: CameraPose) -> None:
        """Take a frame. If its target is not valid, no instrument has the attention."""
        time_s, work = frame.stamp_s, self.work
        self.all = [track for track in self.all if 0 <= time_s - track.seen_s <= _MEMORY_S]
        is_named = any(one.id == frame.attended_id for one in frame.instruments)
        if work and work.id and not is_named and 0 <= time_s - work.seen_s < _MISSED_S:
            return  # The target's box is not its tip, and would look like a move.
        found = self._take(
            [measure(one, lens, frame.aspect, camera) for one in _chosen(frame)], time_s
        )
        if frame.valid:
            self.work = work = found[0]
            if work.depth.is_known:
                self._reach_m = math.dist(work.tip_m.tolist(), self._trocar.tolist())
        for track in self.all:
            track.in_view = time_s - track.seen_s < _MISSED_S
            if work and frame.valid and track is not work:
                track.accompany(work, time_s - self._time_s)
        self._time_s = time_s

    def _take(self, measurements: list[Measurement], time_s: float) -> list[Track]:
        """The track of each, which may be a new one."""
        present = {seen.instrument.id for seen in measurements}
        free, found = list(self.all), []
        for seen in measurements:
            if track := _match(seen, free, present):
                free.remove(track)
                track.update(seen, time_s, self.nearness)
            else:
                assumed = seen.camera.position + seen.ray * self._guess_m
                reach_m = self._reach_m or math.dist(assumed.tolist(), self._trocar.tolist())
                track = Track(seen, DepthFilter(self._trocar, self._diameter_m, reach_m), time_s)
                self.all.append(track)
            found.append(track)
        del self.all[: -4 * _MAX_INSTRUMENTS]
        return found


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
    """By its id. A new id continues a track that has lost its own nearby, as after a dropout."""
    if same := [track for track in tracks if track.id == seen.instrument.id]:
        return same[-1]
    gaps = {
        track: abs(seen.camera.project(track.tip_m)[0] - seen.place)
        for track in tracks
        if track.id not in present
    }
    return min((t for t in gaps if gaps[t] < _JUMP), key=gaps.__getitem__, default=None)
