"""The tracker: frames in, attention out. It adds time to the network: memory, patience, doubt."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from surgatt_ros.attention.heatmap import Heatmap, HeatmapSettings, Map, centroid
from surgatt_ros.attention.motion import LONGEST_S, Motion
from surgatt_ros.attention.observer import Detections, Memory, Observer
from surgatt_ros.attention.scope_circle import Content, ContentFinder
from surgatt_ros.attention.spec import BLACK_FRAME, INSIDE_TROCAR, NO_INSTRUMENT, SMOKE
from surgatt_ros.attention.tracks import STAY, Track, Tracks, widths_apart
from surgatt_ros.attention.turns import Turns
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.framing import Framing, Picture
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.networks.engines import EngineSettings

JUMP_WIDTHS = 0.1
_HEATMAP_WIDTH = 240
_HEATMAP = HeatmapSettings(blur_taps=3)  # The paper's 9 are for four times the width.
_MIN_FRAME_S = 0.001
_CONFIDENCE_S = 0.12
_DOUBTFUL_SWITCH_S = 0.8  # With no instrument in view, the best guess has no reason to hurry.
_CLEAR_FOR_S = {INSIDE_TROCAR: 1.0, BLACK_FRAME: 0.3, SMOKE: 0.3}
"""The views that stop the scope. A glimpse of tissue from inside the trocar is no view yet."""
# The network learned from drawn trocars, and is shy of real ones. No usable frame of the training
# or validation surgeries gets this chance, but a smooth scene may, so a plain instrument wins.
_HINT_OF_TROCAR, _PLAIN_SCORE = 0.04, 0.5
# In a still, a hook that is this likely keeps the box from a grasper: far less if it worked lately.
_FAINT, _FAINT_LATELY, _LATELY_S = 0.3, 0.03, 60.0


class TrackerSettings(EngineSettings):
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


@dataclass(frozen=True)
class Attention:
    """One frame's result, with the meanings of FovTarget."""

    reason: str
    """Why it must not steer. Empty if it may."""
    frame_repeated: bool
    x: float
    y: float
    box: Box
    confidence: float
    content: Content
    heatmap: Map
    detections: Detections
    had_reference: bool
    small: Pixels
    """The frame at the model's size."""
    instruments: tuple[Instrument, ...] = ()
    attended_id: int = 0

    @property
    def valid(self) -> bool:
        return not self.reason

    def in_whole(self, picture: Picture) -> "Attention":
        """With its places in fractions of the image that `picture` was cut from."""
        x, y, _, _ = picture.in_whole(self.x, self.y)
        box, content = Box(*picture.in_whole(*self.box)), Content(*picture.in_whole(*self.content))
        instruments = tuple(
            one._replace(
                box=Box(*picture.in_whole(*one.box)),
                tip=picture.in_whole(*one.tip)[:2],
                shaft_width=picture.in_whole(0, 0, one.shaft_width)[2],
            )
            for one in self.instruments
        )
        return replace(self, x=x, y=y, box=box, content=content, instruments=instruments)


def log_odds(probability: float) -> float:
    return math.log((probability + 1e-3) / (1.001 - probability))


def _likeliest(seen: Detections) -> str:
    """The reason for a frame that has no target."""
    return max(seen.view, key=seen.view.__getitem__, default=NO_INSTRUMENT)


class Tracker:
    _confidence: float | None

    def __init__(self, settings: TrackerSettings | None = None) -> None:
        self._settings = settings or TrackerSettings()
        self.selection = self._settings.selection
        self.observer = Observer(self._settings)
        self._tracks = Tracks(self._calibrated, self._settings.valid_confidence)
        self.reset()

    @property
    def backend(self) -> str:
        return self.observer.engine.name

    def reset(self) -> None:
        """Forget everything, as for a new video."""
        self._last = b""
        self._time_s = self._stamp_s = self._clear_s = self._hook_s = -math.inf
        self._made_up_s = 0.0
        self._problem = ""
        self._content = ContentFinder()
        self._heatmap, self._motion = Heatmap((1, 1)), Motion()
        self._lose_track()

    def update(self, image: Pixels, time_s: float) -> Attention:
        """Track one 8-bit BGR frame of any size."""
        aspect = image.shape[1] / image.shape[0]
        heatmap_size = (
            _HEATMAP_WIDTH,
            min(4 * _HEATMAP_WIDTH, max(8, round(_HEATMAP_WIDTH / aspect))),
        )
        if time_s < self._stamp_s or heatmap_size != self._heatmap.size:
            self.reset()
            self._heatmap = Heatmap(heatmap_size, _HEATMAP)
        # Under a clock that stands still or crawls, a lost instrument would stay valid for ever.
        self._made_up_s += _HEATMAP.frame_s * (time_s - self._stamp_s < _MIN_FRAME_S)
        self._stamp_s, time_s = time_s, time_s + self._made_up_s
        elapsed_s = time_s - self._time_s
        self._time_s = time_s
        is_sparse = elapsed_s > LONGEST_S
        is_cut = self._motion.is_cut(image) and not is_sparse
        if is_cut or elapsed_s > self._settings.max_gap_s:
            self._lose_track()
            self._heatmap.reset()
        if is_cut:
            self._hook_s = -math.inf

        had_reference = self._memory is not None
        small, seen = self.observer.observe(image, self._memory, time_s)
        last, self._last = self._last, small.tobytes()
        is_top1 = self.selection == "top1"
        box = seen.proposals[0] if is_top1 else self._follow(seen, aspect, time_s, elapsed_s)
        is_still = is_sparse or is_cut
        if problem := self._view_problem(seen):
            self._confidence, self._valid = None, False
        else:
            self._judge(seen.score_of(box), elapsed_s)
        self._tracks.update(() if problem else seen.sightings, aspect, elapsed_s, is_still)
        self._measure_motion(small, aspect, is_still)

        valid, confidence = self._valid, self._confidence or 0.0
        attended = lead = self._tracks.at(box) if valid else None
        if self._settings.follow_graspers and not is_top1 and not problem:
            attended = self._choose(lead, box, confidence, is_still)
            if attended is not lead:
                valid = attended is not None
                box, confidence = (attended.box, attended.confidence) if attended else (box, 0.0)
        heatmap = self._heatmap.update([box], elapsed_s)
        x, y = centroid(heatmap) or box[:2]
        shown = (t for t in self._tracks.all if t is attended or (t.is_sure and not problem))
        return Attention(
            reason="" if valid else problem or _likeliest(seen),
            frame_repeated=last == self._last,
            x=x,
            y=y,
            box=box,
            confidence=confidence,
            content=self._content.update(image, time_s),
            heatmap=heatmap,
            detections=seen,
            had_reference=had_reference,
            small=small,
            instruments=tuple(track.instrument() for track in shown),
            attended_id=attended.id if attended else 0,
        )

    def _lose_track(self) -> None:
        self._memory: Memory | None = None
        self._confidence = None
        self._valid = False
        self._away_s = self._outscored_s = 0.0
        self._tracks.all, self._turns = [], Turns()

    def _view_problem(self, seen: Detections) -> str:
        """Why nothing in this frame may steer, or an empty string."""
        problem = max(_CLEAR_FOR_S, key=lambda name: seen.view.get(name, 0))
        is_plain = any(one.score > _PLAIN_SCORE for one in seen.sightings)
        needed = _HINT_OF_TROCAR if problem == INSIDE_TROCAR and not is_plain else 0.5
        if seen.view.get(problem, 0) > needed:
            self._problem, self._clear_s = problem, self._time_s + _CLEAR_FOR_S[problem]
        return self._problem if self._time_s < self._clear_s else ""

    def _measure_motion(self, small: Pixels, aspect: float, is_still: bool) -> None:
        if is_still:
            self._motion.restart()
        tracks = [track for track in self._tracks.all if track.is_sure]
        if found := self._motion.measure(small, [t.box for t in tracks], aspect, self._time_s):
            for track, speed in zip(tracks, found[0], strict=True):
                if speed is not None:
                    track.move(speed, found[1])

    def _choose(
        self, lead: Track | None, box: Box, confidence: float, is_still: bool
    ) -> Track | None:
        tracks = self._tracks.all
        if lead and not lead.passive:
            self._hook_s = self._time_s
        if not is_still:
            return self._turns.choose(tracks, lead, self._time_s)
        if confidence > (_FAINT_LATELY if self._time_s - self._hook_s < _LATELY_S else _FAINT):
            tracks = list(filter(None, [self._tracks.at(box)]))
        return self._turns.choose_in_still(tracks, lead, self._time_s)

    def _follow(self, seen: Detections, aspect: float, time_s: float, elapsed_s: float) -> Box:
        """The network's box, unless that is a jump which has not yet lasted."""
        patience_s, memory = self._settings.switch_after_s - 1e-6, self._memory
        score = seen.score_of(seen.box)
        if memory and widths_apart(seen.box, memory.box, aspect) > JUMP_WIDTHS:
            self._away_s += elapsed_s
            is_doubtful = self._calibrated(score) < self._settings.valid_confidence
            if self._away_s < max(patience_s, _DOUBTFUL_SWITCH_S * is_doubtful):
                return memory.box
            self._confidence = None
        self._away_s = 0.0
        self._memory = Memory(seen.embedding, seen.box, score, time_s)
        # Drift: the reference keeps a box alive while the detector is sure of another.
        outscored = seen.scores[0] > 2 * score + 0.15
        self._outscored_s = self._outscored_s + elapsed_s if outscored else 0.0
        if self._outscored_s >= patience_s and outscored:
            self._memory, self._outscored_s = None, 0.0
        return seen.box

    def _calibrated(self, score: float) -> float:
        slope, offset = self.observer.spec.calibration
        return 0.5 + 0.5 * math.tanh((slope * log_odds(score) + offset) / 2)

    def _judge(self, score: float, elapsed_s: float) -> None:
        confidence = self._calibrated(score)
        if self._confidence is not None:
            confidence += (self._confidence - confidence) * math.exp(-elapsed_s / _CONFIDENCE_S)
        threshold = self._settings.valid_confidence * (STAY if self._valid else 1)
        self._confidence, self._valid = confidence, confidence >= threshold
