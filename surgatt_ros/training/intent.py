"""Training a frame classifier of intentions, and cross-validating one over surgeries."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mode
from typing import Any, Self

import numpy as np
import torch
from sklearn.model_selection import GroupKFold
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from surgatt_ros.data.files.models import ModelFolder, save_model
from surgatt_ros.data.frames.images import read_image
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.labels.intentions import IntentFrame
from surgatt_ros.errors import InputError
from surgatt_ros.evaluation.intent.metrics import label_metrics
from surgatt_ros.intent.classifiers.network import IntentNetwork
from surgatt_ros.intent.classifiers.rendezvous import INSTRUMENTS
from surgatt_ros.training.attention.augment import View, relight
from surgatt_ros.training.loop import Batch, Samples, fit, is_leader, is_resuming, process_group
from surgatt_ros.training.pretrained import load_imagenet
from surgatt_ros.training.schedule import Schedule


@dataclass(frozen=True)
class IntentRecipe:
    architecture: str
    input_size: tuple[int, int]
    weighted_loss: bool
    pretrained: str
    tools: dict[Path, list[str]]
    """The instruments in each image, where they are known."""
    start: ModelFolder | None = None


class IntentSamples(Samples):
    def __init__(
        self, frames: Sequence[IntentFrame], labels: list[str], recipe: IntentRecipe, seed: int
    ) -> None:
        super().__init__(len(frames), seed)
        self._frames, self._labels, self._recipe = frames, labels, recipe
        seen = Counter(name for frame in frames for name in recipe.tools.get(frame.image, ()))
        self._instruments = [name for name, _ in seen.most_common(INSTRUMENTS)]

    def draw(self, rng: np.random.Generator) -> dict[str, Any]:
        frame = self._frames[int(rng.integers(len(self._frames)))]
        image = View.random(rng, 0.5, flip=0).image(
            read_image(frame.image), self._recipe.input_size
        )
        tools = self._recipe.tools.get(frame.image, [])
        present = np.zeros(INSTRUMENTS, np.float32)
        present[: len(self._instruments)] = [name in tools for name in self._instruments]
        label = self._labels.index(frame.intention)
        return {"image": relight(image, rng), "label": label, "instruments": present}


class IntentTask(nn.Module):
    class_weights: Tensor

    def __init__(self, network: IntentNetwork, class_weights: Tensor, frozen: bool) -> None:
        super().__init__()
        self.network, self._frozen = network, frozen
        self.register_buffer("class_weights", class_weights)
        network.encoder.backbone.requires_grad_(not frozen)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.network.encoder.backbone.train(mode and not self._frozen)
        return self

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        logits, *branches = (output.float() for output in self.network(batch["image"]))
        label = batch["label"]
        losses = {"intention": cross_entropy(logits, label, weight=self.class_weights)}
        if branches:
            instruments, verbs, targets = branches
            known = batch["instruments"].amax(1, keepdim=True)  # Only frames that have that label.
            losses["instrument"] = binary_cross_entropy_with_logits(
                instruments, batch["instruments"], known
            )
            for name, scores, index in (
                ("verb", verbs, self.network.verb_of),
                ("target", targets, self.network.target_of),
            ):
                truth = one_hot(index[label], scores.shape[1])
                losses[name] = binary_cross_entropy_with_logits(scores, truth.float())
        return losses


def train_intent(
    frames: Sequence[IntentFrame],
    out: Path,
    recipe: IntentRecipe,
    schedule: Schedule,
    *,
    folds: int,
    terms: str,
) -> dict[str, Any]:
    """Write a model of all the frames. With `folds`, first score the recipe on unseen surgeries."""
    labels = sorted({frame.intention for frame in frames})
    videos = sorted({frame.video for frame in frames})
    if len(labels) < 2 or folds > len(videos):
        raise InputError(
            f"The frames have {len(labels)} intentions and {len(videos)} surgeries. Training "
            "needs two intentions, and cross-validation a surgery for each fold."
        )
    scores = {}
    with process_group(schedule.device) as device:
        if folds:
            truth, predicted, majority = [], [], []
            groups = [frame.video for frame in frames]
            for fold, split in enumerate(GroupKFold(folds).split(groups, groups=groups), start=1):
                seen, unseen = ([frames[index] for index in part] for part in split)
                network, _ = _fit(seen, labels, recipe, schedule, device, out / f"fold_{fold}")
                truth += [frame.intention for frame in unseen]
                predicted += _predict(network, unseen, labels, recipe.input_size)
                majority += [mode(frame.intention for frame in seen)] * len(unseen)
            scores["unseen surgeries"] = label_metrics(truth, predicted)
            scores["majority class"] = label_metrics(truth, majority)
        network, record = _fit(frames, labels, recipe, schedule, device, out)
    predicted = _predict(network, frames, labels, recipe.input_size)
    scores["training frames"] = label_metrics([frame.intention for frame in frames], predicted)
    record |= {"weighted_loss": recipe.weighted_loss, "videos": videos, "folds": folds}
    manifest = {
        "kind": "intent",
        "architecture": recipe.architecture,
        "input_size": recipe.input_size,
        "classes": labels,
        "terms": terms,
        "training": record,
        "scores": scores,
    }
    if is_leader():
        save_model(out, manifest, network.state_dict())
    return scores


def _fit(
    frames: Sequence[IntentFrame],
    labels: list[str],
    recipe: IntentRecipe,
    schedule: Schedule,
    device: torch.device,
    out: Path,
) -> tuple[IntentNetwork, dict[str, Any]]:
    torch.manual_seed(schedule.seed)
    network = IntentNetwork(recipe.architecture, labels)
    samples = IntentSamples(frames, labels, recipe, schedule.seed)
    counts = (
        torch.tensor([sum(frame.intention == label for frame in frames) for label in labels]) + 1.0
    )
    weights = (counts.mean() / counts).sqrt() if recipe.weighted_loss else torch.ones(len(labels))
    with torch.no_grad():
        network.pair.bias.copy_((counts * weights).log())
    if recipe.start:
        old = IntentNetwork.load(recipe.start)
        network.encoder.backbone.load_state_dict(old.encoder.backbone.state_dict())
        network = old if recipe.start.manifest["classes"] == labels else network
    elif recipe.pretrained != "none" and not is_resuming(out):
        load_imagenet(network.encoder.backbone, recipe.pretrained, samples)
    frozen = recipe.architecture == "light" and recipe.pretrained != "none"
    return network, fit(IntentTask(network, weights, frozen), samples, schedule, device, out)


@torch.no_grad()
def _predict(
    network: IntentNetwork, frames: Sequence[IntentFrame], labels: list[str], size: tuple[int, int]
) -> list[str]:
    images = (torch.from_numpy(resize(read_image(frame.image), size)) for frame in frames)
    device = network.pair.bias.device
    return [labels[int(network(image[None].to(device))[0].argmax())] for image in images]
