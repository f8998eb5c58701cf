"""Perception as a whole: a picture in, and all that was found in it out."""

import math

from surgatt_ros.attention.flow import Flow
from surgatt_ros.attention.heatmap import Heatmap, centroid
from surgatt_ros.attention.observer import NetworkOutput, Observer
from surgatt_ros.attention.scope_circle import CircleFinder
from surgatt_ros.attention.tracker import Step, Tracker, TrackerSettings
from surgatt_ros.attention.view import ViewCheck
from surgatt_ros.data.frames.framing import Picture
from surgatt_ros.data.frames.images import Pixels, to_grey_levels
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.observation import NO_INSTRUMENT, Observation, made_up_s

_HEATMAP_WIDTH = 240  # In pixels: a quarter of the paper's.
_HEATMAP_BLUR_TAPS = 3  # The paper's 9, at that width.
_SPARSE_S = 0.5  # Between frames that are further apart, an instrument's motion cannot be told.


class Perception:
    """What the node, the API, the simulator and the evaluation all run on a frame."""

    output: NetworkOutput
    """The network's own findings in the last frame, for ablations."""

    def __init__(self, settings: TrackerSettings | None = None) -> None:
        self._settings = settings or TrackerSettings()
        self.observer = Observer(self._settings)
        self.view = ViewCheck(self._settings)
        self.backend = self.observer.engine.name
        self.tracker, self.flow = Tracker(self._settings, self.observer.spec), Flow()
        self.reset()

    def reset(self) -> None:
        """Forget the earlier frames, as for a new video."""
        self.tracker.reset()
        self.flow.reset()
        self.view.reset()
        self._circle, self._heatmap = CircleFinder(), Heatmap((1, 1))
        self._stamp_s = self._time_s = -math.inf
        self._made_up_s = 0.0
        self._last_pixels = b""

    def update(self, picture: Picture, time_s: float) -> Observation:
        """Look at the next frame. Places are fractions of the whole image that it was cut from."""
        aspect = picture.pixels.shape[1] / picture.pixels.shape[0]
        elapsed_s = self._advance(time_s, aspect)
        pixels = resize(picture.pixels, self.observer.spec.input_size)
        last_pixels, self._last_pixels = self._last_pixels, pixels.tobytes()
        is_still = self._follow_motion(pixels, aspect, elapsed_s)
        self.output = self.observer.observe(pixels, aspect, self.tracker.memory, self._time_s)
        problem = self.view.update(pixels, self._time_s)
        step = Step(self._time_s, elapsed_s, aspect, is_still, is_usable=not problem)
        target = self.tracker.update(self.output, step)

        self._picture, self._map = picture, self._heatmap.update([target.box], elapsed_s)
        circle = self._circle.update(picture.pixels, self._time_s)
        shown = (t for t in self.tracker.tracks.all if t.is_sure or t is target.track)
        in_picture = Observation(
            stamp_s=time_s,
            valid=target.valid,
            confidence=target.confidence,
            centroid=centroid(self._map) or target.box[:2],
            box=target.box,
            centre=circle[:2],
            radii=circle[2:],
            aspect=aspect,
            frame_repeated=last_pixels == self._last_pixels,
            reason="" if target.valid else problem or NO_INSTRUMENT,
            instruments=() if problem else tuple(track.instrument() for track in shown),
            attended_id=target.track.id if target.track else 0,
            background=self.flow.background,
            landmarks=self.flow.landmarks,
        )
        (left, top, width, height), (columns, rows) = picture.window, picture.size
        return in_picture.within((-left / width, -top / height, columns / width, rows / height))

    def heatmap(self) -> Pixels:
        """The last frame's heatmap in grey levels: of the whole image, and 240 wide."""
        return self._picture.spread(to_grey_levels(self._map))

    def _advance(self, stamp_s: float, aspect: float) -> float:
        """The time since the last frame. An earlier stamp or another shape starts a new video."""
        height = min(4 * _HEATMAP_WIDTH, max(8, round(_HEATMAP_WIDTH / aspect)))
        if stamp_s < self._stamp_s or (_HEATMAP_WIDTH, height) != self._heatmap.size:
            self.reset()
            self._heatmap = Heatmap((_HEATMAP_WIDTH, height), _HEATMAP_BLUR_TAPS)
        # Under a clock that stands still or crawls, a lost instrument would stay valid for ever.
        self._made_up_s += made_up_s(stamp_s - self._stamp_s)
        last_s, self._stamp_s, self._time_s = self._time_s, stamp_s, stamp_s + self._made_up_s
        return self._time_s - last_s

    def _follow_motion(self, pixels: Pixels, aspect: float, elapsed_s: float) -> bool:
        """Follow the last frame into this one. Returns whether this one is a still."""
        tracks = [track for track in self.tracker.tracks.all if track.is_sure]
        shifts = self.flow.update(pixels, aspect, [track.instrument() for track in tracks])
        is_cut = elapsed_s <= _SPARSE_S and self.flow.is_cut()
        if is_cut:
            self.tracker.reset()
        if is_cut or elapsed_s > self._settings.max_gap_s:
            self.tracker.lose_track()
            self._heatmap.reset()
        if is_cut or elapsed_s > _SPARSE_S:
            return True
        for track, shift in zip(tracks, shifts, strict=True):
            track.move(shift, elapsed_s)
        return False
