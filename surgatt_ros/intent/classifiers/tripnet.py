"""Tripnet (Nwoye et al. 2020): instrument maps guide the verb and the target."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from surgatt_ros.intent.classifiers.encoder import INSTRUMENTS, TRIPLETS, TripletEncoder, block

_WIDTH = 64


class ActivationGuide(nn.Module):
    """Class maps, from the image's features beside the instruments' maps."""

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.context = block(inputs, _WIDTH, 3)
        self.maps = nn.Sequential(
            block(_WIDTH + INSTRUMENTS, _WIDTH, 1), nn.Conv2d(_WIDTH, classes, 1)
        )

    def forward(self, features: Tensor, instruments: Tensor) -> Tensor:
        """(N, classes, H, W)."""
        return self.maps(torch.cat([self.context(features), instruments], 1))


class Tripnet(TripletEncoder):
    """The three branches meet in an outer product, the 3D interaction space."""

    def __init__(self, verbs: int, targets: int) -> None:
        super().__init__(verbs, targets)
        self.verbs, self.targets = (ActivationGuide(self.channels, n) for n in self.classes[1:])
        self.axes = nn.ModuleList(
            nn.Sequential(nn.Linear(size, size, bias=False), nn.BatchNorm1d(size), nn.ELU())
            for size in self.classes
        )
        # Which triplets exist is learned, since the verbs and targets are the user's own.
        self.triplets = nn.Linear(math.prod(self.classes), TRIPLETS)

    def look(self, stages: list[Tensor]) -> list[Tensor]:
        """The maps of the instruments, verbs and targets."""
        last = stages[-1]
        instruments = self.instruments(last)
        return [instruments, self.verbs(last, instruments), self.targets(last, instruments)]

    def decide(self, maps: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """The triplets' logits, and each component's."""
        logits = [component.amax((2, 3)) for component in maps]
        instrument, verb, target = (axis(x) for axis, x in zip(self.axes, logits, strict=True))
        space = instrument[:, :, None, None] * verb[:, None, :, None] * target[:, None, None]
        return self.triplets(space.reshape(-1, self.triplets.in_features)), logits
