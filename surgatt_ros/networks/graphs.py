"""A model as two static graphs, which every engine runs.

The trunk takes pixels, and may run in reduced precision. The tail takes the trunk's output and any
state, and stays in float32 because it works on coordinates.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn


class Stage(nn.Module):
    """One of a network's methods, as the module that a tracer needs."""

    def __init__(self, network: nn.Module, run: Callable[..., Sequence[Tensor]]) -> None:
        super().__init__()
        self.network, self.run = network, run
        self.eval()

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """Call the method."""
        return tuple(self.run(*inputs))


@dataclass(frozen=True)
class Graphs:
    """A network, and the two of its methods that a frame runs through."""

    network: nn.Module
    trunk: Callable[[Tensor], Sequence[Tensor]]
    tail: Callable[..., Sequence[Tensor]]

    @torch.no_grad()
    def stages(
        self, pixels: NDArray[Any], *state: NDArray[Any]
    ) -> dict[str, tuple[Stage, tuple[Tensor, ...]]]:
        """Each graph, with the inputs that these give it."""
        image, *rest = map(torch.from_numpy, (pixels[None], *state))
        stages = {
            "trunk": (Stage(self.network, self.trunk), (image,)),
            "tail": (Stage(self.network, self.tail), (*self.trunk(image), *rest)),
        }
        for stage, inputs in stages.values():
            stage(*inputs)  # ultralytics makes its anchors on first use, which must not be traced.
        return stages
