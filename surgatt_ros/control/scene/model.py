"""What the planner knows, in the robot's frame, and how each frame adds to that."""

import math
from dataclasses import replace

import numpy as np
from pydantic import Field

from surgatt_ros.control.camera import Camera, CameraSettings
from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.scene.correction import Correction, EndedJog
from surgatt_ros.control.scene.exchange import Exchange
from surgatt_ros.control.scene.geometry import CameraPose, FieldOfView
from surgatt_ros.control.scene.picture_check import PictureCheck
from surgatt_ros.control.scene.poses import Poses
from surgatt_ros.control.scene.scene import Attended, Leaving, Scene, SceneInstrument
from surgatt_ros.control.scene.tissue import TissueMap
from surgatt_ros.control.scene.track import Track
from surgatt_ros.control.scene.tracks import Tracks
from surgatt_ros.control.scene.triangulation import Triangulation
from surgatt_ros.control.status import FINE, Cause, Reason
from surgatt_ros.data.observation import NO_INSTRUMENT, Observation
from surgatt_ros.settings import Direction

_NO_FRAME = Observation(0.0, False, 0.0, (0.5, 0.5), (0.5, 0.5, 0.0, 0.0))
_CENTROID_LAG_S = 0.14  # The mean age of the boxes in the heatmap.


class SceneSettings(CameraSettings):
    """Facts of the set-up that the picture does not tell."""

    retired = ("check_background",)

    tissue_distance_m: float = Field(0.06, ge=0.01, le=0.3)
    """The work's depth, until that is measured. An error changes only the speed."""
    shaft_diameter_m: float = Field(0.005, ge=0.002, le=0.015)
    """Of the thinnest instrument in use. A thicker one seems nearer, which is the safe side."""
    up: Direction = (0.0, 0.0, 1.0)
    """The direction in the base frame that should be up in the image."""
    min_confidence: float = Field(0.25, ge=0, le=1)
    """A less confident target holds the arm, valid or not."""
    recorded_images: bool = False
    """For a recording, which cannot answer the arm: it counts as filmed from the first pose."""


class SceneModel:
    """The scope's poses, the instruments, the tissue, and whether the picture answers the scope."""

    def __init__(self, robot: Robot, trocar: Array, settings: SceneSettings, moves: bool) -> None:
        """`moves` is false if the planner's commands are withheld from the arm."""
        self._settings, self._trocar = settings, trocar
        self.optical: Array = settings.mount.rotation.copy()
        """The camera's axes in the tip's frame."""
        self._offset = np.array(settings.camera_offset_m)
        self.is_checked = moves and not settings.recorded_images
        """Whether the picture can answer the arm, and so must."""
        self._lens = Camera((1.0, 1.0))
        self._field = FieldOfView(self._lens, _NO_FRAME)
        self._first: Tip | None = None
        self._jog: EndedJog | None = None
        self.up: Array = np.array(settings.up) / np.linalg.norm(settings.up)
        self.poses = Poses(robot)
        self.picture = PictureCheck(self.optical, settings.tissue_distance_m)
        self.tracks = Tracks(trocar, settings.shaft_diameter_m, settings.tissue_distance_m)
        self.tissue = TissueMap(trocar)
        self._triangulation = Triangulation()
        self.is_mapping = False
        """Whether perception gives landmarks, from which the tissue's distance can be learned."""
        self.exchange = Exchange()
        self.correction = Correction()
        self.frame = _NO_FRAME
        """The last one, stamped with its exposure. It is valid only if its target may steer."""
        self.tip = robot.tip(robot.home)
        """Where the commands so far take the scope."""
        self.instruments: tuple[SceneInstrument, ...] = ()
        """As a policy is told of them."""
        self.intention = ""
        """The primary intention's label, or empty if none is known."""

    @property
    def time_s(self) -> float:
        """When the last frame was exposed."""
        return self.frame.stamp_s

    @property
    def work(self) -> Track | None:
        """The instrument that had the attention last."""
        return self.tracks.work

    @property
    def camera(self) -> CameraPose:
        """Where the commands so far take the camera."""
        return self.camera_at(self.tip)

    @property
    def is_correcting(self) -> bool:
        """Whether the frames have yet to show where a jog has left the view."""
        return self._jog is not None

    def camera_at(self, tip: Tip) -> CameraPose:
        """The camera on a scope that lies so."""
        position = tip.position + tip.rotation.dot(self._offset)
        return CameraPose(position, tip.rotation.dot(self.optical), self._field)

    def describe(self, room_behind_m: float = 0.0, is_panning: bool = False) -> Scene:
        """What a policy is told."""
        frame, target = self.frame, None
        if frame.valid and not self.exchange.is_awaited:
            size = math.sqrt(frame.box[2] * frame.box[3] / frame.aspect)
            centroid_m = self._locate(frame.centroid, _CENTROID_LAG_S)
            target = Attended(self._locate(frame.box[:2]), centroid_m, size)
        return Scene(
            self.time_s,
            self.instruments,
            self.camera,
            target,
            self.intention,
            self.tissue.points_m,
            room_behind_m,
            self.correction,
            self.is_correcting,
            is_panning,
        )

    def observe(self, frame: Observation, lens: Camera) -> Cause:
        """Take a frame, stamped with its exposure. Returns why it must not steer, if so."""
        hold = self._why_not_to_steer(frame, lens)
        if not self.poses:
            return hold
        self._lens, self._field = lens, FieldOfView(lens, frame)
        tip = self._filmed_from(frame.stamp_s)
        camera, insertion_m = self.camera_at(tip), max(tip.insertion(self._trocar), 1e-3)
        lever = 1 + self._settings.tissue_distance_m / insertion_m
        self.tracks.nearness = 1 + (self.picture.gain - 1) * lever
        self.frame = replace(frame, valid=False) if hold else frame
        self.tracks.update(self.frame, lens, camera)
        if frame.valid or frame.reason == NO_INSTRUMENT:
            self._map(frame, lens, camera)
        if self.work and not hold:
            self.exchange.update(self.work, self.tracks.all)
            self._take_correction(self.work)
        work = self.exchange.tool if self.exchange.is_awaited else self.work
        self.instruments = self.tracks.describe(work, camera)
        return hold

    def on_jog(self, time_s: float, rolls: bool, zooms: bool) -> None:
        """The surgeon is correcting the view."""
        last = self._jog or EndedJog(time_s, has_rolled=False, has_zoomed=False)
        self._jog = EndedJog(time_s, last.has_rolled or rolls, last.has_zoomed or zooms)

    def drop_correction(self) -> None:
        """Forget what jogs have shown."""
        self.correction, self._jog = Correction(), None

    def forget_time(self) -> None:
        """The clock has jumped."""
        self.poses.clear()
        self.picture.forget_time()
        self._triangulation = Triangulation()

    def _locate(self, place: tuple[float, float], age_s: float = 0.0) -> Array:
        """The point that showed at this place of the image, so long before the last frame.

        It lies at the depth at which a point moves in the picture as far as it has been seen to.
        """
        camera = self.camera_at(self._filmed_from(self.time_s - age_s))
        ray = camera.rotation.dot((*self._lens.ray(*place).tolist(), 1.0))
        depth_m = self._settings.tissue_distance_m / self.tracks.nearness
        return np.asarray(camera.position + ray * depth_m)

    def _map(self, frame: Observation, lens: Camera, camera: CameraPose) -> None:
        if not frame.landmarks or self._settings.recorded_images:
            return
        self.is_mapping = True
        if (points_m := self._triangulation.update(frame, lens, camera)) is not None:
            self.tissue.add(points_m, camera.position, frame.stamp_s)

    def _why_not_to_steer(self, frame: Observation, lens: Camera) -> Cause:
        if self.is_checked:
            self.picture.on_background(frame, lens)
        if not frame.valid:
            return Cause(Reason.TARGET_INVALID, f"Perception says {frame.reason or 'nothing'}.")
        if frame.confidence < self._settings.min_confidence:
            return Cause(Reason.TARGET_UNCONFIDENT)
        return self.picture.on_target(frame, lens) if self.is_checked else FINE

    def _exposed_from(self, stamp_s: float) -> Tip:
        """The tip when the frame with this stamp was truly exposed, as far as that is known."""
        return self.poses.at(stamp_s - max(self.picture.delay_s, 0.0))

    def _filmed_from(self, stamp_s: float) -> Tip:
        if not self._settings.recorded_images:
            return self._exposed_from(stamp_s)
        self._first = self._first or self._exposed_from(stamp_s)
        return self._first

    def _take_correction(self, work: Track) -> None:
        if self._jog and self._jog.is_shown(self.time_s):
            camera = self.camera_at(self._exposed_from(self.time_s))
            has_left = work.withdrawal.verdict is Leaving.SURELY or self.exchange.is_awaited
            work_m = None if has_left else work.tip_m
            self.correction = self._jog.result(
                self.correction, camera, self.up, work_m, self.time_s
            )
            self._jog = None
