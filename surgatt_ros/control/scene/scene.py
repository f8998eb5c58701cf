"""The scene: what the planner knows, in the robot's frame."""

import pinocchio as pin

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.scene.picture_check import PictureCheck
from surgatt_ros.control.scene.poses import Poses
from surgatt_ros.control.scene.tracks import Tracks
from surgatt_ros.control.scene.view import Eye, Field
from surgatt_ros.data.observation import Observation


class Scene:
    """The scope's poses, the instruments, and whether the picture answers the scope's motion."""

    def __init__(
        self,
        robot: Robot,
        trocar: Array,
        mount: pin.SE3,
        shaft_diameter_m: float,
        tissue_distance_m: float,
        is_recorded: bool,
    ) -> None:
        """`mount` is the optical frame in the tip's. A recording counts as filmed from one pose."""
        self._optical, self._offset = mount.rotation.copy(), mount.translation.copy()
        self._trocar, self._is_recorded = trocar, is_recorded
        self._tissue_distance_m = tissue_distance_m
        self._first: Tip | None = None
        self.poses = Poses(robot)
        self.picture = PictureCheck(self._optical, tissue_distance_m)
        self.tracks = Tracks(trocar, shaft_diameter_m, tissue_distance_m)
        self.eye: Eye | None = None
        """The camera, at the last frame's exposure."""

    def apparent_depth_m(self, tip: Tip) -> float:
        """The depth at which a point moves in the picture as far as it has been seen to."""
        insertion_m, depth_m = max(tip.insertion(self._trocar), 0.0), self._tissue_distance_m
        nearer = (self.picture.gain - 1) * (insertion_m + depth_m) / (insertion_m + 1e-3)
        return depth_m / (1 + nearer)

    def forget_time(self) -> None:
        """The clock has jumped."""
        self.poses.clear()
        self.picture.forget_time()

    def exposed_from(self, stamp_s: float) -> Tip:
        """The tip when the frame with this stamp was truly exposed, as far as that is known."""
        return self.poses.at(stamp_s - max(self.picture.delay_s, 0.0))

    def observe(self, target: Observation, camera: Camera) -> None:
        """Take a frame's instruments."""
        tip = self.exposed_from(target.stamp_s)
        self._first = self._first or tip
        tip = self._first if self._is_recorded else tip
        position = tip.position + tip.rotation @ self._offset
        self.eye = Eye(position, tip.rotation @ self._optical, Field(camera, target))
        self.tracks.update(target, camera, self.eye)
