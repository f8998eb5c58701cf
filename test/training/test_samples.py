"""What the detector is taught, and what it is not."""

import numpy as np
import pytest
import torch
from rendering import render
from torch.utils.data import default_collate

from surgatt_ros.attention.network.detector import build_detector
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.images import write_image
from surgatt_ros.data.instruments import Tool
from surgatt_ros.data.labels.attention import DOUBTFUL, read_training_set, write_box
from surgatt_ros.training.attention.collage import Collage
from surgatt_ros.training.attention.detector import DetectorTask, start_with_small_boxes
from surgatt_ros.training.attention.negatives import add_clutter, paint_out
from surgatt_ros.training.attention.samples import UNKNOWN_CLASS, DetectorSamples

SIZE = (128, 64)


def with_instrument():
    image, bare = render(circle=(0.5, 0.5, 2)), render(None, circle=(0.5, 0.5, 2))
    marks = np.dstack([(image != bare).any(2), np.zeros(bare.shape[:2], bool)]) * np.uint8(255)
    return Collage(image, [Tool("hook", Box(0.7, 0.4, 0.14, 0.22))], marks), bare


def test_painting_out_leaves_tissue_and_no_label():
    made, bare = with_instrument()
    covered = made.marks[..., 0] > 0
    paint_out(made)
    assert (made.tools, made.marks.any()) == ([], False)
    assert made.image[covered].mean(0) == pytest.approx(bare[covered].mean(0), abs=15)
    assert np.array_equal(made.image[:, :150], bare[:, :150])


def test_clutter_never_covers_an_instrument():
    made, _ = with_instrument()
    before, rng = made.image.copy(), np.random.default_rng(0)
    for _ in range(40):
        add_clutter(made, rng)
    changed = (made.image != before).any(2)
    assert changed.mean() > 0.05
    assert not changed[made.marks[..., 0] > 0].any()


def samples(root, mask):
    write_image(root / "images/train/a/a_0.jpg", render())
    write_box(root / "labels/train/a/a_0.txt", Box(0.7, 0.4, 0.14, 0.22))
    if mask is not None:
        write_image(root / "masks/train/a/a_0.png", np.full((180, 320), mask, np.uint8))
    drawn = DetectorSamples(read_training_set(root, 25), ["attention"], SIZE, 0.0, 0)
    return default_collate([drawn[0], drawn[1]])


@pytest.mark.parametrize(
    ("mask", "teaches_outline", "teaches_background"),
    [(0, True, True), (None, False, True), (DOUBTFUL, False, False)],
)
def test_nothing_is_learnt_where_the_labels_do_not_know(
    tmp_path, mask, teaches_outline, teaches_background
):
    torch.manual_seed(0)
    detector = build_detector({"family": "mobilenet", "neck_width": 32}, 1)
    task, batch = DetectorTask(detector, freeze_stem=False), samples(tmp_path, mask)
    batch["tools"][:] = 0
    if mask == DOUBTFUL:
        assert batch["doubt"].mean() > 0.5  # The rest lies outside the warped frame.
        batch["doubt"][:] = 1
    losses = task(batch)
    assert (losses["outline"] > 0, losses["class"] > 0) == (teaches_outline, teaches_background)


def pushes(root, kind, scores):
    """The class loss's gradient of each class's logit, where every anchor has these scores."""
    torch.manual_seed(0)
    detector = build_detector({"family": "mobilenet", "neck_width": 32}, 2)
    start_with_small_boxes(detector)
    scorers = [branch[-1] for branch in detector.head.one2many["cls_head"]]
    for scorer in scorers:
        scorer.weight.data[:], scorer.bias.data[:] = 0, scores.logit()
    batch = samples(root, None)
    batch["tools"][..., 0], batch["doubt"][:] = kind, 1
    DetectorTask(detector, freeze_stem=False)(batch)["class"].backward()
    return sum(scorer.bias.grad for scorer in scorers)


def test_instrument_of_unknown_type_pushes_no_type_ahead(tmp_path):
    """Each score is drawn towards one multiple of itself, so their shares stay."""
    scores = torch.tensor([0.6, 0.2])
    first, second = pushes(tmp_path, UNKNOWN_CLASS, scores) / scores
    assert first != 0
    assert first.item() == pytest.approx(second.item(), rel=1e-3)


def test_wrong_type_is_pushed_back_even_where_the_instrument_is_faint(tmp_path):
    """It has 0.75 of the score. The right one is pulled up by as much, and by 1 for its score."""
    right, wrong = pushes(tmp_path, 0, torch.tensor([1e-4, 3e-4]))
    assert right < 0
    assert (wrong / right).item() == pytest.approx(-0.75 / (1 + 0.75), abs=0.02)
