"""Intentions: from the instruments in view, or from a classifier's probabilities."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from surgatt_ros.api.arguments import finite_time
from surgatt_ros.api.attention import Attention
from surgatt_ros.data.labels.intentions import Scores, score_reader
from surgatt_ros.errors import InputError
from surgatt_ros.intent.decoding import parsing
from surgatt_ros.intent.decoding.online import Decoder, Intention, online_decoder
from surgatt_ros.intent.grammar.file import bundled_grammar, read_grammar
from surgatt_ros.intent.instruments import InstrumentReader, Workflow
from surgatt_ros.intent.settings import IntentOptions


class IntentTracker:
    """Names the step and the phase of a cholecystectomy from what an `AttentionTracker` finds."""

    def __init__(self) -> None:
        self._reader = InstrumentReader(IntentOptions())

    def update(self, attention: Attention) -> Workflow:
        """Take the next frame. The answer is renewed once a second. Time that goes back resets."""
        self._reader.update(attention.instruments, finite_time(attention.time_s))
        return self._reader.latest

    def reset(self) -> None:
        """Start a new procedure."""
        self._reader.reset()


class IntentDecoder:
    """Probabilities are a mapping from each of `labels` to its score. They need not sum to 1.

    Or they map triplets, named `instrument,verb,target`, to scores in 0..1.
    """

    def __init__(self, grammar: str | os.PathLike[str] | None = None, *, exact: bool = False):
        """Without a file it takes the bundled grammar. `exact` is the paper's model."""
        self._grammar, self._exact = read_grammar(Path(grammar or bundled_grammar())), exact
        # Made on first use, because a recursive grammar has none and can still `parse`.
        self._online: Decoder | None = None

    @property
    def labels(self) -> list[str]:
        """The grammar's intentions, in alphabetical order."""
        return list(self._grammar.labels)

    def update(self, probabilities: Mapping[str, float], time_s: float) -> Intention:
        """The intention now, from the frames so far. Time that goes back starts afresh."""
        self._online = self._online or online_decoder(self._grammar, self._exact)
        return self._online.update(self._row(probabilities), finite_time(time_s))

    def reset(self) -> None:
        """Start a new procedure."""
        if self._online:
            self._online.reset()

    def parse(
        self, probabilities: Iterable[Mapping[str, float]], times_s: Iterable[float]
    ) -> list[str]:
        """Each frame's intention, with hindsight. It leaves the state of `update` alone."""
        rows = [self._row(row) for row in probabilities]
        seconds = np.array([finite_time(time_s) for time_s in times_s])
        if len(rows) != len(seconds) or (np.diff(seconds) <= 0).any():
            raise InputError("times_s must rise, and have one entry for each frame.")
        if not rows:
            return []
        if self._exact:
            values = np.array([row.probabilities for row in rows])
            return parsing.parse_exactly(self._grammar, values).labels
        return parsing.parse(self._grammar, rows, seconds).labels

    def _row(self, probabilities: Mapping[str, float]) -> Scores:
        read = score_reader(tuple(probabilities), tuple(self._grammar.labels))
        return read(list(probabilities.values()))
