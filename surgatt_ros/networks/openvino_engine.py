"""A model in OpenVINO, converted once and then loaded from a cache, without torch."""

import contextlib
import hashlib
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.files.resources import cache_folder
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.networks.engines import EngineSettings, Example, Floats
from surgatt_ros.networks.openvino_import import openvino

if TYPE_CHECKING:
    from torch import Tensor, nn

    from surgatt_ros.networks.graphs import Graphs
    from surgatt_ros.networks.int8 import Ranges

# Pinned threads would fight the other nodes for the same cores.
_SHARED = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
TAIL_OPTIONS = {**_SHARED, "INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}


class OpenVinoEngine:
    name = "openvino"

    def __init__(self, folder: Path, settings: EngineSettings, int8: bool) -> None:
        core = openvino.Core()
        core.set_property({"CACHE_DIR": str(folder / "compiled")})
        options = {**_SHARED, "INFERENCE_NUM_THREADS": settings.threads}
        if int8 or settings.precision == "float32":
            options["INFERENCE_PRECISION_HINT"] = "f32"
        compiled = core.compile_model(folder / "trunk.xml", "CPU", options)
        floats = compiled.get_property("INFERENCE_PRECISION_HINT").to_string()
        self.precision = "int8" if int8 else floats.replace("f", "float")
        trunk = compiled.create_infer_request()
        tail = core.compile_model(folder / "tail.xml", "CPU", TAIL_OPTIONS).create_infer_request()
        # The tensors are bound once: the tail reads the trunk's own memory.
        features = trunk.output_tensors
        for index, tensor in enumerate(features):
            tail.set_input_tensor(index, tensor)
        self._pixels = trunk.get_input_tensor().data[0]
        self._state = [tensor.data for tensor in tail.input_tensors[len(features) :]]
        self._outputs = [tensor.data for tensor in tail.output_tensors]
        self.run_trunk, self.run_tail = _runner(trunk), _runner(tail)

    def __call__(self, frame: Pixels, *state: Floats) -> tuple[Pixels, list[Floats]]:
        self._pixels[:] = pixels = resize(frame, self._pixels.shape[1::-1])
        for place, values in zip(self._state, state, strict=True):
            place[:] = values
        self.run_trunk()
        self.run_tail()
        return pixels, [output.copy() for output in self._outputs]


def _runner(request: Any) -> Callable[[], object]:
    """It runs on the tensors that the request already has."""
    return lambda: request.infer(share_outputs=True)


def converted(
    folder: ModelFolder, load: "Callable[[], Graphs]", example: Example, ranges: "Ranges | None"
) -> Path:
    """The cache folder with this model's OpenVINO graphs, which is filled on first use."""
    key = hashlib.sha256(f"{folder.digest()} {openvino.__version__} {bool(ranges)}".encode())
    for part in ("networks", folder.manifest["kind"]):  # The code defines the graphs too.
        for source in sorted((Path(__file__).parents[1] / part).rglob("*.py")):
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
            for name, (stage, inputs) in graphs.stages(*example).items():
                model = convert(stage, inputs)
                openvino.save_model(model, staged / f"{name}.xml", compress_to_fp16=False)
            with contextlib.suppress(OSError):  # Another process has just done the same.
                staged.rename(cached)
    return cached


def convert(stage: "nn.Module", inputs: "Sequence[Tensor]") -> Any:
    import torch

    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        traced = torch.jit.trace(stage, tuple(inputs), check_trace=False)
        shapes = [list(tensor.shape) for tensor in inputs]
        return openvino.convert_model(traced, example_input=tuple(inputs), input=shapes)
