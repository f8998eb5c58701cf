"""Perception as a whole: a picture in, and all that was found in it out."""

from surgatt_ros.attention.background import BackgroundFollower
from surgatt_ros.attention.tracker import Attention, Tracker, TrackerSettings
from surgatt_ros.data.frames.framing import Picture
from surgatt_ros.data.observation import Observation


class Perception:
    """What the node, the API, the simulator and the evaluation all run on a frame."""

    def __init__(self, settings: TrackerSettings | None = None) -> None:
        self.tracker = Tracker(settings)
        self.background = BackgroundFollower()

    def reset(self) -> None:
        """Forget the earlier frames, as for a new video."""
        self.tracker.reset()
        self.background.reset()

    def update(self, picture: Picture, time_s: float) -> tuple[Observation, Attention]:
        """The planner's observation, and the attention behind it, with its heatmap.

        Both are in fractions of the whole image that `picture` was cut from.
        """
        in_crop = self.tracker.update(picture.pixels, time_s)
        seen = in_crop.in_whole(picture)
        observation = Observation(
            stamp_s=time_s,
            valid=seen.valid,
            confidence=seen.confidence,
            centroid=(seen.x, seen.y),
            box=seen.box,
            centre=seen.content[:2],
            aspect=picture.size[0] / picture.size[1],
            frame_repeated=seen.frame_repeated,
            reason=seen.reason,
            radii=seen.content[2:],
            instruments=seen.instruments,
            attended_id=seen.attended_id,
            background=self.background.update(in_crop.small, picture, in_crop.instruments),
        )
        return observation, seen
