"""Training runs that write an attention model folder."""

from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from surgatt_ros.attention.network.detector import PyramidDetector
from surgatt_ros.attention.network.model import AttentionNetwork
from surgatt_ros.attention.network.ultralytics_import import yaml_model_load
from surgatt_ros.attention.spec import PASSIVE, AttentionSpec, trained_videos
from surgatt_ros.data.files.models import ModelFolder, save_model
from surgatt_ros.data.frames.images import read_image
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.labels.attention import TrainingSet
from surgatt_ros.networks.engines import INT8_RANGES
from surgatt_ros.networks.int8 import measure_ranges
from surgatt_ros.training.attention.confidence import calibrate
from surgatt_ros.training.attention.detector import DetectorTask, start_with_small_boxes
from surgatt_ros.training.attention.pairs import FramePairs, detect_pairs
from surgatt_ros.training.attention.samples import DetectorSamples, name_tools
from surgatt_ros.training.attention.tracker import DetectedPairs, TrackerTask
from surgatt_ros.training.loop import (
    fit,
    is_leader,
    is_resuming,
    process_group,
    rank_and_world,
    save_tensors,
)
from surgatt_ros.training.presets import Preset, TrackerRecipe
from surgatt_ros.training.pretrained import load_imagenet
from surgatt_ros.training.schedule import Schedule

_RANGE_FRAMES = 96  # On which the int8 ranges are measured.
_PAIRS_PER_FRAME = 2  # Unless --pairs is given.
_MAX_PAIRS = 200_000  # They are held in memory, at 10 to 60 kB each.


def train_detector(
    data: TrainingSet,
    out: Path,
    preset: Preset,
    schedule: Schedule,
    *,
    start: ModelFolder | None,
    pretrained: str,
    terms: str,
    collage_share: float = 0.0,
    old_share: float = 0.0,
) -> None:
    """Stage one. With `start` it fine-tunes that model's detector, in that model's shape.

    `old_share` of the starting weights is mixed back in, which keeps much of what a few frames
    would make it forget (Wortsman et al. 2022). Its tracker then still fits, and is kept.
    """
    frames = data.train
    classes = sorted({t.name for f in frames for t in name_tools(f, data.tools_in(f)) if t.name})
    working = [name for name in classes if not name.startswith(PASSIVE)]
    geometry = collage_share > 0 or any(t.tip for ts in data.tools.values() for t in ts)
    torch.manual_seed(schedule.seed)
    if start is None:
        network = AttentionNetwork(
            AttentionSpec(preset.input_size, classes, working, _shape(preset, geometry))
        )
        start_with_small_boxes(network.detector)
    else:
        network = _with_classes(AttentionNetwork.load(start), classes, working, geometry)
        if not old_share:
            network.spec, network.head = replace(network.spec, tracker=None), None
    spec = network.spec
    samples = DetectorSamples(data, spec.classes, spec.input_size, collage_share, schedule.seed)
    detector = network.detector
    use_imagenet = start is None and pretrained != "none" and isinstance(detector, PyramidDetector)
    if use_imagenet and not is_resuming(out):
        assert isinstance(detector, PyramidDetector)
        load_imagenet(detector.backbone, pretrained, samples)
    before = deepcopy(detector.state_dict())
    with process_group(schedule.device) as device:
        task = DetectorTask(detector, use_imagenet or start is not None, old_share > 0)
        record = fit(task, samples, schedule, device, out)
    for name, value in detector.cpu().state_dict().items():
        if value.is_floating_point():
            value.lerp_(before[name], old_share)
    record["videos"] = sorted({frame.video for frame in frames} | trained_videos(start))
    record["collage_share"] = collage_share
    record["started_from"] = start.digest() if start else "imagenet" if use_imagenet else "random"
    _save(network, out, {"terms": terms, "training": {"detector": record}}, data)


def train_tracker(
    data: TrainingSet,
    out: Path,
    recipe: TrackerRecipe,
    schedule: Schedule,
    *,
    start: ModelFolder,
    pairs: int | None,
    terms: str,
) -> None:
    """Stage two, on `start`'s frozen detector. A tracker that `start` already has is fine-tuned."""
    frames = data.train
    old = AttentionNetwork.load(start)
    torch.manual_seed(schedule.seed)
    shape = old.spec.tracker or {"width": recipe.width, "use_cues": recipe.use_cues}
    recipe = replace(recipe, **shape)
    network = AttentionNetwork(replace(old.spec, tracker=shape)).eval()
    network.load_state_dict(old.state_dict(), strict=False)
    assert network.head is not None
    source = FramePairs(frames, network.spec.input_size, recipe.gaps, data.fps, schedule.seed)
    pairs = pairs or min(_PAIRS_PER_FRAME * source.epoch_size, _MAX_PAIRS)
    with process_group(schedule.device) as device:
        rank, world = rank_and_world()
        share = range(rank, max(pairs, world), world)
        key = f"{start.digest()[:8]}_{recipe.gaps}_{schedule.seed}_{rank}_{len(share)}"
        if (cache := out / f"pairs_{key}.pt").exists():
            detected = torch.load(cache, weights_only=True)
        else:
            network.to(device)
            detected = detect_pairs(network, source, share, recipe.width, schedule.workers)
            save_tensors(cache, detected)
        samples = DetectedPairs(detected, pairs, schedule.seed)
        record = fit(TrackerTask(network.head, recipe), samples, schedule, device, out)
    record |= asdict(recipe) | {
        "pairs": pairs,
        "videos": sorted({f.video for f in frames} | trained_videos(start)),
    }
    record["warped_share"] = round(detected["warped"].float().mean().item(), 3)
    history = {**start.manifest.get("training", {}), "tracker": record}
    _save(network, out, {"terms": terms, "training": history}, data)


def _save(network: AttentionNetwork, out: Path, about: dict[str, Any], data: TrainingSet) -> None:
    """Write the model, with its confidence calibrated on the `val` split if there is one."""
    if not is_leader():
        return
    network.cpu().eval()
    sample = data.train[:: max(1, len(data.train) // _RANGE_FRAMES)]
    images = np.stack(
        [resize(read_image(frame.image), network.spec.input_size) for frame in sample]
    )
    about[INT8_RANGES] = measure_ranges(network, network.detect, torch.from_numpy(images).split(16))
    save_model(out, network.spec.manifest() | about, network.state_dict())
    if data.val and (calibration := calibrate(out, data)):
        spec = replace(network.spec, calibration=calibration)
        save_model(out, spec.manifest() | about, network.state_dict())


def _shape(preset: Preset, geometry: bool) -> dict[str, Any]:
    if "yaml" not in preset.detector:
        return preset.detector | {"geometry": geometry}
    config = yaml_model_load(preset.detector["yaml"])
    del config["yaml_file"]
    return {"family": "ultralytics", "config": config}


def _with_classes(
    old: AttentionNetwork, classes: list[str], working: list[str], geometry: bool
) -> AttentionNetwork:
    """A copy of the network that scores `classes` too. A new one starts as the mean of its kind.

    The old classes stay, or instruments that the new frames lack would be forgotten at once.
    """
    classes = list(dict.fromkeys([*old.spec.classes, *classes]))
    working = list(dict.fromkeys([*old.spec.attention_classes, *working]))
    spec = replace(old.spec, classes=classes, attention_classes=working)
    if geometry and isinstance(old.detector, PyramidDetector):
        spec = replace(spec, detector=spec.detector | {"geometry": True})
    network = AttentionNetwork(spec)
    mixing = torch.zeros(len(classes), len(old.spec.classes))
    for row, name in zip(mixing, classes, strict=True):
        same_kind = old.kinds[:, int(name not in working)]
        row[:] = same_kind / same_kind.sum().clamp(min=1)
        if name in old.spec.classes:
            row[:] = torch.eye(len(row))[old.spec.classes.index(name)]
    state, fresh = old.detector.state_dict(), network.detector.state_dict()
    scorers = [branch[-1] for branch in old.detector.head.one2many["cls_head"]]
    for name, module in old.detector.named_modules():
        if any(module is scorer for scorer in scorers):
            for key in (f"{name}.weight", f"{name}.bias"):
                state[key] = torch.tensordot(mixing, state[key], 1)
    # ultralytics widens the class branch with the number of classes, so some layers may not fit.
    fitting = {name: value for name, value in state.items() if value.shape == fresh[name].shape}
    network.detector.load_state_dict(fitting, strict=False)
    network.head = old.head
    return network
