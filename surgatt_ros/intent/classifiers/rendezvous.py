"""Rendezvous (Nwoye et al. 2022), the activity-grammar paper's best classifier, and RiT."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from surgatt_ros.intent.classifiers.encoder import INSTRUMENTS, TRIPLETS, TripletEncoder, block

_LAYERS = 8  # The decoder's depth and width, as in the paper.
_WIDTH = 128


class GuidedBranch(nn.Module):
    """Class maps whose attention is guided by the instruments': over channels, or positions."""

    def __init__(self, inputs: int, classes: int, over_channels: bool) -> None:
        super().__init__()
        self.over_channels = over_channels
        self.context = block(inputs, INSTRUMENTS, 3)
        self.own = nn.Conv2d(INSTRUMENTS, 3 * INSTRUMENTS, 1)
        self.guide = nn.Conv2d(INSTRUMENTS, 2 * INSTRUMENTS, 1)
        self.gain = nn.Parameter(torch.zeros(1))
        self.maps = nn.Conv2d(INSTRUMENTS, classes, 1)

    def forward(self, features: Tensor, instruments: Tensor) -> Tensor:
        """The class maps, from the image's features and the instruments' maps."""
        context = self.context(features)
        parts = torch.cat([self.own(context), self.guide(instruments)], 1).flatten(2).chunk(5, 1)
        query, key, value, guide_query, guide_key = (
            p if self.over_channels else p.transpose(1, 2) for p in parts
        )
        affinity = (
            (query @ key.transpose(1, 2))
            * (guide_query @ guide_key.transpose(1, 2))
            / query.shape[2]
        )
        attended = affinity.softmax(2) @ value
        attended = attended if self.over_channels else attended.transpose(1, 2)
        return self.maps(context + self.gain * attended.reshape(context.shape))


class MixedAttention(nn.Module):
    """One decoder layer. Four heads share the triplets' query, and attend over channels."""

    def __init__(self, sources: tuple[int, ...]) -> None:
        super().__init__()
        self.query = nn.Linear(TRIPLETS, _WIDTH)
        self.keys = nn.ModuleList(nn.Linear(maps, _WIDTH) for maps in sources)
        self.values = nn.ModuleList(block(maps, _WIDTH, 1) for maps in sources)
        self.merge = block(len(sources) * _WIDTH, TRIPLETS, 3)
        self.feed_forward = nn.Sequential(block(TRIPLETS, _WIDTH, 3), block(_WIDTH, TRIPLETS, 1))
        self.norms = nn.ModuleList(nn.BatchNorm2d(TRIPLETS) for _ in range(2))

    def forward(self, triplets: Tensor, components: list[Tensor]) -> Tensor:
        """The triplets' maps, after attending to their own and to each component's."""
        query, heads = self.query(triplets.mean((2, 3))), []
        for maps, key, value in zip([triplets, *components], self.keys, self.values, strict=True):
            affinity = query[:, :, None] * key(maps.mean((2, 3)))[:, None] / _WIDTH**0.5
            values = value(maps)
            heads.append((affinity.softmax(2) @ values.flatten(2)).reshape(values.shape))
        triplets = self.norms[0](triplets + self.merge(torch.cat(heads, 1)))
        return self.norms[1](triplets + self.feed_forward(triplets))


class Rendezvous(TripletEncoder):
    """Instrument, verb and target maps, joined by layers of mixed attention."""

    def __init__(self, verbs: int, targets: int) -> None:
        super().__init__(verbs, targets)
        self.verbs = GuidedBranch(self.channels, self.classes[1], over_channels=True)
        self.targets = GuidedBranch(self.channels, self.classes[2], over_channels=False)
        first = self.backbone.channels[0]
        self.scene = nn.Sequential(block(first, 256, 3, stride=2), block(256, TRIPLETS, 1))
        sources = (TRIPLETS, *self.classes)
        self.decoder = nn.ModuleList(MixedAttention(sources) for _ in range(_LAYERS))

    def look(self, stages: list[Tensor]) -> list[Tensor]:
        """The maps of the triplets, instruments, verbs and targets."""
        first, *_, last = stages
        tools = self.instruments(last)
        triplets = nn.functional.avg_pool2d(self.scene(first), 4)  # From stride 8 to 32.
        return [triplets, tools, self.verbs(last, tools), self.targets(last, tools)]

    def decide(self, maps: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """The triplets' logits, and each component's."""
        triplets, *components = maps
        for layer in self.decoder:
            triplets = layer(triplets, components)
        return triplets.mean((2, 3)), [component.amax((2, 3)) for component in components]


class RendezvousInTime(Rendezvous):
    """RiT (Sharma et al. 2023): the verb maps are a gated sum of the last few frames' own."""

    def __init__(self, verbs: int, targets: int) -> None:
        super().__init__(verbs, targets)
        self.gate = nn.Sequential(nn.Conv1d(self.classes[1], 1, 1), nn.BatchNorm1d(1), nn.Sigmoid())

    def remembered(self, maps: Sequence[Tensor]) -> Tensor:
        """The verbs' maps."""
        return maps[2]

    def decide(self, maps: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """As Rendezvous, with the earlier frames' verb maps mixed in."""
        triplets, instruments, verbs, targets, past = maps
        clip = torch.cat([past, verbs[:, None]], 1)
        gates = self.gate(clip.mean((3, 4)).transpose(1, 2))[:, 0, :, None, None, None]
        return super().decide([triplets, instruments, (clip * gates).sum(1), targets])
