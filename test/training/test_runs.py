import csv
import json
import os
import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file
from torchvision.models import resnet18

from surgatt_ros.attention.network.model import AttentionNetwork
from surgatt_ros.attention.network.ultralytics_import import DetectionModel
from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.files.resources import bundled_model
from surgatt_ros.networks.mobilenet import MobileNet
from surgatt_ros.networks.resnet import ResNet18
from surgatt_ros.training.loop import Samples, fit
from surgatt_ros.training.presets import PRESETS
from surgatt_ros.training.pretrained import load_imagenet
from surgatt_ros.training.schedule import Schedule


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


def curve(folder, name):
    return [
        float(row[name]) for row in csv.DictReader((folder / "curves.csv").read_text().splitlines())
    ]


class Noise(Samples):
    dies_at = None

    def __getitem__(self, index):
        if index == self.dies_at:
            raise KeyboardInterrupt
        return super().__getitem__(index)

    def draw(self, rng):
        return {
            "x": rng.normal(size=3).astype("f"),
            "image": rng.integers(0, 255, (64, 64, 3), np.uint8),
        }


class Regression(torch.nn.Sequential):
    def forward(self, batch):
        return {"error": (super().forward(batch["x"])[:, 0] - batch["x"].sum(1)).square().mean()}


def test_resumed_run_equals_an_unbroken_one(tmp_path):
    def train(out, dies_at=None, seed=0, **changes):
        torch.manual_seed(0)
        task, samples = Regression(torch.nn.Dropout(0.1), torch.nn.Linear(3, 1)), Noise(40, seed)
        samples.dies_at = dies_at
        schedule = Schedule(epochs=4, batch_size=4, learning_rate=0.1, **changes)
        fit(task, samples, schedule, torch.device("cpu"), tmp_path / out)
        return task[1].weight

    with pytest.raises(KeyboardInterrupt):
        train("broken", dies_at=18, checkpoint_every_s=0)
    whole = train("whole")
    assert torch.equal(train("broken", dies_at=3), whole)  # It must not start again from sample 0.
    assert not torch.equal(train("other", seed=1), whole)
    assert whole.min() > 0.5


def test_mobilenet_gives_timms_features_from_timms_weights(tmp_path):
    torch.manual_seed(0)
    theirs, ours = timm.create_model("mobilenetv4_conv_small"), MobileNet()
    save_file(theirs.state_dict(), tmp_path / "weights.safetensors")
    load_imagenet(ours, str(tmp_path / "weights.safetensors"), Noise(96, 0))
    images = torch.rand(2, 3, 64, 64)
    wanted = theirs.forward_features((images - ours.mean) / ours.deviation)
    assert torch.allclose(ours(images)[-1], wanted, atol=1e-4)


def test_narrowing_keeps_a_backbone_whose_extra_channels_are_redundant(tmp_path):
    torch.manual_seed(0)
    state = resnet18().state_dict()
    for name, value in state.items():
        if name.startswith("layer") and name.endswith("conv1.weight"):
            state[name] = value[: len(value) // 4].repeat(4, 1, 1, 1)
    save_file(state, tmp_path / "weights.safetensors")
    full, narrow = ResNet18().eval(), ResNet18(0.5).eval()
    for backbone in (full, narrow):
        load_imagenet(backbone, str(tmp_path / "weights.safetensors"), Noise(96, 0))
    images = torch.rand(2, 3, 64, 64)
    assert torch.allclose(narrow(images)[1], full(images)[1], atol=0.01)


@pytest.fixture
def small_presets(monkeypatch):
    """The presets' own recipes, on inputs and networks that take seconds."""
    narrow = PRESETS["fast"].detector | {"neck_width": 32}
    monkeypatch.setitem(
        PRESETS, "fast", replace(PRESETS["fast"], input_size=(128, 64), detector=narrow)
    )
    monkeypatch.setitem(
        PRESETS,
        "paper",
        replace(PRESETS["paper"], input_size=(128, 64), detector={"yaml": "yolo12n.yaml"}),
    )


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_both_stages_learn_and_the_detector_stays_frozen(
    surgatt, small_presets, data_set, tmp_path, preset
):
    first, second = tmp_path / "my detector", tmp_path / "my detector_tracker"
    common = ("--batch-size", 8, "--learning-rate", 2e-3)
    stage = ("detector", data_set, "--preset", preset, "--pretrained", "none", "--epochs", 6)
    hint = surgatt("train", *stage, *common, "--out", first).partition("Next: surgatt ")[2]
    assert np.mean(curve(first, "box")[-4:]) < np.mean(curve(first, "box")[:4])
    surgatt(*shlex.split(hint), *common, "--epochs", 12, "--pairs", 32)
    assert np.mean(curve(second, "scale")[-8:]) < np.mean(curve(second, "scale")[:8])
    before, after = (load_file(folder / "weights.safetensors") for folder in (first, second))
    assert all(torch.equal(after[name], value) for name, value in before.items())
    assert manifest(second)["tracker"]["use_cues"] == (preset == "fast")
    printed = surgatt(
        "eval",
        "attention",
        data_set,
        "--split",
        "train",
        "--model",
        second,
        "--model",
        first,
        "--out",
        tmp_path / "report",
        "--no-heatmaps",
        *["--backend", "torch"] * (preset == "fast"),
    )
    assert "a model was trained on a, b" in printed


def test_fine_tuning_starts_from_the_model_and_keeps_its_terms(
    surgatt, refused, data_set, tmp_path
):
    command = (
        "train",
        "detector",
        data_set,
        "--from",
        "bundled",
        "--out",
        tmp_path,
        "--batch-size",
        2,
        "--minutes",
        0.01,
    )
    surgatt(*command)
    assert manifest(tmp_path)["classes"] == [
        *manifest(bundled_model("attention"))["classes"],
        "attention",
    ]
    assert manifest(tmp_path)["terms"] == manifest(bundled_model("attention"))["terms"]
    old, new = (
        load_file(f / "weights.safetensors")["detector.middle.conv.weight"].float()
        for f in (bundled_model("attention"), tmp_path)
    )
    assert 0 < (new - old).norm() < 0.2 * old.norm()
    assert "already holds results" in refused(*command)


def test_detector_trains_in_mixed_precision(
    surgatt, small_presets, data_set, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "surgatt_ros.training.loop._has_bfloat16", lambda _: True
    )  # Emulated if need be.
    surgatt(
        "train",
        "detector",
        data_set,
        "--out",
        tmp_path,
        "--pretrained",
        "none",
        "--batch-size",
        2,
        "--epochs",
        0.1,
    )
    assert np.isfinite(curve(tmp_path, "box")).all()


def test_torchrun_shares_the_work_between_two_processes(data_set, tmp_path):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={20000 + os.getpid() % 9000}",
        "-m",
        "surgatt_ros.cli.main",
    ]
    train = [
        "train",
        "tracker",
        data_set,
        "--from",
        "bundled",
        "--out",
        tmp_path,
        "--device",
        "cpu",
        "--pairs",
        "16",
        "--batch-size",
        "4",
        "--epochs",
        "2",
    ]
    subprocess.run(
        [*torchrun, *train], check=True, timeout=600, env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    )
    record = manifest(tmp_path)["training"]["tracker"]
    assert (record["processes"], record["samples"]) == (2, 32)
    assert torch.load(tmp_path / "checkpoint.pt")["progress"]["steps"] == 4


@pytest.mark.parametrize("name", ["yolov8n", "yolo12n", "yolo26n"])
def test_imported_detector_gives_ultralytics_own_output(surgatt, refused, tmp_path, name):
    torch.manual_seed(0)
    theirs = DetectionModel(f"{name}.yaml", nc=2, verbose=False).half().float().eval()
    theirs.names, theirs.end2end = {0: "grasper", 1: "hook"}, False
    torch.save({"model": theirs, "train_args": {}}, tmp_path / "best.pt")
    command = (
        "model",
        "import",
        tmp_path / "best.pt",
        "--out",
        tmp_path / "model",
        "--attention-classes",
    )
    assert "must be among grasper, hook" in refused(*command, "scissors")
    surgatt(*command, "hook")
    ours = AttentionNetwork.load(ModelFolder.open(tmp_path / "model", "attention")).detector
    images = torch.rand(1, 3, 64, 96)
    assert torch.allclose(
        torch.cat(ours.decode(ours(images)[0]), 2), theirs(images)[0].mT, atol=1e-4
    )


def test_import_downloads_nothing(refused, tmp_path):
    assert "does not exist" in refused("model", "import", "yolo12n.pt", "--out", tmp_path)


@pytest.mark.parametrize("architecture", ["light", "rendezvous"])
def test_intent_classifier_learns_real_frames(surgatt, real_data, tmp_path, architecture):
    rows = list(csv.DictReader((real_data / "intent/frames.csv").read_text().splitlines()))
    kinds = [
        [row for row in rows if row["intention"] == label][::3][:8]
        for label in ("aspirate_fluid", "dissect_fat")
    ]
    lines = [
        f"{real_data / 'intent' / r['image']},{r['video']},{r['intention']}\n"
        for kind in kinds
        for r in kind
    ]
    (tmp_path / "frames.csv").write_text("image,video,intention\n" + "".join(lines))
    options = (
        "--architecture",
        architecture,
        "--input-size",
        64,
        64,
        "--pretrained",
        "none",
        "--batch-size",
        8,
        "--epochs",
        20,
        "--weighted-loss",
    )
    surgatt(
        "train",
        "intent",
        tmp_path / "frames.csv",
        "--out",
        tmp_path / "model",
        "--tools",
        real_data / "attention/tools.csv",
        *options,
    )
    assert manifest(tmp_path / "model")["scores"]["training frames"]["accuracy"] >= 85


def test_intent_is_cross_validated_beside_the_majority_class(surgatt, data_set, tmp_path):
    images = sorted(data_set.glob("images/train/*/*.jpg"))
    lines = [
        f"{image},{image.parent.name},{'cut_a' if n % 4 else 'clip_b'}\n"
        for n, image in enumerate(images)
    ]
    (tmp_path / "frames.csv").write_text("image,video,intention\n" + "".join(lines))
    command = "train", "intent", tmp_path / "frames.csv", "--out", tmp_path / "model"
    with pytest.raises(SystemExit, match="No intent classifier is bundled"):
        surgatt(*command, "--from", "bundled")
    network = "--architecture", "light", "--pretrained", "detector", "--input-size", 64, 64
    surgatt(*command, *network, "--folds", 2, "--epochs", 1)
    assert manifest(tmp_path / "model")["scores"]["majority class"]["accuracy"] == 75
