"""A model in PyTorch: as it is on a CPU, and as one recorded graph on a GPU."""

import logging
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.resizing import resize, resize_steps
from surgatt_ros.networks.graphs import Graphs
from surgatt_ros.networks.interface import EngineSettings, Example, Floats


class EagerEngine:
    def __init__(
        self, graphs: Graphs, example: Example, settings: EngineSettings, device: str
    ) -> None:
        if settings.threads:
            torch.set_num_threads(settings.threads)
        graphs.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.name, self.precision = f"torch-{device}", "float32"
        self._graphs, self._size = graphs, (example[0].shape[1], example[0].shape[0])

    @torch.no_grad()
    def __call__(self, frame: Pixels, *state: Floats) -> tuple[Pixels, list[Floats]]:
        pixels = resize(frame, self._size)
        image, *rest = map(torch.from_numpy, (pixels[None], *state))
        return pixels, [x.numpy() for x in self._graphs.tail(*self._graphs.trunk(image), *rest)]


class DeviceEngine(EagerEngine):
    """The frame is resized on the device, and the host waits for the device once.

    Every buffer is made in advance, as a CUDA graph needs, and again if the frame's size changes.
    """

    def __init__(
        self, graphs: Graphs, example: Example, settings: EngineSettings, device: str
    ) -> None:
        super().__init__(graphs, example, settings, device)
        self._device, self._is_cuda = device, device == "cuda"
        self._is_recorded = self._is_cuda and settings.cuda_graph
        self.precision = "float16" if self._is_cuda and settings.precision == "auto" else "float32"
        self._inputs: list[Tensor] = []

    @torch.no_grad()
    def __call__(self, frame: Pixels, *state: Floats) -> tuple[Pixels, list[Floats]]:
        if not self._inputs or self._inputs[0].shape != frame.shape:
            self._prepare(frame, *state)
        for buffer, values in zip(self._inputs, (frame, *state), strict=True):
            buffer.numpy()[...] = values
        self._run()
        if self._is_cuda:
            torch.cuda.current_stream().synchronize()
        pixels, packed = (buffer.numpy().copy() for buffer in self._outputs)
        parts = np.split(
            packed, np.cumsum([math.prod(shape) for shape in self._shapes[:-1]], dtype=int)
        )
        return pixels, [
            part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)
        ]

    def _prepare(self, *inputs: Pixels | Floats) -> None:
        self._inputs = [self._on_host(torch.from_numpy(values.copy())) for values in inputs]
        self._outputs = [self._on_host(output.cpu()) for output in self._compute()]
        self._run: Callable[[], None] = self._compute_and_fetch
        if self._is_recorded:
            try:
                self._run = _recorded(self._compute_and_fetch)
            except RuntimeError as error:
                self._is_recorded = False
                logging.getLogger(__name__).warning(
                    "warning: This model cannot run as a CUDA graph, so it runs more slowly, kernel"
                    " by kernel. Set cuda_graph to false to skip the attempt. (%s)",
                    str(error).partition("\n")[0],
                )

    def _on_host(self, values: Tensor) -> Tensor:
        """Only pinned memory can be copied without waiting."""
        return values.contiguous().pin_memory() if self._is_cuda else values.contiguous()

    def _compute_and_fetch(self) -> None:
        for buffer, output in zip(self._outputs, self._compute(), strict=True):
            buffer.copy_(output, non_blocking=True)

    def _compute(self) -> tuple[Tensor, Tensor]:
        """The resized frame, and all outputs in one row."""
        frame, *state = (buffer.to(self._device, non_blocking=True) for buffer in self._inputs)
        image = frame[None].permute(0, 3, 1, 2).float()
        for width, height in resize_steps(frame.shape, self._size):
            image = nn.functional.interpolate(image, (height, width), mode="bilinear")
        pixels = image.round().permute(0, 2, 3, 1).to(torch.uint8).contiguous()
        is_half = self.precision == "float16"
        with torch.autocast(self._device, torch.float16, is_half, cache_enabled=False):
            features = self._graphs.trunk(pixels)
        outputs = self._graphs.tail(*(feature.float() for feature in features), *state)
        self._shapes = [output.shape for output in outputs]
        return pixels[0], torch.cat([output.flatten() for output in outputs])


def _recorded(run: Callable[[], None]) -> Callable[[], None]:
    """`run` as a CUDA graph. cuDNN and cuBLAS must first have set themselves up on its stream."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # A capture that fails would leave its stream the current one.
        for _ in range(3):
            run()
        # By default, another thread's work on the GPU would make the capture fail.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            run()
    return graph.replay
