"""A rig for rehearsing the calibration: a hand-guided arm, and a scope that sees the board."""

import math
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple, cast

import cv2
import numpy as np
import pinocchio as pin
from pydantic import Field

from surgatt_ros.calibration.board import Board
from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.settings import Settings
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.scene.scenario import Scenario
from surgatt_ros.sim.scene.world import Scene

MOVE_S = 0.8  # Of the hand, from one view of the board to the next.
REST_S = 1.0  # For which it holds each view.
_POSES = 24  # Then it repeats them.
_BOARD_DISTANCE_M = 0.065  # From the lens, about as far as the tissue.
_SQUARE_PX = 48  # Of the printed board: finer than either lens resolves it.
_SPARE_PX = 32  # One picture of noise serves every frame, shifted by up to this.


class Lens(NamedTuple):
    """A camera's picture, intrinsics, OpenCV distortion, and the radius of its circle."""

    size: tuple[int, int]
    focal_px: float
    centre_px: tuple[float, float]
    distortion: tuple[float, ...]
    circle_px: float


LENSES = {
    "simulator": Lens(
        optics.SIZE,
        optics.FOCAL_PX,
        (optics.WIDTH / 2 - 0.5, optics.HEIGHT / 2 - 0.5),
        (),
        optics.CIRCLE_RADIUS * optics.WIDTH,
    ),
    "endoscope": Lens((1080, 1080), 690.0, (515.0, 551.0), (-0.39, 0.17, 0.001, -0.0005), 500.0),
}


class CalibrationRigSettings(Settings):
    """The parameters of the node `bench`."""

    activity: Literal["trocar", "scope"] = "trocar"
    """Whether the hand pivots the scope in the trocar, or shows it the board from all sides."""
    robot: str = "lbr_med7"
    """`lbr_med7`, `ecm`, or the path of a robot's YAML file."""
    scenario: str = "misplaced"
    """The simulator's scenario that says where the trocar and the camera truly are."""
    seed: int = Field(0, ge=0)
    """Of the hand's motion and of all errors."""
    lens: Literal["simulator", "endoscope"] = "simulator"
    """The simulator's pinhole, or 1080 by 1080 pixels with a real endoscope's barrel distortion."""
    camera_delay_s: float = Field(0.0, ge=0, le=0.4)
    """From the exposure of an image to its stamp."""
    play_m: float = Field(0.0005, ge=0, le=0.01)
    """How far the shaft wanders from the trocar's centre: a 10 mm scope in an 11 mm port."""
    joint_noise_rad: float = Field(5e-5, ge=0, le=0.01)
    """Of each reading, as a standard deviation."""
    joint_bias_rad: float = Field(2e-4, ge=0, le=0.01)
    """Of each joint's zero, as a standard deviation."""
    pixel_noise: float = Field(4.0, ge=0, le=50)
    """In grey levels, as a standard deviation."""


class CalibrationRig:
    """Everything is a function of the time since the start."""

    def __init__(self, settings: CalibrationRigSettings) -> None:
        self.settings, self.robot = settings, Robot(settings.robot)
        scene = Scene(self.robot, Scenario.load(settings.scenario), settings.seed)
        self.trocar, self.mount, self._start = scene.trocar, scene.mount, scene.start
        self.lens, self.board = LENSES[settings.lens], Board()
        self._rng = rng = np.random.default_rng(settings.seed)
        self._bias = rng.normal(0, settings.joint_bias_rad, len(self._start))
        self._phases = rng.uniform(0, 2 * np.pi, 6)
        self._axes = self.robot.tip(self._start).rotation
        self._insertion_m = self.robot.tip(self._start).insertion(self.trocar)
        ahead = self._camera(self._start) * pin.SE3(np.eye(3), np.array([0, 0, _BOARD_DISTANCE_M]))
        half = np.array([self.board.columns, self.board.rows, 0]) * self.board.square_mm / 2e3
        # An arm that can only pivot cannot walk round the board, so the board is propped up.
        slant = pin.exp3(np.array([0.5 * (self.robot.mechanical_rcm is not None), 0, 0]))
        self._board_pose = ahead * pin.SE3(slant, -slant @ half)
        self._stops = [self._viewpoint(ahead, number) for number in range(_POSES)]
        self._last = self._start

    def joints(self, time_s: float) -> Array:
        """As the encoders report them."""
        noise = self._rng.normal(0, self.settings.joint_noise_rad, len(self._start))
        return self._true_joints(time_s) + self._bias + noise

    def image(self, stamp_s: float) -> Pixels:
        """The board, in the frame that bears this stamp."""
        exposed_s = stamp_s - self.settings.camera_delay_s
        seen = self._camera(self._true_joints(exposed_s)).inverse() * self._board_pose
        metres = self.board.square_mm / 1e3 / _SQUARE_PX
        to_board = np.array([[metres, 0, metres / 2], [0, metres, metres / 2], [0, 0, 1]])
        homography = np.column_stack([seen.rotation[:, :2], seen.translation]) @ to_board
        rays, light = _optics(self.lens)
        places = cv2.perspectiveTransform(rays, np.linalg.inv(homography))
        remap: Any = cv2.remap
        image = remap(self._print, places, None, cv2.INTER_LINEAR, borderValue=(215,))
        lit = cv2.multiply(cv2.GaussianBlur(image, (5, 5), 0.8), light, dtype=cv2.CV_32F)
        top, left = self._rng.integers(_SPARE_PX, size=2)
        noise = self._noise[top : top + image.shape[0], left : left + image.shape[1]]
        grey = cv2.add(lit, noise, dtype=cv2.CV_8U)
        return cast(Pixels, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))

    @cached_property
    def _print(self) -> Pixels:
        ink = cv2.convertScaleAbs(self.board.draw(_SQUARE_PX), alpha=180 / 255, beta=35)
        return cast(Pixels, cv2.GaussianBlur(ink, (3, 3), 0.6))

    @cached_property
    def _noise(self) -> Array:
        shape = np.add(self.lens.size[::-1], _SPARE_PX)
        return self._rng.normal(0, self.settings.pixel_noise, shape).astype(np.float32)

    def _camera(self, joints: Array) -> pin.SE3:
        tip = self.robot.tip(joints)
        return pin.SE3(tip.rotation, tip.position) * self.mount

    def _true_joints(self, time_s: float) -> Array:
        if self.settings.activity == "scope":
            number, into_s = divmod(max(time_s, 0.0), MOVE_S + REST_S)
            start, end = (self._stops[(int(number) + step) % _POSES] for step in (-1, 0))
            share = min(into_s / MOVE_S, 1.0)
            return start + (end - start) * share * share * (3 - 2 * share)
        size, depth, roll, *play = np.sin(
            np.array([0.5, 0.8, 0.7, 2.3, 3.1, 1.3]) * time_s + self._phases
        )
        turn = (0.24 + 0.08 * size) * np.array([math.cos(1.6 * time_s), math.sin(1.6 * time_s)])
        # The shaft rubs along the port's wall, and drifts across it.
        wander = np.array([play[0] + play[2] / 2, play[1] - play[2] / 2, 0.0])
        wander *= self.settings.play_m / max(1.0, math.hypot(*wander))
        pose = self._pivoted(turn, 0.4 * roll, 0.02 * depth)
        pose.translation += pose.rotation @ wander
        self._last = self._reach(pose, self._last, 3 if self._last is not self._start else 30)
        return self._last

    def _pivoted(self, turn: Array, roll: float, advance_m: float) -> pin.SE3:
        axes = self._axes @ pin.exp3(np.append(turn, 0.0)) @ pin.exp3(np.array([0, 0, roll]))
        return pin.SE3(axes, self.trocar + axes[:, 2] * (self._insertion_m + advance_m))

    def _viewpoint(self, ahead: pin.SE3, number: int) -> Array:
        uniform, side = self._rng.uniform, number * 2.4
        way = np.array([math.cos(side), math.sin(side)])
        if self.robot.mechanical_rcm is not None:
            pose = self._pivoted(way * uniform(0.1, 0.2), uniform(-1.2, 1.2), uniform(-0.03, 0.01))
        else:
            axes = pin.exp3(np.append(way * uniform(0.2, 0.5), 0.0))
            axes = axes @ pin.exp3(np.array([0, 0, uniform(-0.6, 0.6)]))
            place = np.append(uniform(-0.01, 0.01, 2), 0) - axes[:, 2] * uniform(0.05, 0.08)
            pose = ahead * pin.SE3(axes, place) * self.mount.inverse()
        return self._reach(pose, self._start, 30)

    def _reach(self, pose: pin.SE3, joints: Array, steps: int) -> Array:
        for _ in range(steps):
            tip = self.robot.tip(joints)
            move = (pose.translation - tip.position) @ tip.rotation
            error = np.append(move, pin.log3(tip.rotation.T @ pose.rotation))
            step = np.linalg.lstsq(self.robot.jacobian(joints), error, rcond=1e-3)[0]
            joints = joints + step / max(1.0, np.abs(step).max() / 0.2)
        return joints


@cache
def _optics(lens: Lens) -> tuple[Array, Array]:
    """Each pixel's ray, and how much light reaches it."""
    width, height = lens.size
    pixels = np.stack(np.meshgrid(np.arange(width), np.arange(height)), 2).astype(float)
    camera = Camera((lens.focal_px, lens.focal_px), lens.centre_px, lens.distortion)
    rays = camera.rays(pixels.reshape(-1, 2)).reshape(height, width, 2)
    radius = np.linalg.norm(pixels - (width / 2, height / 2), axis=2) / lens.circle_px
    light = np.clip((1 - radius) * 90, 0, 1) * (1 - 0.45 * radius**2)
    return rays.astype(np.float32), light.astype(np.float32)
