"""The whole SurgAtt-Tracker network, and its two static graphs for inference."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from surgatt_ros.attention.network.detector import SHAPE_UNIT_PX, build_detector
from surgatt_ros.attention.network.geometry import pick
from surgatt_ros.attention.network.proposals import Proposals, select_proposals
from surgatt_ros.attention.network.refine import Refiner, consensus
from surgatt_ros.attention.network.rerank import Reference, Reranker
from surgatt_ros.attention.network.roi import RoiDecoder, pool
from surgatt_ros.attention.spec import PROPOSALS, AttentionSpec
from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.networks.graphs import Graphs
from surgatt_ros.networks.resnet import PixelInput

_VIEW_HEAD = "detector.view."  # In stored models of 0.2.0. The view check does its work.


class Choice(NamedTuple):
    """What the reranker and the refiner make of the proposals."""

    logits: Tensor
    """(N, K)"""
    box: Tensor
    """(N, 1, 4): the best proposal, refined."""


class TrackerHead(nn.Module):
    """What stage two trains: the ROI decoder, the reranker and the refiner."""

    def __init__(self, channels: Sequence[int], width: int, use_cues: bool) -> None:
        super().__init__()
        self.use_cues = use_cues
        self.roi = RoiDecoder(channels, width)
        self.rerank = Reranker(width, use_cues)
        self.refine = Refiner(width)

    def forward(self, pooled: Tensor, proposals: Proposals, reference: Reference) -> Choice:
        """`pooled` is what `pool` gives for the proposals' boxes."""
        embeddings = self.roi(pooled)
        logits = self.rerank(embeddings, proposals, reference)
        best = logits.argmax(1)
        box = consensus(proposals, logits) if self.use_cues else pick(proposals.boxes, best)
        return Choice(logits, self.refine(pick(embeddings, best), box, reference.box_or(box)))


class AttentionNetwork(nn.Module):
    """The detector, and the tracker's head if the model has one."""

    kinds: Tensor
    """(classes, 2): whether each class is a working one, and whether it is passive."""
    pixel: Tensor

    def __init__(self, spec: AttentionSpec) -> None:
        super().__init__()
        self.spec = spec
        self.to_input = PixelInput()
        self.detector = build_detector(spec.detector, len(spec.classes))
        self.head = TrackerHead(self.detector.channels, **spec.tracker) if spec.tracker else None
        flags = [float(name in spec.attention_classes) for name in spec.classes]
        self.register_buffer("kinds", torch.tensor([(f, 1 - f) for f in flags]), persistent=False)
        self.register_buffer("pixel", 1 / torch.tensor(spec.input_size * 2), persistent=False)

    @classmethod
    def load(cls, folder: ModelFolder) -> "AttentionNetwork":
        """Ready for inference. Raises ModelError if the folder does not fit together."""
        with folder.interpreting():
            network = cls(AttentionSpec.of(folder))
            weights = folder.weights().items()
            network.load_state_dict({k: v for k, v in weights if not k.startswith(_VIEW_HEAD)})
        return network.eval()

    def graphs(self) -> Graphs:
        """`detect` and `track`, for an engine."""
        return Graphs(self, self.detect, self.track)

    def detect(self, pixels: Tensor) -> tuple[Tensor, ...]:
        """The heavy part: BGR (N, H, W, 3) to the detector's raw outputs and its feature levels."""
        raw, levels = self.detector(self.to_input(pixels))
        return *(raw[name] for name in self.detector.outputs), *levels

    def levels(self, detected: Sequence[Tensor]) -> Sequence[Tensor]:
        """The feature maps among `detect`'s outputs."""
        return detected[len(self.detector.outputs) :]

    def decode(self, detected: Sequence[Tensor]) -> Tensor:
        """(N, A, 6 or 11): the box; the working and the passive score; and, if the detector gives
        them, the tip, the shaft's direction and its log width, all in the input's pixels.
        """
        head = self.detector.head
        raw = {"boxes": detected[0], "scores": detected[1], "feats": list(detected[-head.nl :])}
        boxes, scores = self.detector.decode(raw)
        # The classes exclude each other, so doubt between two instruments is no doubt about work.
        columns = [boxes, (scores @ self.kinds).clamp(max=1)]
        if "shapes" in self.detector.outputs:
            way, shaft, width = detected[2].split((2, 2, 1), 1)
            tips = way * SHAPE_UNIT_PX + head.anchors * head.strides
            shapes = torch.cat([tips, shaft, width + math.log(SHAPE_UNIT_PX)], 1)
            columns.append(shapes.transpose(1, 2))
        return torch.cat(columns, 2)

    def propose(self, anchors: Tensor) -> Proposals:
        """The best boxes of working instruments among what `decode` gives."""
        boxes, working, passive = anchors[..., :4], anchors[..., 4], anchors[..., 5]
        return select_proposals(boxes * self.pixel, working, passive, PROPOSALS)

    def track(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """The light part: `detect`'s output and a Reference, to what `Observer` reads."""
        detected, reference = inputs[:-3], Reference(*inputs[-3:])
        anchors, levels = self.decode(detected), self.levels(detected)
        proposals = self.propose(anchors)
        if self.head is None:
            choice, embedding = Choice(proposals.scores + 0, proposals.voted[:, :1]), reference[0]
        else:
            width = self.head.roi.width
            choice = self.head(pool(levels, proposals.boxes, width), proposals, reference)
            embedding = self.head.roi(pool(levels, choice.box, width))[:, 0]
        tracked = proposals.boxes, proposals.scores, choice.logits, choice.box[:, 0], embedding + 0
        classes = detected[1].argmax(1).float()  # Each anchor's likeliest.
        return *tracked, anchors, classes
