"""Runs a model on OpenVINO or on PyTorch, behind one interface."""

import platform
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.errors import SettingError
from surgatt_ros.networks.devices import choose_device
from surgatt_ros.settings import Settings

if TYPE_CHECKING:
    from surgatt_ros.networks.graphs import Graphs

INT8_RANGES = "int8_ranges"
Floats = NDArray[np.float32]
Example = tuple[NDArray[Any], ...]
"""A frame of the model's input size, then any state."""


class EngineSettings(Settings):
    model: str = ""
    """A model folder. Empty for the bundled model."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU if there is one."""
    backend: Literal["auto", "openvino", "torch"] = "auto"
    """`auto` is PyTorch on a GPU and OpenVINO on a CPU."""
    precision: Literal["auto", "float32"] = "auto"
    """`auto` is float16 on a GPU, and int8 in OpenVINO if the model was calibrated for it."""
    threads: int = Field(0, ge=0, le=256)
    """CPU threads for the network. 0 lets the backend choose."""
    cuda_graph: bool = True
    """On a GPU, record a frame's kernels once and replay them."""


class Engine(Protocol):
    name: str
    precision: str

    def __call__(self, frame: Pixels, *state: Floats) -> tuple[Pixels, list[Floats]]:
        """Run a BGR frame of any size. Returns it at the model's size, and the tail's outputs."""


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
        from surgatt_ros.networks.openvino_engine import OpenVinoEngine, converted

        use_int8 = settings.precision == "auto" and platform.machine() == "x86_64"
        ranges = folder.manifest.get(INT8_RANGES) if use_int8 else None
        engine = OpenVinoEngine(converted(folder, load, example, ranges), settings, bool(ranges))
    else:
        from surgatt_ros.networks.torch_engine import DeviceEngine, EagerEngine

        kind = DeviceEngine if device == "cuda" else EagerEngine
        engine = kind(load(), example, settings, device)
    for _ in range(3):
        engine(*example)
    return engine
