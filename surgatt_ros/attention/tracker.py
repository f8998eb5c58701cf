"""Which instrument has the attention. This adds time to the network: memory, patience and doubt."""

import math
from typing import Literal, NamedTuple

from pydantic import Field

from surgatt_ros.attention.observer import Memory, NetworkOutput
from surgatt_ros.attention.spec import AttentionSpec
from surgatt_ros.attention.tracks import STAY, Track, Tracks, smoothed, widths_apart
from surgatt_ros.attention.turns import Turn, clearest, next_turn
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.framing import Framing
from surgatt_ros.networks.interface import EngineSettings

JUMP_WIDTHS = 0.1
"""A box that moves further in one frame has switched to something else."""
_CONFIDENCE_S = 0.12  # The time constant of the network's confidence: three frames.
_DOUBTFUL_SWITCH_S = 0.8  # With no instrument in view, the best guess has no reason to hurry.
_FAINT = 0.3  # In a still, a hook of this confidence keeps the box from a grasper,
_FAINT_LATELY = 0.03  # as does one of this,
_LATELY_S = 60.0  # if a hook worked within these seconds.


class TrackerSettings(EngineSettings):
    """How the attention is chosen."""

    selection: Literal["attention", "top1"] = "attention"
    """`top1` takes the detector's best box. If not given, it follows the planner's `mode`."""
    valid_confidence: float = Field(0.5, ge=0, le=1)
    """The confidence at which a target becomes valid. It stays valid down to 70 % of this."""
    switch_after_s: float = Field(0.2, ge=0, le=2)
    """How long attention must be elsewhere before the box jumps there."""
    max_gap_s: float = Field(1.3, gt=0, le=60)
    """After a longer gap between frames, the last frame is no reference."""
    follow_graspers: bool = True
    """Whether a grasper that makes the main manoeuvre gets the attention."""


class PerceptionOptions(TrackerSettings, Framing):
    """The perception node's parameters, but for its topic."""


class Step(NamedTuple):
    """What the tracker must know of a frame, beside the network's output."""

    time_s: float
    elapsed_s: float
    aspect: float
    is_still: bool
    """Motion cannot be told: it is a first frame, follows a cut, or is far from the last."""
    is_usable: bool
    """The view check has passed it."""


class Target(NamedTuple):
    """Where the attention is. One that is not valid is a best guess."""

    box: Box
    confidence: float = 0.0
    valid: bool = False
    track: Track | None = None


class Tracker:
    """The network's box is the lead. Motion may give the attention to another instrument."""

    def __init__(self, settings: TrackerSettings, spec: AttentionSpec) -> None:
        self._settings, self._confidence_of = settings, spec.confidence_of
        self.selection = settings.selection
        self.tracks = Tracks(spec.confidence_of, settings.valid_confidence)
        self.reset()

    def reset(self) -> None:
        """Forget everything, as for a new video."""
        self._hook_s = -math.inf
        self.lose_track()

    def lose_track(self) -> None:
        """Forget where things were, as after a gap in one video."""
        self.memory: Memory | None = None
        self.tracks.all = []
        self._lead: Target | None = None
        self._target: Target | None = None
        self._turn, self._away_s = Turn(), 0.0

    def update(self, output: NetworkOutput, step: Step) -> Target:
        """The target of the frame in which the network, given `memory`, found `output`."""
        detections = output.detections if step.is_usable else ()
        self.tracks.update(detections, step.aspect, step.elapsed_s, step.is_still)
        if self.selection == "top1":
            self._lead = self._judged(output.proposals[0], output, step)
            return self._lead

        # Drift: the reference keeps a box alive while the detector is sure of another.
        score = output.score_of(output.box)
        has_drifted = self.memory is not None and output.scores[0] > 2 * score + 0.15
        lead = self._judged(output.proposals[0] if has_drifted else output.box, output, step)
        turn, wanted = self._choose(lead, step)
        if held := self._held(wanted, output, step):
            self._target = held
            return held
        self._lead, self._turn, self._target = lead, turn, wanted
        # While the instrument is hidden, the attention is not with it either.
        self._away_s = wanted.track.unseen_s if wanted.track else 0.0
        self.memory = (
            None if has_drifted else Memory(output.embedding, lead.box, score, step.time_s)
        )
        return wanted

    def _judged(self, box: Box, output: NetworkOutput, step: Step) -> Target:
        """A box of the network's, with a confidence that is steady while it stays on one thing."""
        if not step.is_usable:
            return Target(box)
        confidence, last = self._confidence_of(output.score_of(box)), self._lead or Target(box)
        if last.confidence and (self.selection == "top1" or not _is_jump(last.box, box, step)):
            confidence = smoothed(last.confidence, confidence, step.elapsed_s, _CONFIDENCE_S)
        valid = confidence >= self._settings.valid_confidence * (STAY if last.valid else 1)
        return Target(box, confidence, valid, self.tracks.at(box) if valid else None)

    def _choose(self, lead: Target, step: Step) -> tuple[Turn, Target]:
        """Whose turn it would be, were no switch ever held back."""
        if not (self._settings.follow_graspers and step.is_usable):
            return self._turn, lead
        if lead.track and not lead.track.passive:
            self._hook_s = step.time_s
        if step.is_still:
            turn, track = Turn(lead.track), lead.track or self._in_still(lead, step)
        else:
            turn = next_turn(self._turn, self.tracks.all, lead.track)
            is_there = turn.holder and (turn.holder.is_sure or turn.holder is lead.track)
            track = turn.holder if is_there else None
        if track is lead.track:
            return turn, lead
        return turn, _on(track) if track else Target(lead.box)

    def _in_still(self, lead: Target, step: Step) -> Track | None:
        """The clearest instrument, unless the network has a hint of a hook."""
        faint = _FAINT_LATELY if step.time_s - self._hook_s < _LATELY_S else _FAINT
        if lead.confidence <= faint:
            return clearest(self.tracks.all)
        track = self.tracks.at(lead.box)
        return track if track and track.is_sure else None

    def _held(self, wanted: Target, output: NetworkOutput, step: Step) -> Target | None:
        """The last target, brought up to date, while a switch to `wanted` has not yet lasted."""
        if (last := self._target) is None:
            return None
        was_lead = last is self._lead
        held = self._judged(last.box, output, step) if was_lead else Target(last.box)
        # Where the old box has emptied, its track stands in. A gap would make the planner hold.
        if wanted.valid and not held.track and last.track and last.track.is_sure:
            held = _on(last.track)
        if not _is_jump(held.box, wanted.box, step):
            return None
        self._away_s += step.elapsed_s
        patience_s = max(self._settings.switch_after_s, 0 if wanted.valid else _DOUBTFUL_SWITCH_S)
        if self._away_s > patience_s - 1e-6:
            return None
        if was_lead:
            self._lead = held
        return held


def _on(track: Track) -> Target:
    return Target(track.box, track.confidence, True, track)


def _is_jump(a: Box, b: Box, step: Step) -> bool:
    return widths_apart(a, b, step.aspect) > JUMP_WIDTHS
