"""What every engine takes and gives."""

from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.settings import Settings

Floats = NDArray[np.float32]
Example = tuple[NDArray[Any], ...]
"""A frame of the model's input size, then any state."""


class EngineSettings(Settings):
    """Which model runs, and on what."""

    model: str = ""
    """A model folder. Empty, or `bundled`, for the bundled model."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU if there is one."""
    backend: Literal["auto", "openvino", "torch"] = "auto"
    """`auto` is PyTorch on a GPU and OpenVINO on a CPU."""
    precision: Literal["auto", "float32"] = "auto"
    """`auto` is float16 on a GPU, and int8 in OpenVINO if the model was calibrated for it."""
    threads: int = Field(0, ge=0, le=256)
    """CPU threads for the network. 0 is every core."""
    cuda_graph: bool = True
    """On a GPU, record a frame's kernels once and replay them."""


class Engine(Protocol):
    """A model that is ready for frames."""

    name: str
    precision: str

    def __call__(self, frame: Pixels, *state: Floats) -> tuple[Pixels, list[Floats]]:
        """Run a BGR frame of any size. Returns it at the model's size, and the tail's outputs."""
