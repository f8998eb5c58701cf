"""Starts a model on OpenVINO or on PyTorch, whichever suits the settings and this computer."""

import platform
from collections.abc import Callable
from typing import TYPE_CHECKING

from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.errors import SettingError
from surgatt_ros.networks.devices import choose_device
from surgatt_ros.networks.interface import Engine, EngineSettings, Example

if TYPE_CHECKING:
    from surgatt_ros.networks.graphs import Graphs

__all__ = ["INT8_RANGES", "EngineSettings", "choose_backend", "start_engine"]

INT8_RANGES = "int8_ranges"


def choose_backend(settings: EngineSettings) -> tuple[str, str]:
    """The backend and the device that these settings come to on this computer."""
    if settings.backend == "openvino":
        if settings.device == "cuda":
            raise SettingError("backend is openvino, which cannot run on device cuda.")
        return "openvino", "cpu"
    device = choose_device(settings.device)
    return "torch" if device == "cuda" or settings.backend == "torch" else "openvino", device


def start_engine(
    folder: ModelFolder, load: "Callable[[], Graphs]", example: Example, settings: EngineSettings
) -> Engine:
    """Return a warm engine. `load` needs torch, so it is called only if nothing is cached."""
    backend, device = choose_backend(settings)
    engine: Engine
    if backend == "openvino":
        from surgatt_ros.networks.openvino_engine import OpenVinoEngine

        use_int8 = settings.precision == "auto" and platform.machine() == "x86_64"
        ranges = folder.manifest.get(INT8_RANGES) if use_int8 else None
        engine = OpenVinoEngine(folder, load, example, ranges, settings)
    else:
        from surgatt_ros.networks.torch_engine import DeviceEngine, EagerEngine

        kind = DeviceEngine if device == "cuda" else EagerEngine
        engine = kind(load(), example, settings, device)
    engine(*example)
    return engine
