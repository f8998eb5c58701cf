"""ultralytics weights with other heads than the plain detector's."""

import pytest
import torch

from surgatt_ros.attention.network.model import AttentionNetwork
from surgatt_ros.attention.network.ultralytics_import import DetectionModel
from surgatt_ros.data.files.models import ModelFolder


def saved(name, path, images):
    """Its normalisation is fitted to the images, so that its output depends on them."""
    from ultralytics.nn import tasks  # Only after our module has switched its network use off.

    kinds = {"seg": tasks.SegmentationModel, "pose": tasks.PoseModel, "obb": tasks.OBBModel}
    torch.manual_seed(0)
    model = kinds.get(name.partition("-")[2], DetectionModel)(f"{name}.yaml", nc=2, verbose=False)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    model.train()(images)
    model.half().float()  # As both ultralytics and we store it.
    model.names, model.end2end = {0: "grasper", 1: "hook"}, False
    torch.save({"model": model.eval(), "train_args": {}}, path)
    return model


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["yolo11n-seg", "yolov8n-pose", "yolo26n-seg", "yolo26n-pose", "yolov10n"]
)
@torch.no_grad()
def test_boxes_and_scores_are_ultralytics_own(surgatt, tmp_path, name):
    images = torch.rand(2, 3, 96, 128, generator=torch.Generator().manual_seed(0))
    theirs = saved(name, tmp_path / "best.pt", images)(images)[0]
    theirs = theirs[0] if "seg" in name else theirs
    surgatt("model", "import", tmp_path / "best.pt", "--out", tmp_path / "model")
    ours = AttentionNetwork.load(ModelFolder.open(tmp_path / "model", "attention")).detector
    assert not torch.allclose(theirs[0, :4], theirs[1, :4], atol=0.1)
    assert torch.allclose(torch.cat(ours.decode(ours(images)[0]), 2), theirs[:, :6].mT, atol=1e-3)


@torch.no_grad()
def test_turned_boxes_are_not_taken_for_upright_ones(refused, tmp_path):
    saved("yolo11n-obb", tmp_path / "best.pt", torch.rand(2, 3, 64, 64))
    said = refused("model", "import", tmp_path / "best.pt", "--out", tmp_path / "model")
    assert "its head is OBB. Give YOLO weights for detection, -seg or -pose" in said
