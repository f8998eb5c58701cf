"""Our reading of the makers' drivers, without ROS. None has been held against a real arm.

Each module is named after its preset in config/holders, and defines one subclass of `Driver`.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from surgatt_ros.sim.driver import Driver

PRESETS = tuple(module.name for module in pkgutil.iter_modules(__path__))


def find_driver(preset: str) -> "type[Driver]":
    """The driver of one of `PRESETS`."""
    module = importlib.import_module(f"{__name__}.{preset}")
    return next(kind for kind in vars(module).values() if getattr(kind, "robot_name", ""))
