"""Labelled frames as a network's input, for RiT with those of the seconds before."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import default_collate

from surgatt_ros.data.frames.images import Pixels, read_image
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.labels.intentions import IntentFrame
from surgatt_ros.intent.classifiers.encoder import INSTRUMENTS
from surgatt_ros.training.attention.augment import View, relight
from surgatt_ros.training.intent.recipe import IntentRecipe
from surgatt_ros.training.loop import Batch, Samples

_BATCH_SIZE = 8


class IntentSamples(Samples):
    """The frames of a training run."""

    def __init__(
        self, frames: Sequence[IntentFrame], labels: list[str], recipe: IntentRecipe, seed: int = 0
    ) -> None:
        super().__init__(len(frames), seed)
        self._frames, self._labels, self._recipe = frames, labels, recipe
        self._by_second = {(frame.video, round(frame.second or 0)): frame for frame in frames}
        seen = Counter(name for frame in frames for name in recipe.tools.get(frame.image, ()))
        self._instruments = [name for name, _ in seen.most_common(INSTRUMENTS)]

    def draw(self, rng: np.random.Generator) -> dict[str, Any]:
        """A frame at random, moved and relit, with its intention and its instruments."""
        frame = self._frames[int(rng.integers(len(self._frames)))]
        view, light = View.random(rng, 0.5, flip=0), rng.integers(2**32)

        def change(image: Pixels) -> Pixels:  # The same for each frame of a clip.
            return relight(view.image(image, self._recipe.input_size), np.random.default_rng(light))

        tools = self._recipe.tools.get(frame.image, [])
        present = np.zeros(INSTRUMENTS, np.float32)
        present[: len(self._instruments)] = [name in tools for name in self._instruments]
        label = self._labels.index(frame.intention)
        return {**self._pictures(frame, change), "label": label, "instruments": present}

    def in_order(self, device: torch.device) -> Iterator[Batch]:
        """Every frame, only resized."""
        for first in range(0, len(self._frames), _BATCH_SIZE):
            pictures = [
                self._pictures(frame, lambda image: resize(image, self._recipe.input_size))
                for frame in self._frames[first : first + _BATCH_SIZE]
            ]
            yield {name: value.to(device) for name, value in default_collate(pictures).items()}

    def _pictures(self, frame: IntentFrame, change: Callable[[Pixels], Pixels]) -> dict[str, Any]:
        image = change(read_image(frame.image))
        if not self._recipe.past_s:
            return {"image": image}
        now = round(frame.second or 0)
        past = [
            self._by_second.get((frame.video, s)) for s in range(now - self._recipe.past_s, now)
        ]
        return {
            "image": image,
            # A missing frame is masked out. A black one in its place would skew the batch norms.
            "past": np.stack([change(read_image(one.image)) if one else image for one in past]),
            "exists": np.array([one is not None for one in past], np.float32),
        }


def network_inputs(batch: Batch) -> list[Tensor]:
    """The arguments of `IntentNetwork.forward`."""
    return [batch[name] for name in ("image", "past", "exists") if name in batch]
