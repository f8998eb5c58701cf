"""What a user's policy returns, as a view that the follower can always take."""

import math
import reprlib
from typing import Any

import numpy as np

from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.scene import Scene, SceneInstrument
from surgatt_ros.control.view import Urgency, View
from surgatt_ros.errors import InputError

_POINT_ZONE = (0.08, 0.08)
"""The dead zone of a view that has a point alone. It is just wider than a calm pan's last error."""
_FAR_M = 1.0  # From the camera. No scope sees further, so the unit or the frame is wrong.
_RANGES = {
    "distance_m": (0.001, _FAR_M),
    "least_distance_m": (0.0, _FAR_M),
    "horizon_rad": (-math.tau, math.tau),
    "tolerance": (0.001, 1.0),
    "gain_hz": (0.1, 10.0),
    "speed": (0.01, 1.0),
}
_OPTIONAL = ("distance_m", "tolerance")
_ZONE_RANGE = (0.01, 1.0)  # In image widths.
_MAX_PLACE = 1.0  # In image widths from the centre, which is well outside the picture.


def checked(view: object, scene: Scene) -> View | None:
    """A copy that holds only plain numbers in range. Raises InputError, which names the field."""
    if view is None:
        return None
    if not isinstance(view, View):
        raise InputError(f"It returned {reprlib.repr(view)}: return a View, or None.")
    point_m = _numbers(view, "point_m", (3,))
    if (far_m := math.dist(point_m, scene.camera.position)) > _FAR_M:
        raise InputError(
            f"point_m is {far_m:.3g} m from the camera: give metres in the base frame."
        )
    numbers: dict[str, Any] = {
        name: float(_numbers(view, name, (), *bounds))
        for name, bounds in _RANGES.items()
        if name not in _OPTIONAL or getattr(view, name) is not None
    }
    if not isinstance(view.place, int | float | complex | np.number) or not (
        math.hypot(view.place.real, view.place.imag) <= _MAX_PLACE
    ):
        raise _wrong(view, "place", "a complex number, within one image width of the centre")
    if not isinstance(view.urgency, int | np.integer) or view.urgency not in list(Urgency):
        raise _wrong(view, "urgency", "an Urgency")
    if not isinstance(view.instrument, SceneInstrument | None):
        raise _wrong(view, "instrument", "one of the scene's instruments")
    named = view.instrument.id if view.instrument else None
    if view.dead_zone is not None:
        numbers["dead_zone"] = tuple(_numbers(view, "dead_zone", (2,), *_ZONE_RANGE).tolist())
    elif view.instrument is None and view.urgency == Urgency.USUAL:
        numbers["dead_zone"] = _POINT_ZONE
    return View(
        point_m,
        place=complex(view.place),
        instrument=next((one for one in scene.instruments if one.id == named), None),
        urgency=Urgency(view.urgency),
        **numbers,
    )


def _numbers(
    view: View, name: str, shape: tuple[int, ...], low: float = -math.inf, high: float = math.inf
) -> Array:
    try:
        values = np.array(getattr(view, name))
    except (TypeError, ValueError, RuntimeError):  # A ragged list, or a tensor on a GPU.
        values = np.array(None)
    is_real = values.dtype.kind in "fiu" and values.shape == shape and np.isfinite(values).all()
    if not is_real or values.min() < low or values.max() > high:
        count = f"{shape[0]} finite numbers" if shape else "a number"
        raise _wrong(view, name, count + f" from {low:g} to {high:g}" * math.isfinite(low))
    return values.astype(float)


def _wrong(view: View, name: str, wanted: str) -> InputError:
    shown = " ".join(repr(getattr(view, name)).split())[:80]
    return InputError(f"{name} is {shown}: give {wanted}.")
