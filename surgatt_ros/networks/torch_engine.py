"""A model in PyTorch: as it is on a CPU, and as one recorded graph on a GPU."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.errors import warn
from surgatt_ros.networks.graphs import Graphs
from surgatt_ros.networks.interface import EngineSettings, Example, Floats


class EagerEngine:
    """Runs each operation as it comes, in float32."""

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
    """The host waits for the device once. Every buffer is made ahead, as a CUDA graph needs."""

    @torch.no_grad()
    def __init__(
        self, graphs: Graphs, example: Example, settings: EngineSettings, device: str
    ) -> None:
        super().__init__(graphs, example, settings, device)
        self._device, self._is_cuda = device, device == "cuda"
        self.precision = "float16" if self._is_cuda and settings.precision == "auto" else "float32"
        self._inputs = [self._on_host(torch.from_numpy(values)) for values in example]
        self._outputs = [self._on_host(output) for output in self._compute()]
        self._run: Callable[[], None] = self._compute_and_fetch
        if self._is_cuda and settings.cuda_graph:
            self._record()

    @torch.no_grad()
    def __call__(self, frame: Pixels, *state: Floats) -> tuple[Pixels, list[Floats]]:
        pixels = resize(frame, self._size)
        for buffer, values in zip(self._inputs, (pixels, *state), strict=True):
            buffer.numpy()[...] = values
        self._run()
        if self._is_cuda:
            torch.cuda.current_stream().synchronize()
        return pixels, [buffer.numpy().copy() for buffer in self._outputs]

    def _record(self) -> None:
        try:
            self._run = _recorded(self._compute_and_fetch)
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            warn(
                "This model cannot run as a CUDA graph, so it runs more slowly, kernel by kernel. "
                f"Set cuda_graph to false to skip the attempt. ({cause})"
            )

    def _on_host(self, like: Tensor) -> Tensor:
        """Only pinned memory can be copied without waiting."""
        return torch.zeros(like.shape, dtype=like.dtype, pin_memory=self._is_cuda)

    def _compute_and_fetch(self) -> None:
        for buffer, output in zip(self._outputs, self._compute(), strict=True):
            buffer.copy_(output.contiguous(), non_blocking=True)

    def _compute(self) -> Sequence[Tensor]:
        pixels, *state = (buffer.to(self._device, non_blocking=True) for buffer in self._inputs)
        is_half = self.precision == "float16"
        with torch.autocast(self._device, torch.float16, is_half, cache_enabled=False):
            features = self._graphs.trunk(pixels[None])
        return self._graphs.tail(*(feature.float() for feature in features), *state)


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
