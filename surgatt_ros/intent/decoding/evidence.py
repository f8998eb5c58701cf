"""What one frame's scores are worth, given how the classifier has behaved so far."""

import math

import numpy as np
from scipy.special import softmax

from surgatt_ros.data.labels.intentions import Scores
from surgatt_ros.data.labels.triplets import marks_a_stage
from surgatt_ros.intent.decoding.chain import Step
from surgatt_ros.intent.grammar.automaton import Vector
from surgatt_ros.intent.grammar.pcfg import Grammar

FIRST_STEP_S = 1.0
MAX_STEP_S = 5.0  # After a gap, one frame is still only one frame.
_FLOOR = 0.01  # No frame rules an intention out, so hard and soft output weigh alike.
_FLAT_RATIO = 1.2
_MEMORY_S = 300.0
_NOISY = 0.35  # The share of seconds with a new answer, from which nothing of a run is believed.
_ELSEWHERE_S = 60.0


def says_nothing(probabilities: Vector) -> bool:
    """Whether the scores are nearly equal."""
    return len(probabilities) > 1 and probabilities.max() < _FLAT_RATIO * probabilities.min()


def features(probabilities: Vector) -> Vector:
    """What an error model is linear in. All are zero for equal probabilities."""
    return np.sqrt(probabilities) - np.sqrt(probabilities.min(-1, keepdims=True))


class Steadiness:
    """From 1 for a classifier that keeps its answer from second to second, to 0 for noise."""

    def __init__(self) -> None:
        self._changes, self._samples = 1.5, 5.0  # It starts as if nearly noise.
        self._answer, self._sampled_s = -1, -math.inf

    def update(self, answer: int, time_s: float) -> float:
        """Take the classifier's best label, and return its steadiness."""
        if time_s - self._sampled_s > 0.9:  # About once a second, whatever the input's rate.
            kept = 1 - 1 / _MEMORY_S
            self._changes = self._changes * kept + (self._answer not in (answer, -1))
            self._samples = self._samples * kept + 1
            self._answer, self._sampled_s = answer, time_s
        return max(0.0, 1 - self._changes / self._samples / _NOISY)


class Evidence:
    """Averages a classifier that flickers, and follows one that is smoothed already.

    A frame that says nothing is no evidence, and an intention lasts through it. Its time counts
    when the next answer comes, since that is where a new intention can begin.
    """

    def __init__(self, grammar: Grammar, trust: Vector | None = None) -> None:
        """`trust` replaces the grammar's two weights of evidence, with a row for each filter."""
        self._settings = settings = grammar.decoder
        labels = grammar.labels
        own = np.array([settings.evidence_per_s, settings.steady_evidence_per_s])
        self._trust = own if trust is None else trust
        shares = np.array([settings.share.get(label, 0.0) for label in labels]) + _FLOOR
        self._shares = self._mean = shares / shares.sum()
        self._rarity = (len(labels) * self._shares) ** -0.5
        self._errors = np.array(settings.errors.intentions if settings.errors else [])
        self._steadiness = Steadiness()
        self._time_s: float | None = None
        self._started_s: float | None = None
        self._answered_s: float | None = None
        self._elsewhere_s = 0.0
        self.is_informed = False
        """Whether the classifier has lately said something, and shows no other stage."""

    def weigh(self, scores: Scores, time_s: float) -> Step:
        """What one frame's scores do to the belief."""
        step_s = FIRST_STEP_S if self._time_s is None else min(time_s - self._time_s, MAX_STEP_S)
        self._time_s = time_s
        if says_nothing(scores.probabilities):
            stages = (score for name, score in scores.others.items() if marks_a_stage(name))
            self._elsewhere_s += step_s * max(stages, default=0.0)
            if scores.others and self._started_s is None:  # Instruments: the operation is on.
                self._started_s = time_s
            since_s = self._started_s if self._answered_s is None else self._answered_s
            is_recent = since_s is not None and time_s - since_s <= self._settings.silence_s
            self.is_informed = is_recent and self._elsewhere_s <= _ELSEWHERE_S
            return Step(0.0, self._trust @ np.zeros((2, len(self._shares))))
        elapsed_s = 0.0 if self._answered_s is None else time_s - self._answered_s
        self._answered_s, self._elsewhere_s, self.is_informed = time_s, 0.0, True
        return Step(elapsed_s, step_s * self._trust @ self._per_second(scores, time_s, step_s))

    def _per_second(self, scores: Scores, time_s: float, step_s: float) -> Vector:
        settings, probabilities = self._settings, scores.probabilities
        answer = int(probabilities.argmax())
        if errors := settings.errors:
            steady = features(probabilities) @ self._errors + errors.bias
            for name, score in scores.others.items():
                steady += score * np.array(errors.triplets.get(name, 0.0))
            probabilities = softmax(steady + np.log(self._shares))
        else:  # A classifier falls back on the common intentions, so a rare answer says more.
            steady = np.log(probabilities + _FLOOR) * self._rarity[answer]
        lean = settings.prior_correction * np.log(self._mean + _FLOOR)
        self._mean = self._mean + (probabilities - self._mean) * step_s / _MEMORY_S
        noisy = np.log(probabilities + _FLOOR) - lean
        steadiness = self._steadiness.update(answer, time_s)
        return np.array([(1 - steadiness) * noisy, steadiness * steady])
