"""`Episode` as a Gymnasium environment. Importing this registers it as `surgatt/Scope-v0`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from surgatt_ros.api.episode import Episode
from surgatt_ros.control.scene.scene import Scene
from surgatt_ros.control.view import View
from surgatt_ros.errors import InputError, SurgattError

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise SurgattError("This needs Gymnasium: pip install 'gymnasium>=1'") from error

Values = NDArray[np.float32]
_INSTRUMENTS = 2
_AHEAD_M = 0.06  # The usual distance of the work, where none has been seen.
_REACH = 0.5  # In image widths: the picture's side.
_MAX_ERROR = 1.0  # In image widths. Work that is further off is no more lost.


def observation_of(scene: Scene) -> Values:
    """A row for each of two instruments, the working one first, or zeros if there is none.

    It has the tip's place to the right and down in image widths, its depth in metres, and 1 if it
    is in view.
    """
    rows = np.zeros((_INSTRUMENTS, 4), np.float32)
    instruments = sorted(scene.instruments, key=lambda one: (not one.working, not one.in_view))
    for row, one in zip(rows, instruments, strict=False):
        place, depth_m = scene.camera.project(one.tip_m)
        row[:] = place.real, place.imag, depth_m, one.in_view
    return rows.clip(-1, 1)


def view_of(action: Values, scene: Scene) -> View:
    """The action is the place to centre, to the right and down, where 1 is half an image width."""
    if np.shape(action) != (2,) or not np.isfinite(action).all():
        raise InputError(f"The action is {action!r}: give two numbers from -1 to 1.")
    camera, work = scene.camera, scene.work
    tangent = complex(*np.clip(action, -1, 1)) * _REACH / camera.field.focal + camera.field.centre
    depth_m = camera.project(work.tip_m)[1] if work else _AHEAD_M
    return View(camera.position + camera.rotation @ (tangent.real, tangent.imag, 1) * depth_m)


class ScopeEnv(gymnasium.Env[Values, Values]):
    """One step is one frame. The reward is minus the work's true distance from the centre."""

    def __init__(self, scenario: str = "dissection", **options: Any) -> None:
        """Takes what `Episode` does, and has true detections unless `ground_truth` is False."""
        if options.pop("render_mode", None):
            raise InputError("There is no render_mode. With pictures=True, each scene has its own.")
        self.episode = Episode(scenario, **{"ground_truth": True, **options})
        self.observation_space = gymnasium.spaces.Box(-1, 1, (_INSTRUMENTS, 4))
        self.action_space = gymnasium.spaces.Box(-1, 1, (2,))
        self.scene: Scene | None = None
        """All that a policy would be told, for a wrapper that observes more."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Values, dict[str, Any]]:
        """A `seed` is that of `surgatt sim`. Without one, the next is drawn."""
        super().reset(seed=seed)
        self.scene = self.episode.reset(
            int(self.np_random.integers(2**31)) if seed is None else seed
        )
        return observation_of(self.scene), {}

    def step(self, action: Values) -> tuple[Values, float, bool, bool, dict[str, Any]]:
        """The scenario's end truncates the episode, and that step's info has the measures."""
        episode = self.episode
        self.scene = episode.step(view_of(action, self.scene) if self.scene else None)
        reward, is_over = -min(episode.image_error, _MAX_ERROR), episode.is_over
        info = {"summary": episode.summary()} if is_over else {}
        return observation_of(self.scene), reward, False, is_over, info

    def close(self) -> None:
        """Free the simulator."""
        self.episode.close()


gymnasium.register("surgatt/Scope-v0", f"{__name__}:ScopeEnv")
