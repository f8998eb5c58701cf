import pytest
import torch
from torchvision.ops import box_convert, nms, roi_align

from surgatt_ros.attention.network.geometry import motion_descriptor
from surgatt_ros.attention.network.model import AttentionNetwork
from surgatt_ros.attention.network.proposals import select_proposals
from surgatt_ros.attention.network.refine import Refiner
from surgatt_ros.attention.network.rerank import Reference, Reranker
from surgatt_ros.attention.network.roi import pool
from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.files.resources import bundled_model


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def boxes(count):
    return torch.rand(1, count, 4) * torch.tensor([1, 1, 0.4, 0.4]) + torch.tensor([0, 0, 0.1, 0.1])


def test_proposals_equal_torchvisions_nms():
    anchors, scores = boxes(2000), torch.rand(1, 2000)
    anchors[..., :2] = 0.4 + anchors[..., :2] / 10
    expected = nms(box_convert(anchors[0], "cxcywh", "xyxy"), scores[0], 0.7)[:10]
    assert expected.tolist() != scores[0].topk(10).indices.tolist()
    assert torch.equal(select_proposals(anchors, scores, scores, 10).boxes[0], anchors[0, expected])


def test_inference_keeps_every_tensor_on_its_device():
    """The meta device refuses a stray CPU tensor, as a GPU does."""
    network = AttentionNetwork.load(ModelFolder.open(bundled_model("attention"), "attention")).to(
        "meta"
    )
    shapes = [(1, network.spec.embedding_width), (1, 4), (1, 3)]
    detected = network.detect(torch.zeros(1, 192, 320, 3, dtype=torch.uint8, device="meta"))
    outputs = network.track(*detected, *(torch.zeros(shape, device="meta") for shape in shapes))
    assert [output.shape[1] for output in outputs[:4]] == [10, 10, 10, 4]


def test_padding_is_masked():
    scores = torch.tensor([[0.9, 0.0005, 0.2]])
    assert select_proposals(boxes(3), scores, scores, 5).valid.tolist() == [
        [True, True, False, False, False]
    ]


def test_pooling_equals_roi_align_then_mean():
    level, regions = torch.randn(1, 5, 12, 20), boxes(50)
    corners = box_convert(regions[0], "cxcywh", "xyxy") * torch.tensor([20, 12, 20, 12])
    expected = roi_align(level, [corners], 3, sampling_ratio=2, aligned=True).mean((2, 3))
    assert torch.allclose(pool([level], regions, 8)[0, :, :5], expected, atol=1e-5)


def test_motion_descriptor_by_hand():
    box, reference = torch.tensor([0.5, 0.5, 0.2, 0.1]), torch.tensor([0.4, 0.7, 0.1, 0.1])
    expected = [0.5, 0.5, 0.2, 0.1, 0.1, -0.2, 0.6931, 0, 0.6931, -3.912]
    assert motion_descriptor(box, reference).tolist() == pytest.approx(expected, abs=1e-4)


def test_papers_reranker_is_the_mean_of_eight_heads():
    reranker, embeddings, scores = (
        Reranker(32, use_cues=False),
        torch.randn(1, 4, 32),
        torch.rand(1, 40),
    )
    reference = Reference(torch.randn(1, 32), boxes(1)[0], torch.tensor([[1.0, 0.04, 0.9]]))
    query, keys = (
        reranker.query(reference.embedding).view(8, 4),
        reranker.key(embeddings).view(4, 8, 4),
    )
    logits = reranker(embeddings, select_proposals(boxes(40), scores, scores, 4), reference)
    assert torch.allclose(logits[0], ((keys * query).sum(2) / 4**0.5).mean(1), atol=1e-6)


def test_refiner_starts_as_the_identity_and_steps_in_polar_form():
    refiner, box = Refiner(16), boxes(1)
    assert torch.allclose(refiner(torch.randn(1, 1, 16), box, boxes(1)), box, atol=1e-3)
    refiner.mlp[-1].bias.data = torch.tensor([torch.pi / 2, 30.0, 0.6931, -9.0])
    moved = refiner(torch.randn(1, 1, 16), box, box)
    assert (moved - box)[0, 0, :2].tolist() == pytest.approx([0, 1.5], abs=1e-5)
    assert (moved / box)[0, 0, 2:].tolist() == pytest.approx([2, 0.1353], abs=1e-3)
