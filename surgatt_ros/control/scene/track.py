"""One instrument as a point in the base frame, where it stays put as the scope moves."""

import math

import numpy as np

from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.depth import Depth, DepthFilter
from surgatt_ros.control.scene.geometry import CameraPose, unit
from surgatt_ros.control.scene.measurement import Measurement
from surgatt_ros.control.scene.ports import Port
from surgatt_ros.control.scene.scene import Leaving, SceneInstrument
from surgatt_ros.control.scene.withdrawal import Withdrawal

HIDDEN_S = 2.0
"""For which an instrument is kept that is hidden, withdrawn, or not where it should show."""
JUMP = 0.15
"""In image widths. Any further, and it is no motion but another place."""
_WANDER_M_S = 0.005  # How fast the place of one that is out of view grows uncertain.
_GAP_S = 0.5  # After so long out of view, its speed is not known.
_FILTER_S = 0.22  # The time constant of a tip's position and velocity.
_DRIFT_S = 0.5  # That of its velocity without the strokes of the work.
_HABIT_S = 3.0  # That of the size of those strokes.
_SPAN_S = 2.0  # That of the working end's length.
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

    def least_reach_m(self, time_s: float) -> float:
        """How near the trocar its tip may be by then. Out of sight, it is taken to go on."""
        unseen_s = min(time_s - self.seen_s, HIDDEN_S)
        return self._depths.least_reach_m(self.tip_m + self.drift_m_s * unseen_s)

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
        is_jump = abs(seen.place - before) > JUMP + elapsed_s
        if is_jump and not self._has_jumped:  # One wild frame is passed over.
            self._has_jumped = True
            return
        self.seen_s, self.missing_s, self._has_jumped = time_s, 0.0, False
        self.port.update(seen, elapsed_s)
        if is_jump:
            self._depths.lose_place(2 * JUMP * depth_m / camera.field.focal)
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
        elif self.is_in_step and work.seen_s - self.seen_s < HIDDEN_S:
            self.tip_m = self.tip_m + work.velocity_m_s * elapsed_s

    def _trusted(self, seen: Measurement, elapsed_s: float) -> Measurement:
        """Without what the picture cuts off. The box shrinks then, so its earlier span counts."""
        if abs(seen.span) > abs(self._span):
            self._span = seen.span
        if seen.camera.field.edge(seen.place + unit(seen.span) * abs(self._span)) > _WHOLE:
            return seen._replace(diameters_away=0.0, size=0.0)
        self._span += (seen.span - self._span) * -math.expm1(-elapsed_s / _SPAN_S)
        return seen
