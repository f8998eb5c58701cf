"""Rendezvous (Nwoye et al. 2022), the activity-grammar paper's best frame classifier."""

import torch
from torch import Tensor, nn

from surgatt_ros.networks.resnet import ResNet18

INSTRUMENTS, VERBS, TARGETS, TRIPLETS = 6, 10, 15, 100
_LAYERS, _WIDTH = 8, 128


def _block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ELU())


class GuidedBranch(nn.Module):
    """Class maps whose attention is guided by the instruments': over channels, or positions."""

    def __init__(self, inputs: int, classes: int, over_channels: bool) -> None:
        super().__init__()
        self.over_channels = over_channels
        self.context = _block(inputs, INSTRUMENTS, 3)
        self.own = nn.Conv2d(INSTRUMENTS, 3 * INSTRUMENTS, 1)
        self.guide = nn.Conv2d(INSTRUMENTS, 2 * INSTRUMENTS, 1)
        self.gain = nn.Parameter(torch.zeros(1))
        self.maps = nn.Conv2d(INSTRUMENTS, classes, 1)

    def forward(self, features: Tensor, instruments: Tensor) -> Tensor:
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
        self.values = nn.ModuleList(_block(maps, _WIDTH, 1) for maps in sources)
        self.merge = _block(len(sources) * _WIDTH, TRIPLETS, 3)
        self.feed_forward = nn.Sequential(_block(TRIPLETS, _WIDTH, 3), _block(_WIDTH, TRIPLETS, 1))
        self.norms = nn.ModuleList(nn.BatchNorm2d(TRIPLETS) for _ in range(2))

    def forward(self, triplets: Tensor, components: list[Tensor]) -> Tensor:
        query, heads = self.query(triplets.mean((2, 3))), []
        for maps, key, value in zip([triplets, *components], self.keys, self.values, strict=True):
            affinity = query[:, :, None] * key(maps.mean((2, 3)))[:, None] / _WIDTH**0.5
            values = value(maps)
            heads.append((affinity.softmax(2) @ values.flatten(2)).reshape(values.shape))
        triplets = self.norms[0](triplets + self.merge(torch.cat(heads, 1)))
        return self.norms[1](triplets + self.feed_forward(triplets))


class Rendezvous(nn.Module):
    """Maps images to a pooled feature, and to instrument, verb and target logits."""

    width = TRIPLETS

    def __init__(self, verbs: int, targets: int) -> None:
        super().__init__()
        self.backbone = ResNet18()
        first, *_, last = self.backbone.channels
        verbs, targets = max(verbs, VERBS), max(targets, TARGETS)
        self.instruments = nn.Sequential(_block(last, 64, 3), nn.Conv2d(64, INSTRUMENTS, 1))
        self.verbs = GuidedBranch(last, verbs, over_channels=True)
        self.targets = GuidedBranch(last, targets, over_channels=False)
        self.scene = nn.Sequential(_block(first, 256, 3, stride=2), _block(256, TRIPLETS, 1))
        sources = (TRIPLETS, INSTRUMENTS, verbs, targets)
        self.decoder = nn.ModuleList(MixedAttention(sources) for _ in range(_LAYERS))

    def forward(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        first, *_, last = self.backbone(images)
        instruments = self.instruments(last)
        components = [instruments, self.verbs(last, instruments), self.targets(last, instruments)]
        triplets = nn.functional.avg_pool2d(self.scene(first), 4)  # From stride 8 to 32.
        for layer in self.decoder:
            triplets = layer(triplets, components)
        return triplets.mean((2, 3)), [maps.amax((2, 3)) for maps in components]
