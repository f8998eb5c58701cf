"""A world under the in-process loop, without ROS."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.tracker import PerceptionOptions
from surgatt_ros.control.camera import Camera
from surgatt_ros.control.loop import FIRST_STAMP_S, Inputs, Loop, VirtualPedal
from surgatt_ros.control.planning.planner import Plan
from surgatt_ros.control.status import FINE, Now, PlannerState
from surgatt_ros.control.virtual_arm import FIELD_OF_VIEW_DEG
from surgatt_ros.data.frames.framing import cut_picture
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.observation import Observation
from surgatt_ros.evaluation.measures.tally import Tally
from surgatt_ros.evaluation.runs.recogniser import Recogniser
from surgatt_ros.settings import nest
from surgatt_ros.sim.simulation import SimulatorSettings
from surgatt_ros.sim.world import Belief, Exposure, Parameters, Run, World, loop_parameters


class Episode:
    """Perception, the planner and the holder in a world, with its scenario's surgeon."""

    def __init__(self, world: World, parameters: Parameters) -> None:
        """`world` has been entered, and `parameters` are from `loop_parameters`."""
        self.world, self.arm = world, world.driver.arm
        self.loop = Loop.from_parameters(parameters)
        width, height = world.size
        self.loop.planner.camera = Camera.from_field_of_view(FIELD_OF_VIEW_DEG, width / height)
        given = nest(parameters.get("perception", {}))
        self._options = PerceptionOptions.parse(given, "perception: Parameter")
        if not world.gives_truth:
            self._perception = Perception(self._options)
        has_intent = "intent" in parameters and not world.gives_truth
        self._recogniser = Recogniser(parameters["intent"]) if has_intent else None
        self.picture: Pixels | None = None
        """That of the `observation`."""
        self.cause = FINE
        """That of the last cycle's plan."""
        self.run = Run([world.state], {})
        self.observation: Observation | None = None
        """The one that reached the planner in the last cycle, if any did."""
        self.intention: str | None = None
        """The planner is told it in each cycle, in place of the one that is recognised."""
        self._pedal, self._played_s, self._tally = VirtualPedal(), -1.0, Tally()

    def step(self) -> Plan:
        """One control cycle."""
        plan = self.loop.step(self)
        self.cause = plan.cause
        self._tally.add_plan(self.world.time_s, plan)
        self.run.states.append(self.world.state)
        if self.observation:
            self.run.beliefs[self.world.cycles] = Belief.of(self.loop.planner)
        return plan

    @property
    def needs_pictures(self) -> bool:
        """Whether perception or a user's policy looks at them, so that they must be rendered."""
        own = self.loop.planner.own_policy
        return not self.world.gives_truth or bool(own and own.needs_picture)

    def summary(self) -> dict[str, Any]:
        """The measures so far, with the keys of `summary.json`."""
        return self._tally.summary(self.world.truth(self.run, self.loop.planner.settings))

    def advance(self, state: PlannerState) -> Inputs:
        """Let one cycle pass, as the loop asks."""
        world, scenario = self.world, self.world.scenario
        exposure = world.step()
        time_s, played_s = world.time_s, world.played_s
        pedal = self._pedal.is_down(time_s, state, scenario.is_pedal_down(played_s))
        self._tally.add_pedal(time_s, pedal)
        self.observation = self._perceive(exposure) if exposure else None
        if self.observation:
            self._pedal.target_s = time_s
            self._tally.add_target(time_s, self.observation)
        orders, self._played_s = scenario.orders_between(self._played_s, played_s), played_s
        jog = scenario.jog_at(played_s)
        rates = np.array(jog.rates) if jog else np.zeros(4)
        now = Now(FIRST_STAMP_S + time_s, FIRST_STAMP_S + time_s)
        joints, seen = world.read_joints(), self.observation
        intention = self._recognise(exposure, seen) if self.intention is None else self.intention
        return Inputs(now, joints, pedal, seen, rates, intention, orders, self.picture)

    def _recognise(self, exposure: Exposure | None, seen: Observation | None) -> str | None:
        if not (self._recogniser and exposure and seen):
            return None
        if workflow := self._recogniser.update(exposure.image, seen, exposure.time_s):
            self._tally.add_label("intention", self.world.time_s, workflow.step.label)
        return workflow.step.label if workflow else None

    def _perceive(self, exposure: Exposure) -> Observation:
        time_s, image, seen = exposure
        if image.size:  # The truth may steer in a world that is not rendered.
            picture = cut_picture(image, self._options)
            self.picture, seen = picture.pixels, seen or self._perception.update(picture, time_s)
        assert seen
        return replace(seen, stamp_s=FIRST_STAMP_S + time_s)


@contextmanager
def rendered_episode(
    settings: SimulatorSettings, tuning: Parameters, pictures: bool = False
) -> Iterator[Episode]:
    """That of `surgatt sim`. It renders only for `pictures`, or if something in it looks."""
    angle_deg = tuning.get("planner", {}).get("scope_angle_deg", 0.0)
    settings = SimulatorSettings.parse(settings.model_dump() | {"scope_angle_deg": angle_deg})
    parameters = loop_parameters(settings.robot, tuning, settings.arm)
    with settings.world() as world, closing((episode := Episode(world, parameters)).loop):
        world.renders = pictures or episode.needs_pictures
        yield episode
