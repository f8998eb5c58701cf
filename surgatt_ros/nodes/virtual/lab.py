"""The emulator with a maker's driver, on its real topics. What a person can do is a service."""

from functools import partial
from typing import Any

from pydantic import field_validator
from std_srvs.srv import Trigger

from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.common.base import run
from surgatt_ros.nodes.launch.domains import require_private
from surgatt_ros.nodes.virtual import gamepad
from surgatt_ros.nodes.virtual.camera import LabCamera
from surgatt_ros.nodes.virtual.emulator import Emulator
from surgatt_ros.settings import Settings
from surgatt_ros.sim.drivers import PRESETS
from surgatt_ros.sim.lab import Lab


class LabSettings(Settings):
    """The options of `surgatt robot emulate`."""

    holder: str
    """The preset whose driver to emulate."""
    robot: str = ""
    """Another arm that this driver runs, such as `ur3e`."""
    open_loop: bool = False
    """As the LBR's driver does by default, report the command as the measured joints."""
    scenario: str = "dissection"
    """What the scope sees: a bundled scenario, or the path of a YAML file. It repeats."""
    gamepad: bool = False
    """Whether to stand in for a gamepad too."""

    @field_validator("holder")
    @classmethod
    def _has_a_driver(cls, preset: str) -> str:
        if preset not in PRESETS:
            raise ValueError(f"give {', '.join(PRESETS)}")
        return preset


class LabNode(Emulator):
    """A lab's arm, its camera and perhaps its gamepad."""

    def __init__(self, settings: LabSettings | None = None) -> None:
        require_private("An emulator")
        super().__init__("emulator")
        settings = settings or self.read_settings(LabSettings)
        self.lab = lab = Lab(settings.holder, settings.robot, settings.scenario)
        lab.driver.open_loop = settings.open_loop
        if self.count_publishers(topic := lab.driver.joints_topic):
            raise SettingError(f"A driver already publishes {topic}. Stop it first.")
        self.emulate(lab.driver)
        self.acts = lab.acts
        """What can be done, by name."""
        if settings.gamepad:
            self._gamepad, self.acts = gamepad.Gamepad(self), gamepad.ACTS | self.acts
            self.every(gamepad.PERIOD_S, self._gamepad.publish)
        for act in self.acts:
            self.create_service(Trigger, f"~/{act}", partial(self._on_act, act))
        self.camera = LabCamera(self, lab)

    def advance(self, elapsed_s: float) -> None:
        """The person's hand goes on too."""
        self.lab.advance(elapsed_s)

    def close(self) -> None:
        """Stop the camera."""
        self.camera.close()

    def _on_act(self, act: str, _: Any, response: Any) -> Any:
        try:
            (self._gamepad if act in gamepad.ACTS else self.lab).act(act)
            response.success, response.message = True, self.acts[act]
        except SettingError as error:
            response.message = str(error)
        return response


if __name__ == "__main__":
    run(LabNode)
