"""The attention network on one frame, through whichever engine suits this computer."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from surgatt_ros.attention.detections import Detection, find_detections
from surgatt_ros.attention.spec import MIN_SCORE, SAME_OBJECT_IOU, AttentionSpec
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.files.resources import find_model
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.networks.engines import start_engine
from surgatt_ros.networks.interface import EngineSettings, Floats

if TYPE_CHECKING:
    from surgatt_ros.networks.graphs import Graphs


class NetworkOutput(NamedTuple):
    """What the network found in one frame. Boxes are in fractions of it."""

    proposals: list[Box]
    """The detector's, best first."""
    scores: list[float]
    chosen: int
    """The reranker's choice among them."""
    box: Box
    """That proposal, refined."""
    embedding: Floats
    detections: Sequence[Detection] = ()
    """Every instrument, of whatever type."""
    had_reference: bool = False

    def score_of(self, box: Box) -> float:
        """The detector's best score for the object in `box`."""
        pairs = zip(self.proposals, self.scores, strict=True)
        return next((score for other, score in pairs if box.iou(other) > SAME_OBJECT_IOU), 0.0)


class Memory(NamedTuple):
    """The reference for the next frame."""

    embedding: Floats
    box: Box
    score: float
    time_s: float


class Observer:
    """An attention model, loaded and warm. It keeps nothing from one frame to the next."""

    def __init__(self, settings: EngineSettings) -> None:
        self.folder = ModelFolder.open(find_model("attention", settings.model), "attention")
        self.spec = AttentionSpec.of(self.folder)
        embedding = np.zeros((1, self.spec.embedding_width), np.float32)
        self._nothing = (embedding, np.full((1, 4), 0.5, np.float32), np.zeros((1, 3), np.float32))
        black = np.zeros((*self.spec.input_size[::-1], 3), np.uint8)
        self.engine = start_engine(self.folder, self._graphs, (black, *self._nothing), settings)

    def observe(
        self, pixels: Pixels, aspect: float, memory: Memory | None, time_s: float
    ) -> NetworkOutput:
        """`pixels` may be stretched to any size, from a frame whose sides have this `aspect`."""
        reference = self._nothing
        if memory is not None:
            state = np.array([[1, time_s - memory.time_s, memory.score]], np.float32)
            reference = (memory.embedding, np.array([memory.box], np.float32), state)
        _, outputs = self.engine(pixels, *reference)
        boxes, scores, logits, box, embedding, anchors, classes = outputs
        count = max(1, int((scores[0] >= MIN_SCORE).sum()))
        return NetworkOutput(
            [Box(*row).inside() for row in boxes[0, :count].tolist()],
            scores[0, :count].tolist(),
            int(logits[0, :count].argmax()),
            Box(*box[0].tolist()).inside(),
            embedding,
            find_detections(anchors[0], classes[0], self.spec, aspect),
            had_reference=memory is not None,
        )

    def detect(self, image: Pixels) -> Sequence[Detection]:
        """Every instrument in a frame that stands alone."""
        return self.observe(image, image.shape[1] / image.shape[0], None, 0.0).detections

    def _graphs(self) -> "Graphs":
        from surgatt_ros.attention.network.model import AttentionNetwork

        return AttentionNetwork.load(self.folder).graphs()
