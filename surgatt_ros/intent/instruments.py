"""The step and the phase of a cholecystectomy, from the types of the instruments in view.

One grammar holds both, with labels such as `clip/clipping_cutting`. So it remembers that the hook
before the clips works on Calot's triangle, and the hook after them on the gallbladder.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from surgatt_ros.data.files.resources import bundled_model
from surgatt_ros.data.files.text import read_json
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.labels.intentions import normalised
from surgatt_ros.data.labels.triplets import IDLE, WHOLE_OPERATION
from surgatt_ros.data.observation import made_up_s
from surgatt_ros.intent.decoding.chain import Chain, Step, successors
from surgatt_ros.intent.decoding.evidence import SILENCE
from surgatt_ros.intent.decoding.online import Answers, Intention, unknown
from surgatt_ros.intent.grammar.automaton import Vector
from surgatt_ros.intent.grammar.file import read_grammar
from surgatt_ros.intent.grammar.pcfg import Grammar
from surgatt_ros.intent.settings import IntentOptions

BAG, NOTHING = "specimenbag", "nothing"
STEP_OF = {
    "clipper": "clip",
    "scissors": "cut",
    "bipolar": "coagulate",
    "hook": "dissect",
    "irrigator": "aspirate",
    BAG: "pack",
}
"""What each type of instrument is mostly used for."""
SIGHTS = (*STEP_OF, NOTHING)
"""What a frame can show. A grasper is in view throughout, so it counts as nothing."""

# The next two are from a grid, on the made-up reports of `scripts/bundled/instruments.py`.
_LOOKS_A_SECOND = np.array([[0.5], [0.06]])
"""What a second of frames is worth, in independent ones: for the step, and for the phase. A wrong
step is soon mended and a wrong phase is not, so the phase waits for more."""
_PAUSE_S = 1.5  # With nothing in view, until the surgeon is idle. Less gains little, and flickers.
_SURE = math.log(100)  # The log odds of this procedure against another, at which it is named.
_LONGEST_FRAME_S = 1.0  # What one frame can stand for: the labels are a second apart.
_OVERTAKEN_S = 0.5  # A stamp that goes back by less is a jittery clock, and no new procedure.

Curve = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Procedure:
    """What the instruments of one kind of operation look like. Rows follow `SIGHTS`."""

    grammar: Grammar
    sights: Vector
    """(sights, labels): the chance that perception reports each sight, under each label."""
    odds: Vector
    """How many times likelier each sight is in this procedure than in others."""
    confidence: Mapping[str, Curve]
    """For the `step` and the `phase`: a probability in the decoder, and how often it is right."""
    idle_confidence: float

    @classmethod
    def bundled(cls) -> Self:
        """The cholecystectomy that `scripts/bundled/instruments.py` learned."""
        folder = bundled_model("instruments")
        grammar, stored = read_grammar(folder / "steps.pcfg"), read_json(folder / "sights.json")
        sights = [[stored["sights"][label][sight] for label in grammar.labels] for sight in SIGHTS]
        odds = np.array([stored["odds"][sight] for sight in SIGHTS])
        return cls(grammar, np.array(sights), odds, stored["confidence"], stored["idle_confidence"])


class Workflow(NamedTuple):
    """Where the operation stands."""

    step: Intention
    phase: Intention


def sight_of(instruments: Iterable[Instrument]) -> str:
    """The type of the surest instrument that works on tissue, or else a bag, or else nothing."""
    known = (one for one in instruments if one.type in STEP_OF)
    best = max(known, key=lambda one: (one.type != BAG, one.confidence), default=None)
    return best.type if best else NOTHING


class _Half:
    """The grammar's labels by one of their halves: the step, or the phase."""

    def __init__(self, grammar: Grammar, chain: Chain, index: int, confidence: Curve) -> None:
        halves = [label.split("/")[index] for label in grammar.labels]
        self.labels = sorted(set(halves))
        self.members = members = np.equal.outer(halves, self.labels).astype(float)
        """(the grammar's labels, its own)."""
        self._chain, self._curve = chain, np.array(confidence).T
        self._margin = grammar.decoder.switch_margin
        # Where each label first leads outside its half: an absorbing Markov chain.
        follows, same = successors(grammar, grammar.labels), members @ members.T
        leaving = (follows * (1 - same)) @ members
        self._next = np.linalg.solve(np.eye(len(same)) - follows * same, leaving)
        self.reset()

    def reset(self) -> None:
        self._answers = Answers(self.labels)

    def answer(
        self, belief: Vector, memory: Vector, raw: Vector, may_begin: Vector | float = 1.0
    ) -> Intention:
        """The label is the `belief`'s. What comes after it is the `memory`'s to say."""
        chain = self._chain
        posterior = belief @ chain.by_label @ self.members
        label = self._answers.choose(posterior, self._margin, may_begin)
        given = normalised(memory * (chain.by_label @ self.members[:, label]))
        confidence = float(np.interp(posterior[label], self._curve[0], self._curve[1]))
        grammatical, following = given @ chain.on_grammar > 0.5, given @ chain.by_label @ self._next
        return self._answers.give(label, confidence, raw, bool(grammatical), following)


class InstrumentReader:
    """Gathers the frames of each period of `rate_hz`, and answers from all the periods so far."""

    def __init__(self, settings: IntentOptions, procedure: Procedure | None = None) -> None:
        """If `settings` name the grammar of another procedure, every answer is unknown."""
        self._settings = settings
        self._procedure = procedure = procedure or Procedure.bundled()
        self._is_foreign = not set(settings.read_grammar().labels) <= set(WHOLE_OPERATION)
        grammar = procedure.grammar
        self._chain = chain = Chain(grammar, grammar.labels)
        self._steps = _Half(grammar, chain, 0, procedure.confidence["step"])
        self._phases = _Half(grammar, chain, 1, procedure.confidence["phase"])
        self.labels = self._steps.labels
        shown = (np.equal(self.labels, STEP_OF.get(sight, "")) for sight in SIGHTS)
        self._shows = np.array([normalised(row) for row in shown])
        self.reset()

    def reset(self) -> None:
        """Start a new procedure."""
        self._steps.reset()
        self._phases.reset()
        self._beliefs = np.tile(self._chain.start, (len(_LOOKS_A_SECOND), 1))
        self._seconds, self._log_odds = np.zeros(len(SIGHTS)), 0.0
        self._stamp_s, self._unanswered_s, self._pause_s = -math.inf, math.inf, math.inf
        self.probabilities = self._shows[-1]
        """Of each of `labels`, by the last period alone."""
        self.latest = self._unknown()

    def update(self, instruments: Iterable[Instrument], time_s: float) -> bool:
        """Take a frame, and return whether `latest` is new. Time that goes back starts afresh."""
        if time_s < self._stamp_s - _OVERTAKEN_S:
            self.reset()
        gap_s, self._stamp_s = time_s - self._stamp_s, time_s
        gap_s = made_up_s(gap_s) or gap_s
        self._seconds[SIGHTS.index(sight_of(instruments))] += min(gap_s, _LONGEST_FRAME_S)
        self._unanswered_s += gap_s
        if not self._settings.is_due(self._unanswered_s):
            return False
        seconds, self._seconds = self._seconds, np.zeros(len(SIGHTS))
        is_pause = seconds[SIGHTS.index(NOTHING)] > seconds.sum() / 2
        self._pause_s = self._pause_s + self._unanswered_s if is_pause else 0.0
        self._unanswered_s, self.probabilities = 0.0, normalised(seconds) @ self._shows
        self.latest = self._follow(seconds) if self._recognise(seconds) else self._unknown()
        return True

    def _recognise(self, seconds: Vector) -> bool:
        """Whether it is this procedure, by Page's cumulative sum. Only a long pause undoes that."""
        if self._is_foreign or self._pause_s > SILENCE * self._procedure.grammar.segment_s:
            self._log_odds = 0.0
        elif self._log_odds < _SURE:
            gain = float(_LOOKS_A_SECOND[0, 0] * seconds @ np.log(self._procedure.odds))
            self._log_odds = max(0.0, self._log_odds + gain)
        return self._log_odds >= _SURE

    def _follow(self, seconds: Vector) -> Workflow:
        logs = seconds @ np.log(self._procedure.sights)
        evidence = Step(seconds.sum(), _LOOKS_A_SECOND * logs)
        self._beliefs = quick, slow = self._chain.update(self._beliefs, evidence)
        shown = seconds[:-1] @ self._shows[:-1]  # No step begins before its instrument is seen.
        step = self._steps.answer(quick, slow, self.probabilities, shown)
        fits = self._phases.members[logs.argmax()]
        if self._pause_s >= _PAUSE_S:
            sure = self._procedure.idle_confidence
            step = replace(step, label=IDLE, confidence=sure, unexpected=False)
        if self._pause_s:
            step = replace(step, raw_label=IDLE)
        return Workflow(step, self._phases.answer(slow, slow, fits))

    def _unknown(self) -> Workflow:
        phases = self._phases.labels
        return Workflow(
            unknown(self.labels, self.probabilities), unknown(phases, np.ones(len(phases)))
        )
