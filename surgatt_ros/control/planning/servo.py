"""What the scope should do: centre the target, keep the horizon level, hold the insertion."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from surgatt_ros.control.camera import MAX_CAMERA_OFFSET_M, Camera, CameraSettings  # noqa: F401
from surgatt_ros.control.robot import Array, Tip
from surgatt_ros.control.scene.scene import Scene
from surgatt_ros.control.status import Reason
from surgatt_ros.data.observation import Observation
from surgatt_ros.settings import Direction, Settings, Vector3

_FILTER_S = 0.03
_CENTROID_LAG_S = 0.14  # The mean age of the boxes in the heatmap.
_MIN_DEPTH_M = 0.005
_INSERTION_GAIN_HZ = 3.0
_HORIZON_GAIN_HZ = 6.0
_HORIZON_WEIGHT = 10.0
_MAX_LEVELLING_RAD_S = 0.25
_PIVOT_WEIGHT = 3.0
_ZOOM_START, _ZOOM_STOP = 0.25, 0.08  # Log ratios of the box's size to the wanted size.


class IntentProfile(Settings):
    zoom: float = Field(1.0, ge=0.5, le=2)
    """Multiplies zoom_box_size, or divides the assistant's working_distance_m."""
    speed: float = Field(1.0, ge=0.1, le=1)
    """Multiplies the speed of tracking."""


class ServoSettings(CameraSettings):
    target_source: Literal["box", "centroid"] = "box"
    """What to centre. The heatmap's centroid is smoother, and lags the box by 140 ms."""
    tissue_distance_m: float = Field(0.06, ge=0.01, le=0.3)
    """The target's depth, unless the assistant knows it. An error changes only the speed."""
    start_error: float = Field(0.10, gt=0, le=0.5)
    """Motion starts when the target is this far off centre, in image widths, for dwell_s."""
    stop_error: float = Field(0.04, gt=0, le=0.5)
    """Motion stops when the target is this near the centre, in image widths."""
    dwell_s: float = Field(0.3, ge=0, le=5)
    """How long the target must stay outside the dead zone."""
    gain_hz: float = Field(5.0, gt=0, le=10)
    """The rate at which the last of the error decays."""
    up: Direction = (0.0, 0.0, 1.0)
    """The direction in the base frame that should be up in the image."""
    level_horizon: bool = True
    """Whether to roll the scope so that the horizon stays level."""
    auto_zoom: bool = False
    """Whether to insert and retract: to keep the box's size, or as the assistant, the distance."""
    zoom_box_size: float = Field(0.18, ge=0.02, le=0.8)
    """The wanted square root of the box's area, in image widths."""
    profiles: dict[str, IntentProfile] = {}
    """`profiles.<intention>.zoom` (0.5 to 2) and `.speed` (0.1 to 1): intent's only effect."""


@dataclass(frozen=True)
class Task:
    """A wish: `rows @ twist == rates`, for the tip's twist in its own frame. Rows carry weights."""

    rows: Array
    rates: Array
    insertion_rate_m_s: float


def pivot_task(velocity: Vector3, insertion_m: float, roll_row: Array, roll_rate: float) -> Task:
    """The task that gives the tip this velocity in its own frame, by pivoting and inserting."""
    rows, weight = np.zeros((3, 6)), _PIVOT_WEIGHT / max(insertion_m, _MIN_DEPTH_M)
    rows[0, 4], rows[1, 3], rows[2] = _PIVOT_WEIGHT, -_PIVOT_WEIGHT, roll_row
    return Task(
        rows, np.array([velocity[0] * weight, velocity[1] * weight, roll_rate]), velocity[2]
    )


class Hysteresis:
    """Turns on after a value has stayed above `start` for a while, and off below `stop`."""

    def __init__(self, start: float, stop: float, dwell_s: float) -> None:
        self._start, self._stop, self._dwell_s = start, stop, dwell_s
        self.reset()

    def reset(self) -> None:
        self.active, self._above_s = False, 0.0

    @property
    def is_dwelling(self) -> bool:
        return self._above_s > 0 and not self.active

    def update(self, value: float, elapsed_s: float) -> bool:
        self._above_s = self._above_s + elapsed_s if value > self._start else 0.0
        self.active = value > self._stop if self.active else self._above_s > self._dwell_s
        return self.active


def _ramp(value: float, low: float, high: float) -> float:
    return min(1.0, max(0.0, (value - low) / (high - low)))


class Servo:
    """Plain centring of the target's box."""

    def __init__(self, settings: ServoSettings, scene: Scene) -> None:
        self._settings, self._scene = settings, scene
        mount = settings.mount
        self.optical: Array = mount.rotation.copy()
        """The camera's axes in the tip's frame."""
        self._offset = np.array(settings.camera_offset_m)
        self._to_camera: Array = mount.inverse().action  # From the tip's twist to the camera's.
        self._up = np.array(settings.up) / np.linalg.norm(settings.up)
        self._pointing = Hysteresis(settings.start_error, settings.stop_error, settings.dwell_s)
        self._zooming = Hysteresis(_ZOOM_START, _ZOOM_STOP, settings.dwell_s)
        self.point: Array | None = None
        """The target in the base frame, where it stays put as the scope moves."""
        self._seen_s = 0.0
        self._centre = [0.0, 0.0]
        self._focal = 1.0
        self._size_m = 0.0
        self._insertion_m: float | None = None
        self._tilt_rad = 0.0
        """The horizon that counts as level."""
        self.waiting = Reason.CENTRED
        """Why `track` last gave no task."""

    def camera_position(self, tip: Tip) -> Array:
        return tip.position + tip.rotation @ self._offset

    def observe(self, target: Observation, camera: Camera) -> None:
        """Take a valid target, after the scene has."""
        place, taken_s = target.box[:2], target.stamp_s
        if self._settings.target_source == "centroid":
            place, taken_s = target.centroid, taken_s - _CENTROID_LAG_S
        tip = self._scene.exposed_from(taken_s)
        depth = self._scene.apparent_depth_m(tip)
        ray = np.append(camera.ray(*place), 1.0)
        point = self.camera_position(tip) + tip.rotation @ (self.optical @ ray) * depth
        size_m = math.sqrt(target.box[2] * target.box[3] / target.aspect) / camera.focal[0] * depth
        if self.point is not None:
            kept = math.exp(-max(target.stamp_s - self._seen_s, 0.01) / _FILTER_S)
            point += (self.point - point) * kept
            size_m += (self._size_m - size_m) * kept**0.2
        self.point, self._size_m, self._seen_s = point, size_m, target.stamp_s
        self._centre, self._focal = camera.ray(*target.centre).tolist(), camera.focal[0]

    def forget(self) -> None:
        self.point = None

    def pause(self) -> None:
        """Whatever moves the arm next, tracking starts afresh from there."""
        self._pointing.reset()
        self._zooming.reset()
        self._insertion_m = None

    def image_error(self, tip: Tip) -> float:
        return self._error(*self.project(tip)[:2])

    def horizon_error(self, tip: Tip) -> float:
        up = self._up @ tip.rotation @ self.optical
        return self._off_level(up[0], up[1])

    def profile(self, intention: str) -> tuple[float, float]:
        """Its zoom, and its share of the speed."""
        profile = self._settings.profiles.get(intention)
        return (profile.zoom, profile.speed) if profile else (1.0, 1.0)

    def track(
        self,
        tip: Tip,
        insertion_m: float,
        speeds: tuple[float, float],
        intention: str,
        elapsed_s: float,
    ) -> Task | None:
        """The task that centres the target, or None if the view should stay still.

        `speeds` are the most that the scope may pivot and advance by.
        """
        if self.point is None:
            return None
        zoom, speed = self.profile(intention)
        x, y, depth = self.project(tip)
        pointing = self._pointing.update(self._error(x, y), elapsed_s)
        was_zooming, zooming = self._zooming.active, False
        if self._settings.auto_zoom and self._size_m > 0:
            wanted_depth = self._size_m * self._focal / (self._settings.zoom_box_size * zoom)
            zooming = self._zooming.update(abs(math.log(depth / wanted_depth)), elapsed_s)
            if zooming:
                self._insertion_m = insertion_m + depth - wanted_depth
        if self._insertion_m is None or (was_zooming and not zooming):
            self._insertion_m = insertion_m
        if not (pointing or zooming):
            self.waiting = Reason.DWELLING if self._pointing.is_dwelling else Reason.CENTRED
            return None

        # How the target's place in the image changes with the camera's twist.
        level, levelling = self._horizon(tip)
        rows = np.array(
            [
                [-1 / depth, 0, x / depth, x * y, -1 - x * x, y],
                [0, -1 / depth, y / depth, 1 + y * y, -x * y, -x],
                [0, 0, 0, *level],
            ]
        ).dot(self._to_camera)
        gain = self._settings.gain_hz * pointing
        right, down = (self._centre[0] - x) * gain, (self._centre[1] - y) * gain
        reachable = speed * speeds[0] * (insertion_m + depth) / depth
        share = reachable / max(reachable, math.hypot(right, down))
        advance = (self._insertion_m - insertion_m) * _INSERTION_GAIN_HZ * speed
        return Task(rows, np.array([right * share, down * share, levelling]), advance)

    def pivot(self, tip: Tip, velocity: Vector3, insertion_m: float) -> Task:
        """The task that gives the tip this velocity in its own frame, with the horizon level."""
        level, levelling = self._horizon(tip)
        return pivot_task(velocity, insertion_m, np.dot(level, self._to_camera[3:]), levelling)

    def project(self, tip: Tip) -> tuple[float, float, float]:
        """The target's tangents and depth. Without one, those of the tissue in the centre."""
        if self.point is None:
            return self._centre[0], self._centre[1], self._settings.tissue_distance_m
        x, y, z = (
            ((self.point - tip.position).dot(tip.rotation) - self._offset)
            .dot(self.optical)
            .tolist()
        )
        depth = max(z, _MIN_DEPTH_M)
        return x / depth, y / depth, depth

    def _error(self, x: float, y: float) -> float:
        return math.dist((x, y), self._centre) * self._focal

    def _off_level(self, up_x: float, up_y: float) -> float:
        return math.remainder(math.atan2(up_x, -up_y) - self._tilt_rad, math.tau)

    def _horizon(self, tip: Tip) -> tuple[list[float], float]:
        """The row that gives the horizon's rate from the camera's rotation, and the wanted rate."""
        in_tip = self._up.dot(tip.rotation)
        x, y, z = in_tip.dot(self.optical).tolist()
        across = x * x + y * y + 1e-9
        # Looking along `up` there is no horizon, and with the shaft along it roll cannot level one.
        tilt = min(math.sqrt(across), math.hypot(*in_tip.tolist()[:2]))
        fade = _ramp(tilt, 0.15, 0.4) * self._settings.level_horizon
        error = self._off_level(x, y)
        level = (z * x / across, z * y / across, -1.0)
        # A horizon that is far off is for roll alone to mend: it must not drag the view about.
        coupling = fade * _ramp(abs(error), 0.1, 0.04)
        row = [
            (part * coupling - roll * (1 - coupling)) * _HORIZON_WEIGHT
            for part, roll in zip(level, self.optical[2].tolist(), strict=True)
        ]
        rate = min(_MAX_LEVELLING_RAD_S, abs(error) * _HORIZON_GAIN_HZ)
        return row, -math.copysign(rate, error) * fade * _HORIZON_WEIGHT
