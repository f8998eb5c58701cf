"""An intent model on one frame, through whichever engine suits this computer."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from surgatt_ros.data.files.models import ModelFolder, check_input_size
from surgatt_ros.data.files.resources import bundled_model
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.intent.decoding.chain import Vector
from surgatt_ros.networks.engines import EngineSettings, start_engine

if TYPE_CHECKING:
    from surgatt_ros.networks.graphs import Graphs


class Classifier:
    def __init__(self, settings: EngineSettings) -> None:
        self._folder = ModelFolder.open(Path(settings.model or bundled_model("intent")), "intent")
        with self._folder.interpreting():
            self.labels = [str(label) for label in self._folder.manifest["classes"]]
            size = check_input_size(self._folder.manifest["input_size"])
        black = np.zeros((*size[::-1], 3), np.uint8)
        self.engine = start_engine(self._folder, self._graphs, (black,), settings)

    def probabilities(self, image: Pixels) -> Vector:
        """For an 8-bit BGR frame of any size, in the order of `labels`."""
        _, (probabilities,) = self.engine(image)
        return probabilities[0].astype(np.float64)

    def _graphs(self) -> "Graphs":
        from surgatt_ros.intent.classifiers.network import IntentNetwork
        from surgatt_ros.networks.graphs import Graphs

        network = IntentNetwork.load(self._folder)
        return Graphs(
            network, lambda pixels: network(pixels)[:1], lambda logits: [logits.softmax(1)]
        )
