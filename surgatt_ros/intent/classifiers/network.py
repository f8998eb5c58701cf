"""The frame classifiers, under one ⟨verb, target⟩ head."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.intent.classifiers.rendezvous import Rendezvous
from surgatt_ros.intent.grammar.pcfg import verb_and_target
from surgatt_ros.networks.resnet import ResNet18, to_network_input


class LightEncoder(nn.Module):
    """The pooled last two stages of a narrow ResNet-18, which training leaves as they are."""

    def __init__(self, verbs: int, targets: int) -> None:
        super().__init__()
        self.backbone = ResNet18(inner_width=0.5)
        self.width = sum(self.backbone.channels[2:])
        self.norm = nn.Sequential(nn.BatchNorm1d(self.width, affine=False), nn.Dropout(0.5))

    def forward(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        pooled = [stage.mean((2, 3)) for stage in self.backbone(images)[2:]]
        return self.norm(torch.cat(pooled, 1)), []


def _places(names: Sequence[str]) -> Tensor:
    """As a buffer: indexing with a list would copy it to the GPU, which a CUDA graph refuses."""
    order = sorted(set(names))
    return nn.Buffer(torch.tensor([order.index(name) for name in names]), persistent=False)


class IntentNetwork(nn.Module):
    """An intention's logit is its verb's, plus its target's, plus one for the pair."""

    def __init__(self, architecture: str, labels: list[str]) -> None:
        super().__init__()
        verbs, targets = zip(*map(verb_and_target, labels), strict=True)
        self.verb_of, self.target_of = _places(verbs), _places(targets)
        sizes = (len(set(verbs)), len(set(targets)))
        encoders: dict[str, type[LightEncoder | Rendezvous]] = {
            "light": LightEncoder,
            "rendezvous": Rendezvous,
        }
        self.encoder = encoders[architecture](*sizes)
        self.verb, self.target, self.pair = (
            nn.Linear(self.encoder.width, n) for n in (*sizes, len(labels))
        )
        for layer in (self.verb, self.target, self.pair):
            nn.init.zeros_(layer.weight)

    @classmethod
    def load(cls, folder: ModelFolder) -> Self:
        with folder.interpreting():
            network = cls(folder.manifest["architecture"], folder.manifest["classes"])
            network.load_state_dict(folder.weights())
        return network.eval()

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        """BGR (N, H, W, 3) to the intentions' logits, then those of the encoder's branches."""
        features, branches = self.encoder(to_network_input(pixels))
        parts = self.verb(features)[:, self.verb_of] + self.target(features)[:, self.target_of]
        return self.pair(features) + parts, *branches
