"""The instruments as points in the base frame, where they stay put as the scope moves.

Perception matches instruments from one picture to the next. These tracks last beyond the picture,
and their ports beyond an exchange.
"""

import math

import numpy as np

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.depth import Depth, DepthFilter
from surgatt_ros.control.scene.geometry import CameraPose, unit
from surgatt_ros.control.scene.measurement import Measurement, measure
from surgatt_ros.control.scene.ports import Port, Ports, fits, hands
from surgatt_ros.control.scene.scene import Leaving, SceneInstrument
from surgatt_ros.control.scene.withdrawal import Withdrawal
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Observation

_MAX_INSTRUMENTS = 4  # In one frame: the attended one, and the most confident of the rest.
_MIN_CONFIDENCE = 0.4  # Of those others.
_MEMORY_S = 30.0  # For which an instrument is kept that has gone over the picture's edge,
_HIDDEN_S = 2.0  # and any other: one that is hidden, withdrawn, or not where it should show.
_WANDER_M_S = 0.005  # How fast the place of one that is out of view grows uncertain.
_GAP_S = 0.5  # After so long out of view, its speed is not known.
_MISSED_S = 0.2  # A few frames, in which perception may miss what is in view.
_FILTER_S = 0.22  # The time constant of a tip's position and velocity.
_DRIFT_S = 0.5  # That of its velocity without the strokes of the work.
_HABIT_S = 3.0  # That of the size of those strokes.
_SPAN_S = 2.0  # That of the working end's length.
_JUMP = 0.15  # In image widths. Any further, and it is no motion but another place.
_EDGE = 0.7  # Where 1 is the picture's edge. Further out, the working end begins to be cut off.
_WHOLE = 0.92  # A box that reaches further out may be cut off, and its shaft unseen.
_MIN_FRAME_S = 0.005  # Frames whose stamps are nearer count as this far apart.
_TREMOR_M_S = 0.002  # Of a hand that holds still.
_TRAVEL_M_S = 0.005  # Of one that goes somewhere.
_SHAFT_M = np.arange(0, 0.05, 0.004)[:, None]  # Points up a shaft, from the tip.
_SHAFT_SLOPE = 0.5  # A shaft comes from a port beside the scope's, and so nears the camera.


class Track:
    """One instrument. Its tip is followed by an alpha-beta filter, and its depth by its own."""

    def __init__(self, seen: Measurement, port: Port, depths: DepthFilter, time_s: float) -> None:
        self.port = port
        port.update(seen, _MIN_FRAME_S)
        self._depths, self._span, self._has_jumped = depths, seen.span, False
        self._last = self._trusted(seen, 0.0)
        self.born_s = self.seen_s = time_s
        self.depth: Depth = depths.update(self._last, time_s, _MIN_FRAME_S, 0.0)
        """With its uncertainty, when it was last seen."""
        self.tip_m: Array = seen.camera.position + seen.ray * self.depth.metres
        self.velocity_m_s: Array = np.zeros(3)
        self.drift_m_s: Array = np.zeros(3)
        """The velocity, without the strokes of the work."""
        self._stroke_m2_s2 = 0.0
        self.body = seen.body
        """From the tip to the middle of the working end, in the picture."""
        self.withdrawal = Withdrawal()
        self.in_view = True
        self.missing_s = 0.0
        """For how long it has been out of view, without having gone over the edge."""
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

    def miss(self, camera: CameraPose, elapsed_s: float) -> None:
        """Take a frame that does not show it."""
        is_beyond = self.was_at_edge and camera.field.edge(camera.project(self.tip_m)[0]) > _EDGE
        if not is_beyond or self.withdrawal.verdict is Leaving.SURELY:
            self.missing_s += elapsed_s

    def describe(self, hand: str, is_working: bool, time_s: float) -> SceneInstrument:
        """What a policy is told of it."""
        seen, (depth_m, error) = self._last.instrument, self.depth
        return SceneInstrument(
            id=self.port.id,
            hand=hand,
            tip_m=self.tip_m.copy(),
            in_view=self.in_view,
            working=is_working,
            type=seen.type,
            passive=seen.passive,
            port_m=self.port.place_m,
            error_m=math.hypot(depth_m * min(error, 1.0), _WANDER_M_S * (time_s - self.seen_s)),
            has_depth=self.depth.is_known,
            velocity_m_s=self.velocity_m_s,
            drift_m_s=self.drift_m_s,
            stroke_m_s=math.sqrt(self._stroke_m2_s2),
            body=self.body,
            since_s=self.born_s,
            seen_s=self.seen_s,
            went_over_edge=bool(seen.id) and self.was_at_edge,
            leaving=self.withdrawal.verdict,
            in_step=self.is_in_step,
        )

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
        self.seen_s, self.missing_s, self._has_jumped = time_s, 0.0, False
        self.port.update(seen, elapsed_s)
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
        self.velocity_m_s, stroke = velocity, math.dist(velocity, self.drift_m_s)
        self._stroke_m2_s2 += (stroke**2 - self._stroke_m2_s2) * -math.expm1(-elapsed_s / _HABIT_S)
        self.body = seen.body + (self.body - seen.body) * kept
        step = camera.project(self.tip_m)[0] - before
        self.withdrawal.update(step, seen.shaft, self._depths.reading, elapsed_s)

    def accompany(self, work: "Track", elapsed_s: float) -> None:
        """One that travelled along with the work is taken to keep up with it out of sight."""
        if self.seen_s == work.seen_s:
            own, other = self.drift_m_s, work.drift_m_s
            fastest = max(own.dot(own), other.dot(other))
            least = _TRAVEL_M_S**2 + work._stroke_m2_s2  # A stroke drags the tissue, and it, along.
            self.is_in_step = bool(own.dot(other) > max(least, fastest / 3))
        elif self.is_in_step and work.seen_s - self.seen_s < _HIDDEN_S:
            self.tip_m = self.tip_m + work.velocity_m_s * elapsed_s

    def _trusted(self, seen: Measurement, elapsed_s: float) -> Measurement:
        """Without what the picture cuts off. The box shrinks then, so its earlier span counts."""
        if abs(seen.span) > abs(self._span):
            self._span = seen.span
        if seen.camera.field.edge(seen.place + unit(seen.span) * abs(self._span)) > _WHOLE:
            return seen._replace(diameters_away=0.0, size=0.0)
        self._span += (seen.span - self._span) * -math.expm1(-elapsed_s / _SPAN_S)
        return seen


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
        points = (one.nearest_points(unknown_m) for one in self._seen_within(_HIDDEN_S))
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
        self.all = [track for track in self._seen_within(_MEMORY_S) if track.missing_s <= _HIDDEN_S]
        found = self._take([measure(one, lens, frame.aspect, camera) for one in _chosen(frame)])
        has_rival = any(track.port.is_real for track in self._seen_within(_HIDDEN_S))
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
        free, matches = self._seen_within(_HIDDEN_S), []
        for seen in measurements:
            if track := _match(seen, free, present):
                free.remove(track)
                track.update(seen, self._time_s, self.nearness)
            matches.append(track)
        pairs = list(zip(matches, measurements, strict=True))
        for track, seen in pairs:
            if track and track.port.seen_s < _HIDDEN_S:
                self._succeed(track, seen)
        return [track or self._start(seen) for track, seen in pairs]

    def _succeed(self, track: Track, seen: Measurement) -> None:
        """A new port proves to be a known one, once what had that has gone from the picture."""
        for lost in self.all:
            if not lost.in_view and lost.port.id < track.port.id and fits(lost.port, seen):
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
    return min((t for t in gaps if gaps[t] < _JUMP), key=gaps.__getitem__, default=same)


def _leads_elsewhere(seen: Measurement, track: Track) -> bool:
    return abs(track.port.miss_rad(seen)) > math.pi / 2
