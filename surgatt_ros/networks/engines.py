"""Runs a model on OpenVINO or on PyTorch, behind one interface.

A model is two static graphs. The trunk takes pixels, and may run in reduced precision. The tail
takes the trunk's output and any state, and stays in float32 because it works on coordinates.
"""

import contextlib
import hashlib
import platform
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from surgatt_ros.data.images import Pixels
from surgatt_ros.data.models import ModelFolder
from surgatt_ros.data.resources import cache_folder
from surgatt_ros.errors import SettingError
from surgatt_ros.networks.devices import choose_device
from surgatt_ros.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor, nn

    from surgatt_ros.networks.int8 import Ranges

INT8_RANGES = "int8_ranges"
Floats = NDArray[np.float32]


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


@dataclass(frozen=True)
class Graphs:
    network: "nn.Module"
    trunk: "Callable[[Tensor], Sequence[Tensor]]"
    tail: "Callable[..., Sequence[Tensor]]"


class Engine(Protocol):
    name: str
    precision: str

    def __call__(self, pixels: Pixels, *state: Floats) -> list[Floats]:
        """Run one (H, W, 3) image of the model's input size."""


def choose_backend(settings: EngineSettings) -> tuple[str, str]:
    """The backend and the device that these settings come to on this computer."""
    if settings.backend == "openvino":
        if settings.device == "cuda":
            raise SettingError("backend is openvino, which cannot run on device cuda.")
        return "openvino", "cpu"
    device = choose_device(settings.device)
    return "torch" if device == "cuda" or settings.backend == "torch" else "openvino", device


def start_engine(
    folder: ModelFolder,
    load: Callable[[], Graphs],
    example: tuple[NDArray[Any], ...],
    settings: EngineSettings,
) -> Engine:
    """Return a warm engine. `load` needs torch, so it is called only if nothing is cached."""
    backend, device = choose_backend(settings)
    engine: Engine
    if backend == "openvino":
        use_int8 = settings.precision == "auto" and platform.machine() == "x86_64"
        ranges = folder.manifest.get(INT8_RANGES) if use_int8 else None
        engine = OpenVinoEngine(_converted(folder, load, example, ranges), settings, bool(ranges))
    else:
        engine = TorchEngine(load(), device, settings)
    for _ in range(3):
        engine(*example)
    return engine


class TorchEngine:
    def __init__(self, graphs: Graphs, device: str, settings: EngineSettings) -> None:
        import torch

        if settings.threads:
            torch.set_num_threads(settings.threads)
        graphs.network.to(device)
        self.name = f"torch-{device}"
        self._half = device == "cuda" and settings.precision == "auto"
        self.precision = "float16" if self._half else "float32"
        self._graphs, self._device = graphs, device

    def __call__(self, pixels: Pixels, *state: Floats) -> list[Floats]:
        import torch

        with torch.inference_mode():
            image, *rest = (torch.tensor(x, device=self._device) for x in (pixels[None], *state))
            with torch.autocast(self._device, torch.float16, enabled=self._half):
                features = self._graphs.trunk(image)
            outputs = self._graphs.tail(*(feature.float() for feature in features), *rest)
            return [output.cpu().numpy() for output in outputs]


class OpenVinoEngine:
    name = "openvino"

    def __init__(self, folder: Path, settings: EngineSettings, int8: bool) -> None:
        from surgatt_ros.networks.offline import openvino

        core = openvino.Core()
        # Pinned threads would fight the other nodes for the same cores.
        shared = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
        trunk = {**shared, "INFERENCE_NUM_THREADS": settings.threads}
        if int8 or settings.precision == "float32":
            trunk["INFERENCE_PRECISION_HINT"] = "f32"
        tail = {**shared, "INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
        compiled = core.compile_model(folder / "trunk.xml", "CPU", trunk)
        floats = compiled.get_property("INFERENCE_PRECISION_HINT").to_string()
        self.precision = "int8" if int8 else floats.replace("f", "float")
        self._trunk = compiled.create_infer_request()
        self._tail = core.compile_model(folder / "tail.xml", "CPU", tail).create_infer_request()

    def __call__(self, pixels: Pixels, *state: Floats) -> list[Floats]:
        features = self._trunk.infer([pixels[None]], share_inputs=True, share_outputs=True)
        inputs = [*features.to_tuple(), *state]
        return list(self._tail.infer(inputs, share_inputs=True).to_tuple())


def _converted(
    folder: ModelFolder,
    load: Callable[[], Graphs],
    example: tuple[NDArray[Any], ...],
    ranges: "Ranges | None",
) -> Path:
    """The cache folder with this model's OpenVINO graphs, which is filled on first use."""
    from surgatt_ros.networks.offline import openvino

    key = hashlib.sha256(f"{folder.digest()} {openvino.__version__} {bool(ranges)}".encode())
    for part in ("networks", folder.manifest["kind"]):  # The code defines the graphs too.
        for source in sorted((Path(__file__).parents[1] / part).glob("*.py")):
            key.update(source.read_bytes())
    cached = cache_folder("openvino") / key.hexdigest()[:24]
    if not cached.exists():
        with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
            staged = Path(scratch, "graphs")
            staged.mkdir()
            graphs = load()
            if ranges:
                from surgatt_ros.networks.int8 import quantise

                with folder.interpreting():
                    quantise(graphs.network, ranges)
            _convert(graphs, example, staged)
            with contextlib.suppress(OSError):  # Another process has just done the same.
                staged.rename(cached)
    return cached


def _convert(graphs: Graphs, example: tuple[NDArray[Any], ...], out: Path) -> None:
    import torch

    from surgatt_ros.networks.offline import openvino

    class Stage(torch.nn.Module):
        def __init__(self, run: Callable[..., Sequence["Tensor"]]) -> None:
            super().__init__()
            self.network, self.run = graphs.network, run

        def forward(self, *inputs: "Tensor") -> tuple["Tensor", ...]:
            return tuple(self.run(*inputs))

    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        pixels, *state = map(torch.from_numpy, (example[0][None], *example[1:]))
        stages = {
            "trunk": (Stage(graphs.trunk), (pixels,)),
            "tail": (Stage(graphs.tail), (*graphs.trunk(pixels), *state)),
        }
        for name, (stage, inputs) in stages.items():
            stage.eval()(*inputs)
            traced = torch.jit.trace(stage, inputs, check_trace=False)
            shapes = [list(tensor.shape) for tensor in inputs]
            model = openvino.convert_model(traced, example_input=inputs, input=shapes)
            openvino.save_model(model, out / f"{name}.xml", compress_to_fp16=False)
