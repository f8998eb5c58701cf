"""Training a frame classifier of intentions, and cross-validating one over surgeries."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mode
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from surgatt_ros.data.files.models import ModelFolder, save_model
from surgatt_ros.data.files.resources import bundled_model
from surgatt_ros.data.labels.intentions import IntentFrame
from surgatt_ros.errors import InputError, SettingError
from surgatt_ros.evaluation.intent.metrics import label_metrics
from surgatt_ros.intent.classifiers.network import IntentNetwork, LightEncoder
from surgatt_ros.training.intent.recipe import IntentRecipe
from surgatt_ros.training.intent.samples import IntentSamples, network_inputs
from surgatt_ros.training.intent.scenes import typical_views
from surgatt_ros.training.loop import Batch, fit, is_leader, is_resuming, process_group
from surgatt_ros.training.pretrained import load_imagenet
from surgatt_ros.training.schedule import Schedule

_ERRORS_LEFT = 0.9  # Of the majority class's. A model that leaves more is only guessing.
_DETECTOR_BACKBONE = "detector.backbone."


class IntentTask(nn.Module):
    """A network with its losses. If `frozen`, its backbone stays as it is."""

    class_weights: Tensor

    def __init__(self, network: IntentNetwork, class_weights: Tensor, frozen: bool) -> None:
        super().__init__()
        self.network, self._frozen = network, frozen
        self.register_buffer("class_weights", class_weights)
        network.encoder.backbone.requires_grad_(not frozen)

    def train(self, mode: bool = True) -> Self:
        """As torch's, but a frozen backbone keeps its batch statistics."""
        super().train(mode)
        self.network.encoder.backbone.train(mode and not self._frozen)
        return self

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The intention's loss, and that of each branch."""
        logits, *branches = (output.float() for output in self.network(*network_inputs(batch)))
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
    if recipe.past_s and any(frame.second is None for frame in frames):
        raise InputError("RiT sees the frames before each one, so every frame needs a `second`.")
    scores, names = {}, np.array(labels)
    with process_group(schedule.device) as device:
        if folds:
            truth, predicted, majority = [], [], []
            groups = [frame.video for frame in frames]
            for fold, split in enumerate(GroupKFold(folds).split(groups, groups=groups), start=1):
                seen, unseen = ([frames[index] for index in part] for part in split)
                network, _ = fit_network(
                    seen, labels, recipe, schedule, device, out / f"fold_{fold}"
                )
                truth += [frame.intention for frame in unseen]
                predicted += names[predict(network, unseen, labels, recipe).argmax(1)].tolist()
                majority += [mode(frame.intention for frame in seen)] * len(unseen)
            scores["unseen surgeries"] = label_metrics(truth, predicted)
            scores["majority class"] = label_metrics(truth, majority)
        network, record = fit_network(frames, labels, recipe, schedule, device, out)
    predicted = names[predict(network, frames, labels, recipe).argmax(1)].tolist()
    scores["training frames"] = label_metrics([frame.intention for frame in frames], predicted)
    record |= {"weighted_loss": recipe.weighted_loss, "videos": videos, "folds": folds}
    manifest = {
        "kind": "intent",
        "architecture": recipe.network,
        "input_size": recipe.input_size,
        "classes": labels,
        **_describe(network, frames, labels, recipe),
        "answers": not folds or beats_guessing(scores),
        "terms": terms,
        "training": record,
        "scores": scores,
    }
    if is_leader():
        save_model(out, manifest, network.state_dict())
    return scores


def beats_guessing(scores: dict[str, Any]) -> bool:
    """Whether it removes a tenth of the majority class's errors on unseen surgeries."""
    own, guessed = (100 - scores[row]["accuracy"] for row in ("unseen surgeries", "majority class"))
    return bool(own <= _ERRORS_LEFT * guessed)


@torch.no_grad()
def _describe(
    network: IntentNetwork, frames: Sequence[IntentFrame], labels: list[str], recipe: IntentRecipe
) -> dict[str, Any]:
    """Give the network its typical views. Return what the manifest must say of its live graph."""
    device, scenes = network.pair.bias.device, []
    single = IntentSamples(frames, labels, replace(recipe, architecture="light"))
    for batch in single.in_order(device):
        scene, *maps = network.look(batch["image"])
        scenes.append(scene.cpu().numpy())
    views, least = typical_views(np.concatenate(scenes), [frame.video for frame in frames])
    network.views = torch.from_numpy(views).to(device)
    if recipe.past_s:
        shape = [1, recipe.past_s, *network.encoder.remembered(maps).shape[1:]]
        return {"min_likeness": least, "past_shape": shape}
    return {"min_likeness": least}


def fit_network(
    frames: Sequence[IntentFrame],
    labels: list[str],
    recipe: IntentRecipe,
    schedule: Schedule,
    device: torch.device,
    out: Path,
) -> tuple[IntentNetwork, dict[str, Any]]:
    """Train one network, with its checkpoints in `out`. Return it and the training's record."""
    torch.manual_seed(schedule.seed)
    network = IntentNetwork(recipe.network, labels)
    samples = IntentSamples(frames, labels, recipe, schedule.seed)
    counts = (
        torch.tensor([sum(frame.intention == label for frame in frames) for label in labels]) + 1.0
    )
    weights = (counts.mean() / counts).sqrt() if recipe.weighted_loss else torch.ones(len(labels))
    with torch.no_grad():
        network.pair.bias.copy_((counts * weights).log())
    if recipe.start:
        old = IntentNetwork.load(recipe.start)
        old.views = None
        network.encoder.backbone.load_state_dict(old.encoder.backbone.state_dict())
        network = old if recipe.start.manifest["classes"] == labels else network
    elif recipe.pretrained == "detector":
        _load_detector(network)
    elif recipe.pretrained != "none" and not is_resuming(out):
        load_imagenet(network.encoder.backbone, recipe.pretrained, samples)
    frozen = isinstance(network.encoder, LightEncoder) and recipe.pretrained != "none"
    return network, fit(IntentTask(network, weights, frozen), samples, schedule, device, out)


def _load_detector(network: IntentNetwork) -> None:
    weights = ModelFolder.open(bundled_model("attention"), "attention").weights()
    backbone = {
        name.removeprefix(_DETECTOR_BACKBONE): value
        for name, value in weights.items()
        if name.startswith(_DETECTOR_BACKBONE)
    }
    try:
        network.encoder.backbone.load_state_dict(backbone)
    except RuntimeError as error:
        raise SettingError("--pretrained detector fits only --architecture light.") from error


@torch.no_grad()
def predict(
    network: IntentNetwork, frames: Sequence[IntentFrame], labels: list[str], recipe: IntentRecipe
) -> NDArray[np.float32]:
    """(frames, labels): the probabilities."""
    batches = IntentSamples(frames, labels, recipe).in_order(network.pair.bias.device)
    logits = torch.cat([network(*network_inputs(batch))[0] for batch in batches])
    return logits.softmax(1).cpu().numpy()
