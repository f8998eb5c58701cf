"""A model in OpenVINO, compiled once and then loaded from a cache, without torch."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.networks.cache import cache_key, cached
from surgatt_ros.networks.interface import EngineSettings, Example, Floats
from surgatt_ros.networks.openvino_import import openvino

if TYPE_CHECKING:
    from surgatt_ros.networks.graphs import Graphs
    from surgatt_ros.networks.int8 import Ranges

# Pinned threads would fight the other nodes for the same cores.
_SHARED = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
_FLOATS = "INFERENCE_PRECISION_HINT"
TAIL_OPTIONS = {**_SHARED, "INFERENCE_NUM_THREADS": 1, _FLOATS: "f32"}


class OpenVinoEngine:
    """The trunk and the tail as two requests. With `ranges`, the trunk runs in int8."""

    name = "openvino"

    def __init__(
        self,
        folder: ModelFolder,
        load: "Callable[[], Graphs]",
        example: Example,
        ranges: "Ranges | None",
        settings: EngineSettings,
    ) -> None:
        core = openvino.Core()
        is_exact = bool(ranges) or settings.precision == "float32"
        floats = "f32" if is_exact else core.get_property("CPU", _FLOATS).to_string()
        self.precision = "int8" if ranges else floats.replace("f", "float")
        processor = [
            core.get_property("CPU", name)
            for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
        ]
        facts = (folder.digest(), self.precision, openvino.__version__, processor)
        key = cache_key([load.__module__, __name__], *facts)
        models = cache(lambda: _converted(folder, load(), example, ranges))

        def start(stage: str, options: dict[str, Any]) -> Any:
            def build() -> bytes:
                return core.compile_model(models()[stage], "CPU", options).export_model().getvalue()

            compiled = core.import_model(cached(f"{key}.{stage}", build), "CPU", options)
            return compiled.create_infer_request()

        trunk = start(
            "trunk", {**_SHARED, "INFERENCE_NUM_THREADS": settings.threads, _FLOATS: floats}
        )
        tail = start("tail", TAIL_OPTIONS)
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


def _converted(
    folder: ModelFolder, graphs: "Graphs", example: Example, ranges: "Ranges | None"
) -> dict[str, Any]:
    """The trunk and the tail as OpenVINO's models."""
    import torch

    from surgatt_ros.networks.int8 import quantise

    if ranges:
        with folder.interpreting():
            quantise(graphs.network, ranges)
    models = {}
    for name, (stage, inputs) in graphs.stages(*example).items():
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            traced = torch.jit.trace(stage, inputs, check_trace=False)
            shapes = [list(tensor.shape) for tensor in inputs]
            models[name] = openvino.convert_model(traced, example_input=inputs, input=shapes)
    return models
