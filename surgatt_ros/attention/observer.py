"""The attention network on one frame, through whichever engine suits this computer."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from surgatt_ros.attention.sightings import Sighting, find_sightings
from surgatt_ros.attention.spec import BLACK_FRAME, MIN_SCORE, SAME_OBJECT_IOU, VIEWS, AttentionSpec
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.files.resources import find_model
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.networks.engines import start_engine
from surgatt_ros.networks.interface import EngineSettings, Floats

if TYPE_CHECKING:
    from surgatt_ros.networks.graphs import Graphs

_LIT, _MIN_LIT_SHARE = 35, 0.05


class Detections(NamedTuple):
    proposals: list[Box]
    """The detector's, best first."""
    scores: list[float]
    chosen: int
    """The reranker's choice among them."""
    box: Box
    """That proposal, refined."""
    embedding: Floats
    sightings: Sequence[Sighting] = ()
    """Every instrument, of whatever type."""
    view: Mapping[str, float] = {}
    """The chance of each of VIEWS. A model that was not taught them tells only a black frame."""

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


def _chances(pixels: Pixels, told: list[float]) -> dict[str, float]:
    """A dead camera is a matter of light, and is not left to a network."""
    if (pixels[::8, ::8].max(2) > _LIT).mean() < _MIN_LIT_SHARE:
        return {BLACK_FRAME: 1.0}
    return dict(zip(VIEWS, told, strict=False))


class Observer:
    def __init__(self, settings: EngineSettings) -> None:
        self.folder = ModelFolder.open(find_model("attention", settings.model), "attention")
        self.spec = AttentionSpec.of(self.folder)
        embedding = np.zeros((1, self.spec.embedding_width), np.float32)
        self._nothing = (embedding, np.full((1, 4), 0.5, np.float32), np.zeros((1, 3), np.float32))
        black = np.zeros((*self.spec.input_size[::-1], 3), np.uint8)
        self.engine = start_engine(self.folder, self._graphs, (black, *self._nothing), settings)

    def observe(
        self, frame: Pixels, memory: Memory | None, time_s: float
    ) -> tuple[Pixels, Detections]:
        """The frame as the model saw it, and what it saw."""
        reference = self._nothing
        if memory is not None:
            state = np.array([[1, time_s - memory.time_s, memory.score]], np.float32)
            reference = (memory.embedding, np.array([memory.box], np.float32), state)
        pixels, outputs = self.engine(frame, *reference)
        boxes, scores, logits, box, embedding, anchors, *view = outputs
        count = max(1, int((scores[0] >= MIN_SCORE).sum()))
        return pixels, Detections(
            [Box(*row).inside() for row in boxes[0, :count].tolist()],
            scores[0, :count].tolist(),
            int(logits[0, :count].argmax()),
            Box(*box[0].tolist()).inside(),
            embedding,
            find_sightings(anchors[0], self.spec.input_size, frame.shape[1::-1]),
            _chances(pixels, view[0][0].tolist() if view else []),
        )

    def _graphs(self) -> "Graphs":
        from surgatt_ros.attention.network.model import AttentionNetwork

        return AttentionNetwork.load(self.folder).graphs()
