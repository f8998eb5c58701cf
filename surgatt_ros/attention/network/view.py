"""The view check's network. It shares nothing with any attention model."""

import torch
from torch import Tensor, nn

from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.networks.graphs import Graphs
from surgatt_ros.networks.mobilenet import MobileNet
from surgatt_ros.networks.resnet import to_network_input


class ViewNetwork(nn.Module):
    """Says which kind of view a whole picture is."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.backbone = MobileNet()
        self.classify = nn.Linear(2 * self.backbone.channels[-1], classes)

    @classmethod
    def load(cls, folder: ModelFolder) -> "ViewNetwork":
        """Ready for inference. Raises ModelError if the folder does not fit together."""
        with folder.interpreting():
            network = cls(len(folder.manifest["classes"]))
            network.load_state_dict(folder.weights())
        return network.eval()

    def graphs(self) -> Graphs:
        """From a frame to each class's chance, for an engine."""
        return Graphs(self, lambda pixels: [self(pixels)], lambda logits: [logits.softmax(1)])

    def forward(self, pixels: Tensor) -> Tensor:
        """BGR (N, H, W, 3) to logits. The greatest features show a thin instrument on a bench."""
        features = self.backbone(to_network_input(pixels))[-1].flatten(2)
        return self.classify(torch.cat([features.mean(2), features.amax(2)], 1))
