"""What one frame's scores are worth, given how the classifier has behaved so far.

Time is counted in the grammar's mean segments, so steps of seconds decode as steps of minutes do.
The constants are empirical: docs/benchmarks.md says which surgeries they were chosen on.
"""

import math

import numpy as np
from scipy.special import softmax

from surgatt_ros.data.labels.intentions import Scores
from surgatt_ros.data.labels.triplets import marks_a_stage
from surgatt_ros.intent.decoding.chain import Step
from surgatt_ros.intent.grammar.automaton import Vector
from surgatt_ros.intent.grammar.pcfg import Grammar

_NOISY_LOOKS = 7.5  # The independent frames that a segment of a flickering classifier is worth.
_STEADY_LOOKS = 120  # The same for a steady one. Its answer is sampled as often.
_NOISY = 0.35  # The share of samples with a new answer, from which it is wholly flickering.
_MEMORY = 3  # Segments, over which a classifier's habits are judged.
_FLOOR = 0.01  # No frame rules an intention out, so hard and soft output weigh alike.
_FLAT_RATIO = 1.2  # Of the highest score to the lowest, under which a frame says nothing.
SILENCE = 3  # Segments with no answer, after which the intention is unknown.
_ELSEWHERE = 0.5  # The same for segments of a stage that the grammar does not cover.


def says_nothing(probabilities: Vector) -> bool:
    """Whether the scores are nearly equal."""
    return len(probabilities) > 1 and probabilities.max() < _FLAT_RATIO * probabilities.min()


def features(probabilities: Vector) -> Vector:
    """What an error model is linear in. All are zero for equal probabilities."""
    return np.sqrt(probabilities) - np.sqrt(probabilities.min(-1, keepdims=True))


def default_trust(grammar: Grammar) -> Vector:
    """The weights of a second of a flickering and of a steady classifier, before any fit."""
    return np.array([_NOISY_LOOKS, _STEADY_LOOKS]) / grammar.segment_s


class Steadiness:
    """From 1 for a classifier that keeps its answer, to 0 for one that flickers."""

    def __init__(self, grammar: Grammar) -> None:
        self._period_s = grammar.segment_s / _STEADY_LOOKS
        self._changes, self._samples = 4.5, 15.0  # It starts as if nearly flickering.
        self._answer, self._sampled_s = -1, -math.inf

    def update(self, answer: int, time_s: float) -> float:
        """Take the classifier's best label, and return its steadiness."""
        if time_s - self._sampled_s >= self._period_s:
            kept = 1 - 1 / (_MEMORY * _STEADY_LOOKS)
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
        """`trust` replaces the grammar's two weights of a second, with a row for each filter."""
        self._settings = settings = grammar.decoder
        stored = np.array([settings.evidence_per_s, settings.steady_evidence_per_s], float)
        own = np.where(np.isnan(stored), default_trust(grammar), stored)
        self._trust = own if trust is None else trust
        # A frame counts at most in full, or twice once an error model has tempered it.
        self._most_weight = 2.0 if settings.errors else 1.0
        self._segment_s = grammar.segment_s
        self._silence_s = settings.silence_s or SILENCE * grammar.segment_s
        shares = np.array([settings.share.get(label, 0.0) for label in grammar.labels]) + _FLOOR
        self._shares = self._mean = shares / shares.sum()
        self._steadiness = Steadiness(grammar)
        self._elsewhere = 0.0
        self._time_s: float | None = None
        self._started_s: float | None = None
        self._answered_s: float | None = None
        self.is_informed = False
        """Whether the classifier has lately said something, and shows no other stage."""

    def weigh(self, scores: Scores, time_s: float) -> Step:
        """What one frame does to the belief. It stands for the time since the frame before."""
        covered = 1 / _STEADY_LOOKS
        if self._time_s is not None:  # After a gap, one frame is still not enough to change stage.
            covered = min((time_s - self._time_s) / self._segment_s, _ELSEWHERE)
        self._time_s = time_s
        if says_nothing(scores.probabilities):
            stages = (score for name, score in scores.others.items() if marks_a_stage(name))
            self._elsewhere += covered * max(stages, default=0.0)
            if scores.others and self._started_s is None:  # Instruments: the operation is on.
                self._started_s = time_s
            since_s = self._started_s if self._answered_s is None else self._answered_s
            is_recent = since_s is not None and time_s - since_s <= self._silence_s
            self.is_informed = is_recent and self._elsewhere <= _ELSEWHERE
            return Step(0.0, self._trust @ np.zeros((2, len(self._shares))))
        elapsed_s = 0.0 if self._answered_s is None else time_s - self._answered_s
        self._answered_s, self._elsewhere, self.is_informed = time_s, 0.0, True
        steadiness = self._steadiness.update(int(scores.probabilities.argmax()), time_s)
        weights = self._trust * covered * self._segment_s * (1 - steadiness, steadiness)
        weights /= np.maximum(weights.sum(-1, keepdims=True) / self._most_weight, 1)
        return Step(elapsed_s, weights @ self._log_likelihoods(scores, covered))

    def _log_likelihoods(self, scores: Scores, covered: float) -> Vector:
        """(2, labels): if the classifier flickers, and if it is steady."""
        probabilities = scores.probabilities
        if errors := self._settings.errors:
            steady = features(probabilities) @ errors.intentions + errors.bias
            for name, score in scores.others.items():
                steady += score * np.array(errors.triplets.get(name, 0.0))
            probabilities = softmax(steady + np.log(self._shares))
        else:  # A classifier falls back on the common intentions, so a rare answer says more.
            commonness = len(probabilities) * self._shares[probabilities.argmax()]
            steady = np.log(probabilities + _FLOOR) / math.sqrt(commonness)
        lean = self._settings.prior_correction * np.log(self._mean + _FLOOR)
        self._mean = self._mean + (probabilities - self._mean) * covered / _MEMORY
        return np.array([np.log(probabilities + _FLOOR) - lean, steady])
