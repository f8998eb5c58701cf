"""Real video as a world: a flat scene before the scope, of which it sees a moving window.

The video lies square to the first view, at the reference distance, and that view shows its middle.
"""

import math
from collections.abc import Iterator
from typing import Any, cast

import cv2
import numpy as np
import pinocchio as pin
from scipy.optimize import brentq

from surgatt_ros.attention.perception import Perception
from surgatt_ros.control.camera import CameraSettings
from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.virtual_arm import (
    REFERENCE_INSERTION_M,
    TISSUE_DISTANCE_M,
    ArmKind,
    trocar_for,
)
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.playback import Playback
from surgatt_ros.data.frames.sources import Frame, Source
from surgatt_ros.errors import InputError, SettingError
from surgatt_ros.evaluation.measures.truth import Field, TrueArm, TrueWork, Truth
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.scene.scenario import UNEVENTFUL
from surgatt_ros.sim.scene.world import FRAME_S, State
from surgatt_ros.sim.world import Exposure, Parameters, Run, World

_INSERTION_RANGE_M = (REFERENCE_INSERTION_M - 0.002, REFERENCE_INSERTION_M + TISSUE_DISTANCE_M / 2)
"""Drawn back any further, the scope would see past the picture. The solver keeps 1 mm clear."""
_CONES_RAD = (0.05, 0.6)
"""The least `max_pivot_rad` that the planner takes, and its default."""
_BORDER = 0.01
"""The share of the picture that is kept for the scope's roll and its errors at the cone."""
_LEAST_WINDOW = 0.2
"""A smaller share of a laparoscope's picture cannot hold an instrument's jaws."""
_LEAST_S = 1.0
"""Of a video, as of a scenario."""
_OF_THE_LAB = {
    *Framing.model_fields,
    *CameraSettings.model_fields,
    *("trocar_m", "pivot_axis", "joint_lag_s", "joint_delay_s"),
    *("camera_delay_s", "stamp_on_receipt", "tissue_distance_m", "recorded_images"),
}
"""The parameters that describe a lab's camera and arm, and so not this world's."""
_FIXED_BGR, _STEERED_BGR = (200, 200, 200), (255, 200, 0)


class VideoWorld(World):
    """The scope takes 25 frames/s, each of the video's newest frame."""

    judge: Perception | None = None
    """It finds the work in the whole picture, for `truth`, and plays no part in the steering."""

    def __init__(
        self,
        source: Source,
        robot: Robot,
        window: float,
        arm: ArmKind = "realistic",
        playback: Playback | None = None,
        framing: Framing | None = None,
    ) -> None:
        """`window` is the first view's share of the picture's width. Raises SurgattError."""
        if window < _LEAST_WINDOW:
            raise SettingError(
                f"A window of {window:g} is too small. Give {_LEAST_WINDOW:g} or more."
            )
        super().__init__(robot, robot.home, arm, UNEVENTFUL)
        playback, self._framing = playback or Playback(), framing or Framing()
        self._frames, self._frame_s = playback.frames(source), 1 / source.fps
        self._next: Frame | None = (first := next(self._frames))
        self._first_s = first.time_s
        if not any(self._end_s(frame) > _LEAST_S - 1e-6 for frame in playback.frames(source)):
            raise InputError(f"The part that would play is shorter than {_LEAST_S:g} s.")
        self.duration_s = playback.duration or source.count / source.fps - playback.start
        """An estimate, until the last frame has come."""

        rows, columns = cut_picture(first.image, self._framing).pixels.shape[:2]
        self.size = optics.WIDTH, 2 * round(optics.WIDTH / 2 * rows / columns)
        self.picture_size = round(self.size[0] / window), round(self.size[1] / window)
        """In pixels: the video is scaled so that the first view shows it one to one."""
        self._first_view = self._camera()
        self._work = np.full((1, 3), np.nan)
        self.state = State(robot.home, self._first_view, self._work)
        if self._room(_CONES_RAD[0]) < 0:
            raise SettingError(f"A window of {window:g} has no room to move. Give a smaller one.")
        is_wide = self._room(_CONES_RAD[1]) > 0
        self.cone_rad: float = _CONES_RAD[1] if is_wide else brentq(self._room, *_CONES_RAD)
        """How far the scope may pivot before the window would leave the picture."""

    @property
    def is_over(self) -> bool:
        """Whether the last frame has had its time."""
        return self._next is None and super().is_over

    def tuned(self, tuning: Parameters) -> Parameters:
        """A lab's parameters, for this camera, and with limits that keep it inside the picture."""
        nodes = {
            name: {key: value for key, value in values.items() if key not in _OF_THE_LAB}
            for name, values in {"planner": {}, "holder": {}, **tuning}.items()
        }
        for limits in (nodes["planner"], nodes["holder"]):
            limits["max_pivot_rad"] = min(limits.get("max_pivot_rad", math.inf), self.cone_rad)
            limits["insertion_range_m"] = list(_INSERTION_RANGE_M)
        up = -self._first_view.rotation[:, 1]
        nodes["planner"] |= {"up": up.tolist(), "level_horizon": True}  # The video's own horizon.
        return nodes

    def outline(self, camera: pin.SE3) -> Array:
        """The four corners of that camera's window, in pixels of the picture."""
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * self.size - 0.5
        return cast(Array, cv2.perspectiveTransform(corners[None], self._homography(camera))[0])

    def on_picture(self, x: float, y: float) -> Array:
        """The point of the base frame at these fractions of the picture."""
        across = (np.array([x, y]) - 0.5) * self.picture_size / optics.FOCAL_PX
        return cast(Array, self._first_view.act(np.append(across, 1.0) * TISSUE_DISTANCE_M))

    def outside_view(self) -> Pixels | None:
        """The whole picture, with the fixed window in grey and the steered one in blue."""
        if not self._is_due(FRAME_S):
            return None
        view = cv2.resize(self._picture, self.size, interpolation=cv2.INTER_AREA)
        for camera, colour in ((self._first_view, _FIXED_BGR), (self.state.camera, _STEERED_BGR)):
            corners = self.outline(camera) * self.size / self.picture_size
            cv2.polylines(view, [corners.round().astype(np.int32)], True, colour, 2, cv2.LINE_AA)
        return cast(Pixels, view)

    def truth(self, run: Run, limits: PlannerSettings) -> Truth:
        """The work is where the judge found it. The times at which it found none are left out."""
        states, robot = run.states, self.robot
        times_s = cast(Array, np.arange(len(states)) * PERIOD_S)
        joints = np.array([state.joints for state in states])
        tips = [Tip(state.camera.translation, state.camera.rotation) for state in states]
        arm = TrueArm(times_s, joints, tips, robot, limits, trocar_for(robot, robot.home))
        is_found = np.isfinite([state.tips[0, 0] for state in states])
        steered = np.array([state.camera.actInv(state.tips[0]) for state in states])
        fixed = np.array([self._first_view.actInv(state.tips[0]) for state in states])
        places, fixed_places = optics.project(steered[is_found]), optics.project(fixed[is_found])
        field = Field(self.size[0] / self.size[1])
        return Truth(arm, TrueWork(times_s[is_found], places, fixed_places, field))

    def _move(self) -> State:
        self.driver.advance(PERIOD_S)
        if self._is_due(FRAME_S):
            for frame in list(self._due_frames())[-1:]:
                self._take(frame)
        return State(self.driver.joints, self._camera(), self._work)

    def _due_frames(self) -> Iterator[Frame]:
        while (frame := self._next) and frame.time_s - self._first_s <= self.time_s + 1e-6:
            yield frame
            if (following := next(self._frames, None)) is None:
                self.duration_s = self._end_s(frame)
            self._next = following

    def _take(self, frame: Frame) -> None:
        pixels = cut_picture(frame.image, self._framing).pixels
        self._picture = cv2.resize(pixels, self.picture_size, interpolation=cv2.INTER_AREA)
        if self.judge:
            seen = self.judge.update(cut_picture(pixels, Framing()), frame.time_s)
            work = self.on_picture(*seen.box[:2]) if seen.valid else np.full(3, np.nan)
            self._work = work[None]

    def _expose(self) -> Exposure:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        homography = self._homography(self.state.camera)
        window: Any = cv2.warpPerspective(
            self._picture, homography, self.size, flags=flags, borderMode=cv2.BORDER_REFLECT
        )
        return Exposure(self.time_s, window)

    def _end_s(self, frame: Frame) -> float:
        return frame.time_s - self._first_s + self._frame_s

    def _camera(self) -> pin.SE3:
        tip = self.robot.tip(self.driver.joints)
        return pin.SE3(tip.rotation, tip.position)

    def _homography(self, camera: pin.SE3) -> Array:
        """From the pixels of that camera's window to those of the picture."""
        pose = self._first_view.actInv(camera)
        x, y, z = pose.translation
        ahead_m = TISSUE_DISTANCE_M - z
        onto_plane = np.array([[ahead_m, 0, x], [0, ahead_m, y], [0, 0, TISSUE_DISTANCE_M]])
        to_rays = np.linalg.inv(_intrinsics(self.size))
        return cast(Array, _intrinsics(self.picture_size) @ onto_plane @ pose.rotation @ to_rays)

    def _room(self, cone_rad: float) -> float:
        """The least share of the picture that lies beyond any window on that cone."""
        trocar = pin.SE3(np.eye(3), np.array([0, 0, -REFERENCE_INSERTION_M]))
        shaft = pin.SE3(np.eye(3), np.array([0, 0, _INSERTION_RANGE_M[0]]))
        corners = []
        for side in np.radians(np.arange(0, 360, 5)):
            turn = pin.exp3(cone_rad * np.array([np.cos(side), np.sin(side), 0]))
            camera = self._first_view * trocar * pin.SE3(turn, np.zeros(3)) * shaft
            corners.append(self.outline(camera))
        return float(
            0.5 - _BORDER - np.abs((np.array(corners) + 0.5) / self.picture_size - 0.5).max()
        )


def _intrinsics(size: tuple[int, int]) -> Array:
    focal, (width, height) = optics.FOCAL_PX, size
    return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
