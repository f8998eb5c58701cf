"""A simulated run that a program resets and steps."""

import atexit
import math
import os
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from surgatt_ros.api.arguments import with_plain_paths
from surgatt_ros.control.policies.checking import checked
from surgatt_ros.control.scene.scene import Scene
from surgatt_ros.control.view import View
from surgatt_ros.errors import InputError, SettingError
from surgatt_ros.settings import flatten

if TYPE_CHECKING:
    from surgatt_ros.sim import episode


class _Caller:
    """As a policy, it gives the caller's answer to the scene before, unless that is long past."""

    def __init__(self, patience_s: float) -> None:
        self.scene: Scene | None = None
        self.answer: View | None = None
        self._patience_s = patience_s

    def view(self, scene: Scene) -> View | None:
        before, self.scene = self.scene, scene
        return self.answer if before and scene.time_s - before.time_s <= self._patience_s else None


class Episode:
    """The planner, the holder and the arm of `surgatt sim`, in your process and without ROS."""

    def __init__(
        self,
        scenario: str | os.PathLike[str] = "dissection",
        *,
        robot: str | os.PathLike[str] = "lbr_med7",
        ground_truth: bool = False,
        pictures: bool = False,
        perception: Mapping[str, Any] | None = None,
        **planner: Any,
    ) -> None:
        """With `pictures`, each scene has one. The other keywords are the planner's parameters."""
        from surgatt_ros.sim.simulation import SimulatorSettings

        given = {"scenario": scenario, "robot": robot, "ground_truth": ground_truth}
        self._settings, self._pictures = SimulatorSettings.parse(with_plain_paths(given)), pictures
        self._tuning = {
            "planner": flatten(with_plain_paths(planner)),
            "perception": with_plain_paths(perception or {}),
            "intent": {},
        }
        self._open = ExitStack()
        self._free = weakref.finalize(self, self._open.close)
        self._episode: episode.Episode | None = None
        self._caller: _Caller | None = None

    @property
    def is_over(self) -> bool:
        """Whether the scenario has played to its end."""
        return self._running.world.is_over

    @property
    def reason(self) -> str:
        """Why the scope does not move now, or not as it was asked to. Empty if it does."""
        return str(self._running.cause)

    @property
    def image_error(self) -> float:
        """How far the work truly is from the picture's centre now, in image widths."""
        from surgatt_ros.sim.scene import optics

        world = self._running.world
        tip_m = world.state.tips[world.scenario.working_at(world.played_s)]
        return math.hypot(*optics.project(world.state.camera.actInv(tip_m)))

    def reset(self, seed: int = 0) -> Scene:
        """Start a run that you steer by `step`, and return its first scene."""
        if self._tuning["planner"].get("policy"):
            raise SettingError("This episode has a policy: call run, or leave the policy out.")
        planner = self._start(seed).loop.planner
        self._caller = planner.policy = _Caller(planner.settings.target_timeout_s)
        return self._next_scene(self._caller)

    def step(self, view: View | None, intention: str | None = None) -> Scene:
        """Answer the last scene, and return the next one that a policy would be shown.

        As on a real arm, the view takes effect with that frame. An `intention` replaces ours.
        """
        if not (self._caller and self._caller.scene) or self.is_over:
            raise InputError("No run is under way: call reset.")
        self._caller.answer = checked(view, self._caller.scene)
        self._running.intention = intention
        return self._next_scene(self._caller)

    def run(self, seed: int = 0) -> dict[str, Any]:
        """Play a whole run under the policy that the parameters choose. Returns its `summary`."""
        running = self._start(seed)
        while not running.world.is_over:
            running.step()
        return self.summary()

    def summary(self) -> dict[str, Any]:
        """The measures of the run so far, with the keys of `summary.json`."""
        return self._running.summary()

    def close(self) -> None:
        """Free the simulator. The summary can still be had."""
        self._caller = None
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _running(self) -> "episode.Episode":
        if self._episode is None:
            raise InputError("No run is under way: call reset.")
        return self._episode

    def _start(self, seed: int) -> "episode.Episode":
        from surgatt_ros.sim.episode import rendered_episode

        self.close()
        settings = self._settings.parse(self._settings.model_dump() | {"seed": seed})
        opening = rendered_episode(settings, self._tuning, self._pictures)
        self._episode = self._open.enter_context(opening)
        atexit.unregister(self._free)
        atexit.register(self._free)  # Later than MuJoCo's own handler, so that it runs sooner.
        return self._episode

    def _next_scene(self, caller: _Caller) -> Scene:
        """At the end of the run, that is the last one again."""
        running, last = self._running, caller.scene
        while caller.scene is last and not running.world.is_over:
            running.step()
        if caller.scene is None:
            raise InputError("No frame of this run showed the field, so there is no scene.")
        return replace(caller.scene, picture=running.picture) if self._pictures else caller.scene
