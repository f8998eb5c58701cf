"""Each loss against a value worked out with plain arithmetic."""

import math
from collections import Counter

import numpy as np
import pytest
import torch

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.labels.attention import read_split
from surgatt_ros.training.attention.augment import View
from surgatt_ros.training.attention.losses import refine_losses, rerank_losses
from surgatt_ros.training.attention.pairs import FramePairs, draw_gap
from surgatt_ros.training.muon import orthogonalise
from surgatt_ros.training.presets import LossSettings

TRUTH = torch.tensor([[0.5, 0.5, 0.2, 0.2]])
# 16 px right, 32 px right, and far away with no overlap; then padding on the label itself.
BOXES = torch.tensor(
    [[[0.525, 0.5, 0.2, 0.2], [0.55, 0.5, 0.2, 0.2], [0.9, 0.5, 0.1, 0.1], *TRUTH.tolist()]]
)
VALID = torch.tensor([[True, True, True, False]])
LOGITS = torch.tensor([[0.0, 0.3, 2.0, 9.0]])


def values(losses):
    return {name: loss.item() for name, loss in losses.items()}


def test_rerank_losses_of_the_paper():
    first = 1 / (1 + math.exp(0.3))
    sharp, teacher = 1 / (1 + math.exp(0.3 / 0.15)), 1 / (1 + math.exp(-16 / 15))
    expected = {
        "top1": -math.log(first),
        "geometric": 0.1 * (16 * sharp + 32 * (1 - sharp) - 0.5),
        "ranking": -0.5 * (teacher * math.log(first) + (1 - teacher) * math.log(1 - first)),
    }
    assert values(rerank_losses(LOGITS, BOXES, VALID, TRUTH, LossSettings())) == pytest.approx(
        expected, rel=1e-4
    )


def test_all_proposals_count_if_asked_or_if_none_overlaps():
    expected = math.log(1 + math.exp(0.3) + math.exp(2))
    losses = values(
        rerank_losses(LOGITS, BOXES, VALID, TRUTH, LossSettings(0, overlapping_only=False))
    )
    assert (losses["top1"], "ranking" in losses) == (pytest.approx(expected), False)
    far = torch.tensor([[0.05, 0.5, 0.05, 0.05]])
    assert rerank_losses(LOGITS, BOXES, VALID, far, LossSettings())["top1"].item() == pytest.approx(
        expected
    )


def test_refine_losses_of_the_paper():
    box = torch.tensor([[0.5 + 30 / 640, 0.5 + 40 / 384, 0.4, 0.2 * math.exp(0.01)]])
    expected = {
        "distance": 0.1 * (50 / math.hypot(640, 384) - 0.01),
        "scale": (math.log(2) - 0.01 + 0.5 * 0.01**2 / 0.02) / 2,
    }
    assert values(refine_losses(box, TRUTH, LossSettings())) == pytest.approx(expected, rel=1e-4)


def test_gaps_follow_the_papers_distribution():
    rng = np.random.default_rng(0)
    counts = Counter(draw_gap(rng, "archer") for _ in range(4000))
    expected = {1: 0.4, 2: 0.2, 4: 0.1, 8: 0.1, 16: 0.1, 32: 0.1}
    assert {gap: count / 4000 for gap, count in counts.items()} == pytest.approx(
        expected, abs=0.025
    )


def test_short_gaps_are_warped_and_long_ones_real(data_set):
    pairs = FramePairs(read_split(data_set, "train"), (96, 64), "average", 25, seed=0)
    drawn = [pairs[index] for index in range(40)]
    assert all(pair["warped"] for pair in drawn if pair["gap_s"] < 0.5)
    assert {float(pair["gap_s"]) for pair in drawn if not pair["warped"]} <= {1.0, 2.0}
    assert not all(pair["warped"] for pair in drawn)


@pytest.mark.parametrize("seed", range(10))
def test_box_moves_with_the_pixels(seed):
    image = np.zeros((200, 300, 3), np.uint8)
    image[90:110, 165:195] = 255
    view = View.random(np.random.default_rng(seed), flip=0.5)
    rows, columns = np.nonzero(view.image(image, (320, 192))[..., 0] > 127)
    centre = ((columns.mean() + 0.5) / 320, (rows.mean() + 0.5) / 192)
    assert view.box(Box(0.6, 0.5, 0.1, 0.1))[:2] == pytest.approx(centre, abs=0.004)


def test_muon_step_is_near_the_polar_factor():
    matrix = torch.randn(16, 64, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrix) - left @ right, 2) < 0.35
