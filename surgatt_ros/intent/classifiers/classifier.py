"""An intent model on one frame after another, through whichever engine suits this computer."""

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from surgatt_ros.data.files.models import ModelFolder, check_input_size
from surgatt_ros.data.files.resources import find_model
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.labels.intentions import Scores, match_labels
from surgatt_ros.errors import InputError, ModelError
from surgatt_ros.intent.decoding.online import Decoder, Intention, unknown
from surgatt_ros.intent.grammar.automaton import Vector
from surgatt_ros.networks.engines import EngineSettings, start_engine

if TYPE_CHECKING:
    from surgatt_ros.networks.graphs import Graphs

_FORGET_AFTER_S = 5.0  # RiT was trained on the frames of this long before.
_MAX_PAST_VALUES = 10**7  # A limit on what a manifest may have allocated.


class Classifier:
    """A loaded intent model."""

    def __init__(self, settings: EngineSettings, labels: Sequence[str] | None = None) -> None:
        """`labels` are a grammar's, which must be the model's in some order."""
        self.folder = ModelFolder.open(find_model("intent", settings.model), "intent")
        self.answers = bool(self.folder.manifest.get("answers", True))
        """False if it did no better than guessing on surgeries that it had not seen."""
        with self.folder.interpreting():
            manifest = self.folder.manifest
            classes = [str(label) for label in manifest["classes"]]
            size = check_input_size(manifest["input_size"])
            self._min_likeness = float(manifest.get("min_likeness", -1))
            shapes = [manifest["past_shape"]] if "past_shape" in manifest else []
            if any(math.prod(shape) > _MAX_PAST_VALUES for shape in shapes):
                raise ValueError("past_shape is too large")
            self._past = [np.zeros(shape, np.float32) for shape in shapes]
        self.labels, self._time_s = list(labels or classes), -math.inf
        try:
            self._order = match_labels(classes, self.labels)
        except InputError as error:
            raise ModelError(
                f"For this model and grammar, {error} Train a model, or set source:=external."
            ) from error
        black = np.zeros((*size[::-1], 3), np.uint8)
        self.engine = start_engine(self.folder, self._graphs, (black, *self._past), settings)

    def reset(self) -> None:
        """Forget the earlier frames, which only RiT keeps."""
        self._past = [np.zeros_like(maps) for maps in self._past]

    def probabilities(self, image: Pixels) -> Vector:
        """For an 8-bit BGR frame of any size, in the order of `labels`."""
        return self._classify(image)[0]

    def recognise(self, image: Pixels, decoder: Decoder, time_s: float) -> tuple[Vector, Intention]:
        """The probabilities, and the intention. A scene unlike the model's own has neither."""
        if not 0 <= time_s - self._time_s <= _FORGET_AFTER_S:
            self.reset()
        self._time_s = time_s
        probabilities, is_familiar = self._classify(image)
        decoded = decoder.update(Scores(probabilities), time_s)
        is_known = is_familiar and self.answers
        return probabilities, decoded if is_known else unknown(self.labels, probabilities)

    def _classify(self, image: Pixels) -> tuple[Vector, bool]:
        _, (probabilities, likeness, *self._past) = self.engine(image, *self._past)
        if likeness[0] < self._min_likeness:
            return np.full(len(self.labels), 1 / len(self.labels)), False
        return probabilities[0, self._order].astype(np.float64), True

    def _graphs(self) -> "Graphs":
        from surgatt_ros.intent.classifiers.network import IntentNetwork
        from surgatt_ros.networks.graphs import Graphs

        network = IntentNetwork.load(self.folder)
        return Graphs(network, network.look, partial(network.answer, remembers=bool(self._past)))
