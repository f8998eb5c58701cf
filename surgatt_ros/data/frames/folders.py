"""Which files of a folder are its recording: its frames, or a video that may be in parts."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from surgatt_ros.data.frames.images import IMAGE_SUFFIXES, files_in
from surgatt_ros.data.frames.names import in_order
from surgatt_ros.data.frames.video import VideoReader
from surgatt_ros.errors import InputError, warn

_VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".mxf", ".dv"),
    *(".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2t", ".m2ts", ".ogv", ".3gp"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
)
_MIN_FRAMES = 10  # The manual's rule: fewer images beside a video are stills.
_MAX_FRAME_STEP_S = 1.1  # Data sets keep a frame of each second. A surgeon takes far fewer stills.


def videos_to_play(folder: Path) -> list[Path]:
    """The parts of its video in order, or none if its images are the recording.

    It warns of what it joins or leaves out. Raises InputError for videos that are not one's parts.
    """
    images, videos = files_in(folder, IMAGE_SUFFIXES), files_in(folder, _VIDEO_SUFFIXES)
    below = (path for path in folder.glob("[!.]*/[!.]*") if path.suffix.lower() in _VIDEO_SUFFIXES)
    if not videos or not _are_stills(images, videos):
        unread = videos or sorted(below)
        if videos or (images and unread and _are_stills(images, unread)):
            warn(f"{folder}: its {len(images)} images are read, and not {_named(unread, folder)}.")
        return []
    if len(videos) > 1:
        videos = _parts_in_order(videos)
    if len(videos) > 1 or images:
        left_out = f", and not its {len(images)} stills" * bool(images)
        warn(f"{folder}: the recording is taken to be {_named(videos, folder)}{left_out}.")
    return videos


def _are_stills(images: Sequence[Path], videos: Sequence[Path]) -> bool:
    """Whether they are too few to be the frames of these videos."""
    length_s = 0.0
    for video in videos if len(images) >= _MIN_FRAMES else ():
        with suppress(InputError):
            length_s += VideoReader(video).duration_s
    return len(images) < max(_MIN_FRAMES, length_s / _MAX_FRAME_STEP_S)


def _parts_in_order(videos: Sequence[Path]) -> list[Path]:
    """Parts have one name, but for a time or a number that counts up by one."""
    with suppress(InputError):
        parts = in_order(videos)
        is_alike = len({re.sub(r"\d+", "0", video.name.lower()) for video in videos}) == 1
        if is_alike and parts[-1].number - parts[0].number == len(parts) - 1:
            return [part.path for part in parts]
    folder = videos[0].parent
    raise InputError(
        f"{folder} holds {_named(videos, folder)}, whose names are not those of one recording's "
        "parts. Name one, or number the parts without a gap."
    )


def _named(videos: Sequence[Path], folder: Path) -> str:
    first, last = (videos[end].relative_to(folder) for end in (0, -1))
    return f"the {len(videos)} videos {first} to {last}" if videos[1:] else f"the video {first}"
