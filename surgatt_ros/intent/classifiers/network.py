"""The frame classifiers, under one ⟨verb, target⟩ head."""

from collections.abc import Callable, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.intent.classifiers.encoder import Encoder, pooled
from surgatt_ros.intent.classifiers.rendezvous import Rendezvous, RendezvousInTime
from surgatt_ros.intent.classifiers.tripnet import Tripnet
from surgatt_ros.intent.grammar.pcfg import verb_and_target
from surgatt_ros.networks.mobilenet import MobileNet
from surgatt_ros.networks.resnet import ResNet18, to_network_input

VIEWS = "views"
"""Among the weights: the descriptions of some typical training frames."""


class LightEncoder(Encoder):
    """The pooled last two stages of a small backbone, which training leaves as they are."""

    def __init__(self, backbone: MobileNet | ResNet18) -> None:
        super().__init__()
        self.backbone = backbone
        self.width = sum(self.backbone.channels[2:])
        self.norm = nn.Sequential(nn.BatchNorm1d(self.width, affine=False), nn.Dropout(0.5))

    def look(self, stages: list[Tensor]) -> list[Tensor]:
        """The normalised feature."""
        return [self.norm(torch.cat(pooled(stages), 1))]

    def decide(self, maps: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """That feature, and no branches."""
        return maps[0], []


_ENCODERS: dict[str, Callable[[int, int], Encoder]] = {
    "light": lambda *_: LightEncoder(ResNet18(inner_width=0.5)),
    "light_mobilenet": lambda *_: LightEncoder(MobileNet()),
    "tripnet": Tripnet,
    "rendezvous": Rendezvous,
    "rit": RendezvousInTime,
}


def _places(names: Sequence[str]) -> Tensor:
    """As a buffer: indexing with a list would copy it to the GPU, which a CUDA graph refuses."""
    order = sorted(set(names))
    return nn.Buffer(torch.tensor([order.index(name) for name in names]), persistent=False)


class IntentNetwork(nn.Module):
    """An intention's logit is its verb's, plus its target's, plus one for the pair."""

    views: Tensor | None

    def __init__(self, architecture: str, labels: list[str]) -> None:
        super().__init__()
        verbs, targets = zip(*map(verb_and_target, labels), strict=True)
        self.verb_of, self.target_of = _places(verbs), _places(targets)
        sizes = (len(set(verbs)), len(set(targets)))
        self.encoder = _ENCODERS[architecture](*sizes)
        self.verb, self.target, self.pair = (
            nn.Linear(self.encoder.width, n) for n in (*sizes, len(labels))
        )
        for layer in (self.verb, self.target, self.pair):
            nn.init.zeros_(layer.weight)
        self.register_buffer(VIEWS, None)

    @classmethod
    def load(cls, folder: ModelFolder) -> Self:
        """The network of a model folder, ready to run. Raises ModelError."""
        with folder.interpreting():
            network = cls(folder.manifest["architecture"], folder.manifest["classes"])
            weights = folder.weights()
            network.views = weights[VIEWS].float() if VIEWS in weights else None
            network.load_state_dict(weights)
        return network.eval()

    def look(self, pixels: Tensor) -> tuple[Tensor, ...]:
        """BGR (N, H, W, 3) to a description of the scene, then the encoder's maps."""
        stages = self.encoder.backbone(to_network_input(pixels))
        return torch.cat(pooled(stages), 1), *self.encoder.look(stages)

    def decide(self, maps: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """The intentions' logits, then those of the encoder's branches."""
        features, branches = self.encoder.decide(maps)
        parts = self.verb(features)[:, self.verb_of] + self.target(features)[:, self.target_of]
        return self.pair(features) + parts, *branches

    def forward(self, pixels: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        """`past` is for RiT: earlier frames (N, frames, H, W, 3), and 1 for each that exists."""
        if not past:
            return self.decide(self.look(pixels)[1:])
        clip = torch.cat([past[0], pixels[:, None]], 1)
        maps = [x.unflatten(0, clip.shape[:2]) for x in self.look(clip.flatten(0, 1))[1:]]
        earlier = self.encoder.remembered(maps)[:, :-1] * past[1][..., None, None, None]
        return self.decide([*(x[:, -1] for x in maps), earlier])

    def answer(self, scene: Tensor, *maps: Tensor, remembers: bool) -> list[Tensor]:
        """Live: the probabilities, the likeness to the nearest view, and the next frame's past."""
        likeness = torch.ones_like(scene[:, 0])
        if self.views is not None:
            likeness = (nn.functional.normalize(scene) @ self.views.T).amax(1)
        outputs = [self.decide(maps)[0].softmax(1), likeness]
        if remembers:
            outputs.append(torch.cat([maps[-1][:, 1:], self.encoder.remembered(maps)[:, None]], 1))
        return outputs
