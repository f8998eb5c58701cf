"""Train the view check on the attention model's data set, and on drawings.

It starts from the detector's backbone, because what tells a bench from a room is its instruments.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import research
import spoilt_views
import torch
from torch import nn

from surgatt_ros.attention.network.model import AttentionNetwork
from surgatt_ros.attention.network.view import ViewNetwork
from surgatt_ros.attention.view import (
    BENCH,
    BODY,
    INSIDE_TROCAR,
    OUTSIDE_BODY,
    SMEARED,
    SMOKE,
    SPOILT,
    USABLE,
)
from surgatt_ros.data.files.models import ModelFolder, save_model
from surgatt_ros.data.files.tables import read_table
from surgatt_ros.data.frames.images import read_image
from surgatt_ros.data.labels.attention import read_training_set
from surgatt_ros.training.attention import augment, benches, collage, negatives
from surgatt_ros.training.attention.samples import DetectorSamples
from surgatt_ros.training.loop import fit, is_leader, process_group
from surgatt_ros.training.schedule import Schedule

CLASSES = [*USABLE, *SPOILT]
SHARES = {
    BODY: 0.3,
    BENCH: 0.24,
    INSIDE_TROCAR: 0.13,
    OUTSIDE_BODY: 0.23,
    SMEARED: 0.05,
    SMOKE: 0.05,
}
SPOILERS = {
    INSIDE_TROCAR: spoilt_views.inside_trocar,
    SMEARED: spoilt_views.smeared,
    SMOKE: spoilt_views.in_smoke,
}
REAL_SHARES = {INSIDE_TROCAR: 0.35, SMEARED: 0.04, SMOKE: 0.15}
SIZE = (224, 128)
SCHEDULE = Schedule(
    epochs=3, batch_size=16, learning_rate=1e-3, weight_decay=0.05, optimiser="muon"
)
FROZEN_STAGES = 2
PLAIN_SHARE = 0.012  # Of the picture. An instrument that covers less is easily missed.
VIEWS = research.MODEL_LABELLED / "views.csv"


class ViewSamples(DetectorSamples):
    """A bench has instruments at work, on any background. Without them that is outside."""

    def __init__(self, data, trocar_clip, seed):
        rows = read_table(VIEWS, ("image", "view")).rows
        views = {row.text("image"): row.text("view") for row in rows}
        self._real = {
            view: [read_image(f.image) for f in data.train if views.get(f.image.stem) == view]
            for view in REAL_SHARES
        }
        self._real[INSIDE_TROCAR] += trocar_clip
        clear = [frame for frame in data.train if frame.image.stem not in views]
        super().__init__(replace(data, train=clear), [], SIZE, 0.3, seed)

    def draw(self, rng):
        view = str(rng.choice(list(SHARES), p=list(SHARES.values())))
        image = self._picture(view, rng)
        if rng.random() < 0.2:
            image = image * (augment.distance_from(SIZE, 0.5, 0.5) < rng.uniform(0.33, 0.55))
        if rng.random() < 0.12:
            image[:, : (bar := rng.integers(8, 30))] = image[:, -bar:] = 0
        if rng.random() < 0.2:
            collage.add_captions(image, rng)
        return {"image": augment.relight(image, rng), "view": CLASSES.index(view)}

    def _picture(self, view, rng):
        if rng.random() < REAL_SHARES.get(view, 0):
            real = self._real[view][rng.integers(len(self._real[view]))]
            return augment.View.random(rng, 0.7).image(real, SIZE)
        if view == BENCH:
            return self._bench(rng)
        made = self._any(rng, is_bench=None if view in SPOILERS else False)
        if view in SPOILERS:
            return SPOILERS[view](made.image, rng)
        if view == OUTSIDE_BODY:
            return spoilt_views.outside_body(self._bare(rng), rng)
        if rng.random() < 0.08:
            made = collage.Collage(spoilt_views.phantom(SIZE, rng), [], self._unmarked())
            collage.add_instruments(made, self._cut_outs, rng.integers(2), True, rng)
            return made.image
        self._alter(made, rng.random() < 0.15 and made.marks.any(), rng)
        # Dyes, filters and cameras that swap their channels leave a view usable.
        return made.image[..., rng.permutation(3)].copy() if rng.random() < 0.1 else made.image

    def _any(self, rng, is_bench):
        while True:
            index = int(self._cumulative[:-1].searchsorted(rng.random()))
            video = self._frames[index].video
            if is_bench in (None, video.startswith(("bench", "rendered"))):
                return self._labelled(index, rng)

    def _bare(self, rng):
        while True:
            made = self._any(rng, is_bench=False)
            negatives.paint_out(made)
            if not made.tools:
                return made.image

    def _bench(self, rng):
        if rng.random() < 0.35:
            return self._any(rng, is_bench=True).image
        while True:
            if rng.random() < 0.65:
                image = benches.dry_scene(rng, SIZE)
            else:
                image = spoilt_views.outside_body(self._bare(rng), rng, people=0)
            made = collage.Collage(image, [], self._unmarked())
            collage.add_instruments(made, self._cut_outs, rng.integers(1, 4), False, rng)
            if made.marks[..., 0].mean() > 255 * PLAIN_SHARE:
                return made.image


class ViewTask(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network
        backbone = network.backbone
        for layer in (backbone.conv_stem, backbone.bn1, *backbone.blocks[:FROZEN_STAGES]):
            layer.requires_grad_(False)

    def forward(self, batch):
        logits = self.network(batch["image"])
        return {"view": nn.functional.cross_entropy(logits, batch["view"], label_smoothing=0.02)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the research data")
    parser.add_argument("set", type=Path, help="what training_set.py wrote")
    parser.add_argument("detector", type=Path, help="a model folder")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    data = read_training_set(arguments.set, 25)
    clip = research.unlabelled([arguments.data / research.TROCAR_CLIP], 40)
    samples = ViewSamples(data, [frame.image for frame in clip], SCHEDULE.seed)
    torch.manual_seed(SCHEDULE.seed)
    network = ViewNetwork(len(CLASSES))
    nn.init.zeros_(network.classify.weight)
    start = ModelFolder.open(arguments.detector, "attention")
    network.backbone.load_state_dict(AttentionNetwork.load(start).detector.backbone.state_dict())
    with process_group(SCHEDULE.device) as device:
        record = fit(ViewTask(network), samples, SCHEDULE, device, arguments.out)
    record["videos"] = sorted(
        {*(frame.video for frame in data.train), Path(research.TROCAR_CLIP).stem}
    )
    record["started_from"] = start.digest()
    manifest = {
        "kind": "view",
        "input_size": SIZE,
        "classes": CLASSES,
        "terms": start.manifest["terms"],
    }
    if is_leader():
        save_model(arguments.out, manifest | {"training": {"view": record}}, network.state_dict())


if __name__ == "__main__":
    main()
