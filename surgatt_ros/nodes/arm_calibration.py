"""The node behind `surgatt calibrate arm`. It takes the holder's place for a few seconds."""

import os
import sys
import time
from collections.abc import Mapping
from typing import Any

from std_msgs.msg import Bool

from surgatt_ros.calibration.exercise import ExerciseRun, ExerciseSettings
from surgatt_ros.calibration.lags import Lag
from surgatt_ros.control.status import Now, Reason
from surgatt_ros.data import topics
from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.common.base import NEWEST, choose_dds_profile
from surgatt_ros.nodes.common.control_node import ControlNode, JointSettings
from surgatt_ros.nodes.common.hosting import interruptible, spinning
from surgatt_ros.nodes.driver.link import DriverLink
from surgatt_ros.nodes.driver.outputs import OutputSettings
from surgatt_ros.settings import nest

_DISCOVERY_S = 2.0  # No press counts until a running holder would have been seen.
_REMIND_S = 0.5  # How often it looks for news to tell the user.


class ArmCalibrationSettings(OutputSettings, ExerciseSettings, JointSettings):
    """Those of the holder's parameters that this node needs."""


class ArmCalibrationNode(ControlNode):
    """Runs the exercise on the arm's driver, unless a holder does."""

    def __init__(self, settings: ArmCalibrationSettings) -> None:
        super().__init__(f"calibrate_{os.getpid()}")
        self.run = run = ExerciseRun(settings, seeded=bool(settings.seed_topic))
        self.ready_s = self.now().steady_s + _DISCOVERY_S
        self._link = DriverLink(self, settings, run)
        self.listen_to_joints(settings.joint_states_topic, run.on_joints)
        pedal = self.create_subscription(Bool, topics.PEDAL, self._on_pedal, NEWEST)
        self._only_one = {pedal.topic_name: Reason.SECOND_PEDAL}
        self._holders = self.resolve_topic_name(topics.HOLDER_STATUS)
        self.start_cycling(1 / settings.rate_hz)

    def cycle(self, now: Now) -> None:
        """Send the exercise's next setpoint."""
        if self.count_publishers(self._holders):
            self.run.problem = "A holder is running, and would fight over the arm. Stop its launch."
        elif rival := self.rivals(now, self._only_one):
            self.run.problem = str(rival)
        self._link.update(now)
        if setpoint := self.run.step(now):
            self._link.send(setpoint)

    def _on_pedal(self, message: Bool) -> None:
        if (now := self.now()).steady_s > self.ready_s:
            self.run.on_pedal(message.data, now)


def measure_lags(holder: Mapping[str, Any], namespace: str, patience_s: float) -> dict[str, Lag]:
    """Takes the holder's parameters. Raises SurgattError if the exercise does not finish."""
    names = ArmCalibrationSettings.model_fields
    known = {name: value for name, value in holder.items() if name.partition(".")[0] in names}
    settings = ArmCalibrationSettings.parse(nest(known))
    options = ["--ros-args", "--disable-external-lib-logs", "-r", f"__ns:=/{namespace.strip('/')}"]
    choose_dds_profile()
    with interruptible() as stop, spinning(lambda: ArmCalibrationNode(settings), options) as node:
        run, said = node.run, ""
        while not run.ended:
            if stop.wait(_REMIND_S):
                run.problem = "It was interrupted."
            elif (now := node.now()).steady_s > node.ready_s + _REMIND_S:
                news = "Moving. Keep the pedal down." if run.exercise else run.waiting_for(now)
                if not run.exercise and now.steady_s > node.ready_s + patience_s:
                    run.problem = f"No press came in {patience_s:g} s. {news}"
                elif news != said:
                    print(said := news, file=sys.stderr)
        time.sleep(0.2)  # A velocity controller must still be told to stop.
    if run.problem or run.exercise is None:
        raise SurgattError(f"The arm is at rest, and nothing was written. {run.problem}")
    return dict(zip(run.robot.joint_names, run.exercise.fit(), strict=True))
