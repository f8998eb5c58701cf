"""What the classifiers' encoders share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from torch import Tensor, nn

from surgatt_ros.networks.mobilenet import MobileNet
from surgatt_ros.networks.resnet import ResNet18

# CholecT50's numbers of classes, which size the papers' networks.
INSTRUMENTS = 6
_VERBS = 10
_TARGETS = 15
TRIPLETS = 100


def block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    """A convolution, batch normalisation and an ELU."""
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ELU())


class Encoder(nn.Module, ABC):
    """From a backbone's stages to the feature that the head takes."""

    backbone: MobileNet | ResNet18
    width: int

    @abstractmethod
    def look(self, stages: list[Tensor]) -> list[Tensor]:
        """The maps of one frame."""

    @abstractmethod
    def decide(self, maps: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """The feature, and the instrument, verb and target logits if it has those branches.

        For an encoder that remembers, the earlier frames' maps come last: (N, frames, ...).
        """

    def remembered(self, maps: Sequence[Tensor]) -> Tensor:
        """The map that later frames need."""
        raise TypeError(f"{type(self).__name__} sees one frame at a time")


class TripletEncoder(Encoder):
    """The papers' common start: a backbone, and a branch that places each instrument."""

    width = TRIPLETS

    def __init__(self, verbs: int, targets: int) -> None:
        super().__init__()
        self.backbone = ResNet18()
        self.channels = self.backbone.channels[-1]
        self.instruments = nn.Sequential(block(self.channels, 64, 3), nn.Conv2d(64, INSTRUMENTS, 1))
        self.classes = (INSTRUMENTS, max(verbs, _VERBS), max(targets, _TARGETS))
        """The numbers of instrument, verb and target maps."""


def pooled(stages: list[Tensor]) -> list[Tensor]:
    """The mean of each channel of the backbone's last two stages."""
    return [stage.mean((2, 3)) for stage in stages[2:]]
