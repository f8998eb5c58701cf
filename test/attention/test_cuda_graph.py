"""Both networks keep to what a CUDA graph can record. None of this needs a GPU.

A capture refuses a copy from ordinary host memory, and anything that makes the host wait.
"""

from contextlib import nullcontext
from functools import partial
from unittest.mock import Mock, patch

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from surgatt_ros.attention.network.model import AttentionNetwork
from surgatt_ros.attention.network.ultralytics_import import yaml_model_load
from surgatt_ros.attention.network.view import ViewNetwork
from surgatt_ros.attention.spec import AttentionSpec
from surgatt_ros.intent.classifiers.network import IntentNetwork
from surgatt_ros.networks.graphs import Graphs
from surgatt_ros.networks.interface import EngineSettings
from surgatt_ros.networks.torch_engine import DeviceEngine

aten = torch.ops.aten
SIZE = (96, 64)
FRAME = np.zeros((150, 200, 3), np.uint8)
OURS = {
    "mobilenet": {"family": "mobilenet", "neck_width": 32, "geometry": True},
    "resnet18": {"family": "resnet18", "inner_width": 0.25, "neck_width": 32},
}
LABELS = ["dissect_cystic_duct", "clip_cystic_duct", "dissect_gallbladder"]


class UncapturableError(Exception):
    pass


class Capture(TorchDispatchMode):
    """Refuses what a capture does. Its operations are seen after PyTorch has taken them apart."""

    def __init__(self, device, pinned):
        super().__init__()
        self.device, self.pinned = device, pinned

    def __torch_dispatch__(self, operation, _, arguments=(), options=None):
        tensors = [x for x in tree_leaves((arguments, options)) if isinstance(x, torch.Tensor)]
        is_mask = any(x.dtype == torch.bool for x in tensors[1:])
        is_indexing = operation.overloadpacket in (aten.index, aten.index_put, aten.index_put_)
        waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {
            *operation.tags
        }
        if is_mask if is_indexing else waits:
            raise UncapturableError(f"{operation} waits for the device")
        if operation is aten.lift_fresh.default and tensors[0].ndim:
            raise UncapturableError("a tensor is made from the host's values")
        for tensor in tensors:
            is_pinned = any(tensor is buffer for buffer in self.pinned)
            if tensor.device.type != self.device and tensor.ndim and not is_pinned:
                raise UncapturableError(f"{operation} reads the host's memory")
        return operation(*arguments, **options or {})


@torch.no_grad()
def capture(graphs, *state):
    """A frame's work as the engine records it, after a warm-up.

    The CPU shows where tensors are made from Python's values. The meta device, which holds no
    values, shows those that stay on the host or are read there.
    """
    for device in ("cpu", "meta"):
        example = (np.zeros((*SIZE[::-1], 3), np.uint8), *state)
        for head in graphs.network.modules():
            if hasattr(head, "anchors"):  # ultralytics makes them in the warm-up.
                head.anchors, head.strides = head.anchors.to(device), head.strides.to(device)
        with patch("torch.autocast", lambda *_, **__: nullcontext()):  # Meta has none.
            engine = DeviceEngine(graphs, example, EngineSettings(), device)
            with Capture(device, engine._inputs):
                engine._compute()


@pytest.mark.parametrize(
    ("detector", "tracker"),
    [
        ("mobilenet", {"width": 32, "use_cues": True}),
        ("resnet18", {"width": 32, "use_cues": True}),
        ("yolo12n", {"width": 32, "use_cues": False}),
        ("yolov8n", None),
    ],
)
def test_attention_network_can_be_captured(detector, tracker):
    if not (shape := OURS.get(detector)):
        shape = {"family": "ultralytics", "config": yaml_model_load(f"{detector}.yaml")}
    spec = AttentionSpec(SIZE, ["hook", "grasper"], ["hook"], shape, tracker)
    state = [np.ones((1, width), np.float32) for width in (spec.embedding_width, 4, 3)]
    capture(AttentionNetwork(spec).eval().graphs(), *state)


def test_view_network_can_be_captured():
    capture(ViewNetwork(6).eval().graphs())


def intent_graphs(network, remembers=False):
    return Graphs(network.eval(), network.look, partial(network.answer, remembers=remembers))


@pytest.mark.parametrize("architecture", ["light", "rendezvous", "tripnet"])
def test_intent_network_can_be_captured(architecture):
    capture(intent_graphs(IntentNetwork(architecture, LABELS)))


def test_intent_network_with_a_memory_can_be_captured():
    memory = np.zeros((1, 5, 10, SIZE[1] // 32, SIZE[0] // 32), np.float32)
    capture(intent_graphs(IntentNetwork("rit", LABELS), remembers=True), memory)


def test_intent_head_indexed_by_a_list_is_caught():
    network = IntentNetwork("light", LABELS)
    network.verb_of = network._buffers.pop("verb_of").tolist()
    with pytest.raises(UncapturableError, match="host's values"):
        capture(intent_graphs(network))


def tiny_graphs(tail):
    return Graphs(torch.nn.Identity(), lambda pixels: [pixels.float().mean((1, 2))], tail)


@pytest.mark.parametrize(
    "fault",
    [
        lambda x: x[:, [2, 0]],
        lambda x: x * x.new_tensor([1, 2, 3]),
        lambda x: x * torch.arange(3).to(x.device),
        lambda x: x[x > 0],
        lambda x: x.nonzero(),
        lambda x: x * x.max().item(),
        lambda x: x if x.sum() > 0 else -x,
    ],
)
def test_each_kind_of_fault_is_caught(fault):
    with pytest.raises(UncapturableError):
        capture(tiny_graphs(lambda x: [fault(x)]))


def test_failed_capture_warns_once_and_runs_eagerly(monkeypatch, caplog):
    refusal = RuntimeError("CUDA error: operation not permitted when stream is capturing\nHint")
    monkeypatch.setattr("surgatt_ros.networks.torch_engine._recorded", Mock(side_effect=refusal))
    engine = DeviceEngine(tiny_graphs(lambda x: [x]), (FRAME,), EngineSettings(), "cpu")
    engine._record()
    for level, frame in ((3, FRAME), (5, FRAME[:100])):
        assert engine(frame + level)[1][0].tolist() == [[level] * 3]
    (warning,) = caplog.messages
    assert "cannot run as a CUDA graph" in warning
    assert warning.endswith("when stream is capturing)")
