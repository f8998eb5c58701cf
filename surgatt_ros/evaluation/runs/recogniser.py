"""The intent node's work, for the runs that have no nodes."""

import math
from collections.abc import Mapping
from typing import Any

from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.observation import Observation
from surgatt_ros.intent.classifiers.classifier import Classifier
from surgatt_ros.intent.decoding.online import online_decoder
from surgatt_ros.intent.instruments import InstrumentReader, Workflow
from surgatt_ros.intent.settings import IntentOptions
from surgatt_ros.settings import nest


class _Settings(IntentOptions, Framing):
    pass


class Recogniser:
    """Loads the model and checks the parameters when it is made."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self._settings = settings = _Settings.parse(nest(parameters), "intent: Parameter")
        grammar = settings.read_grammar()
        self._decoder = online_decoder(grammar, settings.exact)
        self._instruments, self._classified_s = InstrumentReader(settings), -math.inf
        self.classifier = Classifier(settings, grammar.labels) if settings.has_classifier else None

    def update(self, image: Pixels, seen: Observation, time_s: float) -> Workflow | None:
        """A new answer, if one is due. The step is the classifier's, if there is one."""
        is_new = self._instruments.update(seen.instruments, time_s)
        if not self.classifier:
            return self._instruments.latest if is_new else None
        if not self._settings.is_due(time_s - self._classified_s):
            return None
        pixels, self._classified_s = cut_picture(image, self._settings).pixels, time_s
        _, step = self.classifier.recognise(pixels, self._decoder, time_s)
        return self._instruments.latest._replace(step=step)
