"""A maker's arm in a scene, with a person who stops it, guides it and clears its stops."""

import numpy as np

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.errors import SettingError
from surgatt_ros.sim.calibration_rig import CalibrationRig, CalibrationRigSettings
from surgatt_ros.sim.driver import GUIDED
from surgatt_ros.sim.drivers import find_driver
from surgatt_ros.sim.scene.scenario import Scenario
from surgatt_ros.sim.scene.world import Scene

_TOURS = {"scope": "show the scope the board", "trocar": "circle the scope in the trocar"}
_OFFSETS = {"trocar_offset_m", "camera_offset_m", "camera_offset_rpy_rad"}
_CLEAR, _LEAN = "clear", "lean"
_LEAN_N = np.array([0.0, 1.0, 0.0])  # As little as a trocar's seal may give.
_REACH_S = 1.0  # For the hand to bring the scope to where a tour starts.


class Lab:
    """The trocar and the camera are misplaced, as far as the arm allows."""

    def __init__(self, preset: str, robot_name: str = "", scenario: str = "dissection") -> None:
        kind = find_driver(preset)
        robot_name = robot_name or kind.robot_name
        robot = Robot(robot_name)
        if len(robot.home) != len(Robot(kind.robot_name).home):
            raise SettingError(f"{robot_name} is no arm that the driver of {preset} runs.")
        errors = "misplaced" if robot.mechanical_rcm is None else "dissection"
        offsets = Scenario.load(errors).model_dump(include=_OFFSETS)
        self.scene = Scene(Robot(robot_name), Scenario.load(scenario).model_copy(update=offsets), 0)
        self.driver = kind(robot, self.scene.start)
        exact = {
            "robot": robot_name,
            "scenario": errors,
            "joint_noise_rad": 0,
            "joint_bias_rad": 0,
        }
        self.rigs = {
            tour: CalibrationRig(CalibrationRigSettings.parse(exact | {"activity": tour}))
            for tour in _TOURS
        }
        self.acts = {
            **kind.stops,
            **{tour: f"{what}, after {GUIDED}" for tour, what in _TOURS.items()},
            **({} if kind.stiffness is None else {_LEAN: "press 1 N on the shaft, at the trocar"}),
            _CLEAR: "end the stop, or put the scope back and end the guiding",
        }
        self.tour, self.tour_s = "", 0.0
        """What the hand does, and for how long. It is negative on the way there."""
        self._from = self.scene.start

    def act(self, name: str) -> None:
        """One of `acts`. Raises SettingError if it cannot be done now."""
        driver = self.driver
        if name in _TOURS and not driver.is_free:
            raise SettingError(f"The arm is stiff. First {driver.stops[GUIDED]}: {GUIDED}.")
        if name in (_LEAN, _CLEAR):
            insertion_m = driver.robot.tip(driver.joints).insertion(self.scene.trocar)
            driver.load(_LEAN_N * (name == _LEAN), insertion_m)
        if name in _TOURS or (name == _CLEAR and self.tour and driver.is_free):
            self.tour, self.tour_s, self._from = name, -_REACH_S, driver.joints
        elif name != _LEAN:
            self.tour = ""
            driver.enter("" if name == _CLEAR else name)

    def advance(self, elapsed_s: float) -> None:
        """Let the driver, and the hand if it holds the arm, go on."""
        self.driver.advance(elapsed_s)
        if self.tour and self.driver.is_free:
            self.tour_s += elapsed_s
            self.driver.arm.place(self._in_hand())
            if self.tour == _CLEAR and self.tour_s > 0:
                self.tour = ""
                self.driver.enter("")

    def _in_hand(self) -> Array:
        is_back = self.tour == _CLEAR
        goal = self.scene.start if is_back else self.rigs[self.tour].joints(max(self.tour_s, 0.0))
        done = float(np.clip(1 + self.tour_s / _REACH_S, 0, 1))
        return self._from + (goal - self._from) * done * done * (3 - 2 * done)
