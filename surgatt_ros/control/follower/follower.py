"""The one follower. It decides once a frame; in a control cycle it only smooths that decision."""

import math

import numpy as np

from surgatt_ros.control.follower.horizon import levelling
from surgatt_ros.control.follower.pan import Pan, Subject
from surgatt_ros.control.follower.settings import FollowerSettings
from surgatt_ros.control.follower.smoothing import AT_REST, JerkLimiter
from surgatt_ros.control.follower.zoom import Zoom
from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.geometry import MIN_DEPTH_M, CameraPose, Place
from surgatt_ros.control.scene.model import SceneModel
from surgatt_ros.control.solver.task import Task
from surgatt_ros.control.view import CALM_GAIN_HZ, View
from surgatt_ros.settings import Vector3

_PIVOT_WEIGHT = 3.0  # In the solver, of a radian a second.
_HORIZON_WEIGHT = 10.0  # At a limit, the pan gives way before the horizon does.
_CREEP_M_S = 0.0009  # Clear of the speed that counts as rest, so that a move takes one start.
_UNMAPPED = 0.45  # Of the speed limits. A first depth comes within 3 mm, and a stop takes 1 mm.
_SHARES = np.array([[0], [0.25], [0.5], [1]])  # Of a pan's way, where its room is checked.
_AHEAD_S = 0.4  # How far ahead of itself the scope must know that there is room.


def pivot_task(velocity: Vector3, insertion_m: float, roll_row: Array, roll_rate: float) -> Task:
    """The task that gives the tip this velocity in its own frame, by pivoting and inserting.

    `roll_row`, over the tip's angular velocity, should have the value `roll_rate`.
    """
    right, down, ahead = velocity
    rows, per_metre = np.zeros((3, 6)), _PIVOT_WEIGHT / max(insertion_m, MIN_DEPTH_M)
    rows[0, 4] = _PIVOT_WEIGHT
    rows[1, 3] = -_PIVOT_WEIGHT
    rows[2, 3:] = roll_row
    return Task(rows, np.array([right * per_metre, down * per_metre, roll_rate]), ahead)


class Follower:
    """Takes the scope to any policy's view, by a pan, a zoom and a roll."""

    def __init__(self, settings: FollowerSettings, scene: SceneModel, trocar: Array) -> None:
        self._scene, self._trocar = scene, trocar
        self._up = scene.up * settings.level_horizon
        self.pan, self.zoom = Pan(settings), Zoom(settings, scene, trocar)
        self._smoothing = JerkLimiter(settings.max_tip_jerk_m_s3)
        self._wanted: Vector3 = AT_REST
        self._news: View | None = None
        self._undecided_s, self._tempo = 0.0, 1.0
        self.horizon_rad = 0.0
        """The roll of the picture that the last view asked for."""
        self.is_unmapped = False
        """Whether it goes slowly, for want of knowing where the tissue is."""

    def aim(self, view: View | None) -> None:
        """Take a frame's view. None brings the scope smoothly to rest."""
        self._news = view
        if view:
            self._tempo, self.horizon_rad = view.gain_hz / CALM_GAIN_HZ, view.horizon_rad
        else:
            self.pan.stop()
            self.zoom.stop()
            self._wanted, self._undecided_s, self.is_unmapped = AT_REST, 0.0, False

    def stop(self) -> None:
        """Something else brakes or moves the arm. Following starts afresh from there."""
        self.aim(None)
        self._smoothing.stop()
        self.zoom.is_as_placed = True

    def task(self, speeds: tuple[float, float], elapsed_s: float) -> Task | None:
        """This cycle's task, or None at rest. `speeds` are the most rad/s of pivot and m/s in."""
        insertion_m = self._scene.tip.insertion(self._trocar)
        self.zoom.note(insertion_m)
        self._undecided_s += elapsed_s
        if self._news:
            self._wanted = self._decide(self._news, insertion_m, speeds)
            self._news, self._undecided_s = None, 0.0
        # A view with a higher gain is followed as a calm one would be in quicker time.
        velocity = self._smoothing.follow(self._wanted, elapsed_s * self._tempo)
        if velocity is None:
            return None
        row, rate = self._levelling()
        return pivot_task(velocity, insertion_m, row * _HORIZON_WEIGHT, rate * _HORIZON_WEIGHT)

    def _decide(self, view: View, insertion_m: float, speeds: tuple[float, float]) -> Vector3:
        """The wanted velocity of the scope's tip, in its own frame."""
        camera, pan, frame_s = self._scene.camera, self.pan, max(self._undecided_s, 1e-3)
        subject = Subject.of(view, camera)
        if not pan.is_on:
            pan.consider(view, subject, camera.field, frame_s)
        sideways = self._pan_velocity(view, subject, insertion_m, frame_s) if pan.is_on else 0j
        scene, way = self._scene, self._way(sideways / view.gain_hz, insertion_m)
        advance = self.zoom.speed(view, subject, way, frame_s)

        next_shaft, deepest_m = way[min(len(way) - 1, 1)], insertion_m + max(advance, 0) * _AHEAD_S
        is_known = not scene.is_mapping or scene.tissue.is_known(next_shaft, deepest_m)
        self.is_unmapped = not is_known and (bool(sideways) or advance > 0)
        share = min(view.speed, _UNMAPPED if self.is_unmapped else 1.0)
        most = speeds[0] * insertion_m * share
        sideways *= min(1.0, most / (abs(sideways) + 1e-12)) * self.zoom.pan_share
        advance = max(-speeds[1] * view.speed, min(speeds[1] * share, advance))
        return sideways.real, sideways.imag, advance

    def _way(self, aside_m: complex, insertion_m: float) -> Array:
        """The shaft's direction, and any that it takes as its tip goes so far along x and y."""
        tip = self._scene.tip
        turn = tip.rotation[:, :2].dot((aside_m.real, aside_m.imag)) / max(insertion_m, MIN_DEPTH_M)
        way = tip.shaft + turn * (_SHARES if aside_m else _SHARES[:1])
        return np.asarray(way / np.linalg.norm(way, axis=1, keepdims=True))

    def _pan_velocity(
        self, view: View, subject: Subject, insertion_m: float, frame_s: float
    ) -> complex:
        """That of the tip, along its x and its y, which moves the view as the pan wants."""
        right, down = self._sweeps(view.point_m, self._scene.camera, insertion_m)
        area = (right.conjugate() * down).imag or 1e-9
        heading = right * self._smoothing.velocity[0] + down * self._smoothing.velocity[1]
        creep = _CREEP_M_S * math.sqrt(abs(area))
        wanted = self.pan.velocity(view, subject, heading, creep, frame_s)
        # Cramer's rule, for x * right + y * down = wanted.
        return complex((wanted.conjugate() * down).imag, (right.conjugate() * wanted).imag) / area

    def _sweeps(self, point: Array, camera: CameraPose, insertion_m: float) -> list[Place]:
        """How fast the view sweeps over a point, for 1 m/s of the tip along its x and its y.

        They are in widths a second, and include the roll that keeps the horizon meanwhile.
        """
        (about_x, about_y, about_z), tip = self._levelling()[0].tolist(), self._scene.tip
        roll = -about_z / (about_z**2 + 0.01)  # Bounded where rolling cannot level the horizon.
        turns = np.array([(0.0, 1.0, about_y * roll), (-1.0, 0.0, -about_x * roll)])
        turns = turns.dot(tip.rotation.T) / max(insertion_m, MIN_DEPTH_M)
        return [camera.flow(point, one) for one in np.cross(turns, point - self._trocar)]

    def _levelling(self) -> tuple[Array, float]:
        scene = self._scene
        return levelling(self._up.dot(scene.tip.rotation), scene.optical, self.horizon_rad)
