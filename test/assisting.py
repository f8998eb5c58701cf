"""The rig with instruments on ports, seen by a noisy stand-in for perception."""

import math

import numpy as np
from rig import FIELD_OF_VIEW_DEG, PERIOD_S, Rig

from surgatt_ros.control.camera import Camera
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Observation

ASPECT, RADIUS = 16 / 9, 0.42
FOCAL = Camera.from_field_of_view(FIELD_OF_VIEW_DEG, ASPECT).focal[0]
RIGHT_PORT, LEFT_PORT = (115, 25, 50), (-115, -30, 60)


def in_view(place):
    return abs(place) < RADIUS and abs(place.imag) < 0.5 / ASPECT


class Hand:
    """Millimetres, from the trocar, along the axes of the first view, which is 90 mm in."""

    def __init__(self, *route, port=RIGHT_PORT, passive=False, stroke_mm=0.0, diameter_mm=5.0):
        """Each of `route` is a time, a place to the right, down and ahead, and the withdrawal."""
        self._route = np.array([(*point, 0)[:5] for point in route], float)
        self.port, self.passive, self._stroke_mm = np.array(port, float), passive, stroke_mm
        self.diameter_mm = diameter_mm

    def at(self, time_s):
        """The tip, and the unit vector up the shaft."""
        *place, out = (np.interp(time_s, self._route[:, 0], v) for v in self._route.T[1:])
        place = place + self._stroke_mm * np.sin(np.array([3.1, 4.7, 5.9]) * time_s) * (1, 1, 0.3)
        up = (self.port - place) / math.dist(self.port, place)
        return place + up * out, up


class Eyes:
    """Half of each error is new in every frame, and half lasts for about 0.4 s."""

    def __init__(
        self, hands, seed=0, tip_noise=0.015, width_noise=0.15, dropouts=0.05, gives_widths=True
    ):
        self.hands, self.attended, self.gives_widths = hands, 1, gives_widths
        self.moving = False
        self._rng, self._dropouts = np.random.default_rng(seed), dropouts
        self._noise = np.array([tip_noise / 2**0.5] * 2 + [width_noise, 0.06, width_noise / 2])
        self._lasting = self._rng.normal(size=(len(hands), 5))
        self.places, self.depths_m = [], []

    def see(self, position_mm, rotation, time_s, stamp_s):
        rng, found = self._rng, []
        self._lasting = 0.9 * self._lasting + 0.436 * rng.normal(size=self._lasting.shape)
        errors = (self._lasting + rng.normal(size=self._lasting.shape)) * self._noise / 2**0.5
        self.places, self.depths_m = [], []
        for number, (hand, error) in enumerate(zip(self.hands, errors, strict=True), 1):
            tip, up = hand.at(time_s)
            tip, up = (tip - position_mm) @ rotation, up @ rotation
            collar = tip + up * (29 if hand.passive else 14.5)
            side = np.cross(collar, up)
            side *= hand.diameter_mm / np.linalg.norm(side)
            place, end, beside = (
                complex(*p[:2]) / max(p[2], 1) * FOCAL for p in (tip, collar, collar + side)
            )
            self.places.append(place)
            self.depths_m.append(tip[2] / 1000)
            if in_view(place) and rng.random() > self._dropouts:
                shaft = (end - place) / abs(end - place)
                width = abs(((beside - end) / shaft).imag) * math.exp(error[2]) * self.gives_widths
                width *= min(1.0, RADIUS / abs(end))  # Out of view, the shaft is guessed.
                grown, end = math.exp(error[4]), end + complex(*error[:2])
                place, shaft = place + complex(*error[:2]), shaft * np.exp(1j * error[3])
                sides = np.abs([(end - place).real, (end - place).imag]) + 0.024 + width / 2
                box = Box(
                    *_fractions((place + end) / 2), *np.minimum(sides * (1, ASPECT) * grown, 1)
                )
                seen = (_fractions(place), (shaft.real, shaft.imag), min(width, 0.5), hand.passive)
                found.append(Instrument(number, box, 0.9, *seen, self.moving))
        work = next((one for one in found if one.id == self.attended), None)
        is_valid = in_view(self.places[self.attended - 1])
        self._box = work.box if work else getattr(self, "_box", Box(0.5, 0.5, 0.1, 0.1))
        known = {"radii": (RADIUS, RADIUS * ASPECT), "instruments": tuple(found)}
        attended = self.attended if work else 0
        return Observation(
            stamp_s, is_valid, 0.9, self._box[:2], self._box, attended_id=attended, **known
        )


def _fractions(place):
    return tuple(np.clip([0.5 + place.real, 0.5 + place.imag * ASPECT], 0, 1).tolist())


class Theatre(Rig):
    """The pedal is pressed at once. `places` and `depths_m` have the truth of each frame."""

    def __init__(self, *hands, robot="ecm", noise=None, seed=0, **settings):
        super().__init__(robot, **{"assistant": True, "auto_zoom": True, **settings})
        self.eyes = Eyes(hands, seed, **{"tip_noise": 0.012, "width_noise": 0.05, **(noise or {})})
        self.places, self.depths_m = [], []
        self._start_s, self._axes = self.time_s, self.robot.tip(self.arm.joints).rotation
        self.press()

    @property
    def tip(self):
        return self.trace.tips[-1]

    @property
    def reasons(self):
        return {plan.cause.reason for plan in self.trace.plans}

    def turn_widths(self):
        """The most that the view has turned, in image widths."""
        shafts = np.array([tip.shaft for tip in self.trace.tips])
        return np.linalg.norm(shafts - shafts[0], axis=1).max() * FOCAL * 150 / 60

    def insertions_m(self):
        return np.array([tip.insertion(self.trocar) for tip in self.trace.tips])

    def jog(self, seconds, turn=(0, 0, 0), advance_m_s=0.0):
        for _ in range(round(seconds / PERIOD_S)):
            self.planner.on_jog(np.array(turn, float), advance_m_s, self.time_s, self.now)
            self.run(PERIOD_S)
        self.planner.on_jog(np.zeros(3), 0.0, self.time_s, self.now)

    def order(self, order):
        return self.planner.obey(order, self.now)

    def expose(self, tip):
        position_mm = (tip.position - self.trocar) @ self._axes * 1000
        pose = position_mm, self._axes.T @ tip.rotation @ self.optical
        target = self.eyes.see(*pose, self.time_s - self._start_s, self.time_s)
        self.places.append(self.eyes.places)
        self.depths_m.append(self.eyes.depths_m)
        return target
