"""What `replay` and `sim` make of their bag: `summary.json`, the tracks and the overlay."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from surgatt_ros.control.status import PlannerState
from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.frames.encodings import decode_image, nanoseconds, seconds
from surgatt_ros.data.frames.framing import masked
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.masks import recorded_masks
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.frames.video import VideoWriter
from surgatt_ros.data.messages import from_observation, from_target
from surgatt_ros.data.topics import (
    COMMAND,
    FRAME,
    HEATMAP,
    IMAGE,
    INSTRUMENTS,
    INTENT,
    OBSERVATION,
    STATUS,
    TARGET,
    WORKFLOW,
)
from surgatt_ros.data.tracks import track_writer
from surgatt_ros.drawing.overlay import draw_overlay
from surgatt_ros.evaluation.measures.motion import Figures
from surgatt_ros.evaluation.measures.truth import Truth
from surgatt_ros.evaluation.runs.trial import RunBag, Trial

OPEN_LOOP = "Open loop: the arm is virtual, and the video cannot respond to it."
OUTSIDE_TOPIC = "simulator/outside/compressed"
_PATIENCE_NS = 10**9  # How long a frame waits for its results, which take under a tenth of this.

Film = Iterator[tuple[int, Pixels]]
"""Pictures with their stamps in nanoseconds."""


def summarise(bag: BagReader, truth: Truth | None = None) -> Figures:
    """The figures of `summary.json`. With a `truth` time was simulated, so there is no latency."""
    run = RunBag(bag)
    figures = Trial(run).summary(truth)
    figures |= {"intent_messages": run.count(INTENT), "command_messages": run.count(COMMAND)}
    if truth:
        return {key: value for key, value in figures.items() if not key.endswith("_ms")}
    return figures | {
        "latency_ms": figures["latency_ms"]["image_to_command"],
        "perception_ms": figures["latency_ms"]["perception"],
        "rcm_error_max_mm": figures["rcm_error_mm"]["max"] or 0.0,
    }


def write_tables(bag: BagReader, folder: Path) -> None:
    """The tracks of the frames that got a target. A replay's are numbered as in its input."""
    first_ns = None
    with track_writer(folder) as write:
        frames = _by_frame(RunBag(bag), FRAME, OBSERVATION)
        for number, (stamp_ns, found) in enumerate(frames):
            first_ns = first_ns or stamp_ns
            when = number, (stamp_ns - first_ns) / 1e9
            if shown := found.get(FRAME):
                when = int(shown.source), seconds(shown.time_ref)
            if OBSERVATION in found:
                write(*when, stamp_ns, from_observation(found[OBSERVATION]))


def write_overlay(
    bag: BagReader, path: Path, fps: float, full_pan_rad_s: float, footer: str = OPEN_LOOP
) -> None:
    """A video of the frames with their results, beside the outside view if the bag has one."""
    film = overlays(bag, full_pan_rad_s, footer)
    if RunBag(bag).count(OUTSIDE_TOPIC):
        film = _beside_outside(bag, film, 1e9 / fps, footer)
    with VideoWriter(path, fps) as video:
        for stamp_ns, image in film:
            video.write(image, stamp_ns / 1e9)


def overlays(bag: BagReader, full_pan_rad_s: float, footer: str = OPEN_LOOP) -> Film:
    """Each frame's stamp, and the frame with its results and the first command from it."""
    run = RunBag(bag)
    masks = recorded_masks(bag, run.camera)
    frames = _by_frame(run, TARGET, INSTRUMENTS, HEATMAP, INTENT, WORKFLOW, COMMAND, STATUS)
    for stamp_ns, found in tqdm(frames, "Drawing", run.count(IMAGE), unit="frame", disable=None):
        image = masked(decode_image(found[IMAGE]), masks)
        yield stamp_ns, draw_results(image, found, full_pan_rad_s, footer)


def _beside_outside(bag: BagReader, scope: Film, frame_ns: float, footer: str) -> Film:
    """While the scope's camera is silent, the outside view goes on beside a black picture."""
    recorded = (message for _, _, message in RunBag(bag).messages([OUTSIDE_TOPIC]))
    view = upcoming = next(recorded, None)
    for stamp_ns, drawn in scope:
        while upcoming and (view_ns := nanoseconds(upcoming.header.stamp)) <= stamp_ns:
            view, upcoming = upcoming, next(recorded, None)
            if stamp_ns - view_ns >= frame_ns:
                black = draw_overlay(np.zeros_like(drawn), None, bottom=[footer])
                yield view_ns, _side_by_side(decode_image(view), black)
        yield stamp_ns, _side_by_side(decode_image(view), drawn)


def _side_by_side(left: Pixels, right: Pixels) -> Pixels:
    width = round(left.shape[1] * len(right) / len(left))
    return np.hstack([resize(left, (width, len(right))), right])


def _by_frame(run: RunBag, *wanted: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each frame's stamp, with its image and its first message on each of the `wanted` topics."""
    waiting: deque[int] = deque()
    results: dict[int, dict[str, Any]] = {}
    latest: dict[str, Any] = {}
    left = run.count(IMAGE)
    for topic, recorded_ns, message in run.messages((IMAGE, *wanted)):
        stamp_ns = nanoseconds(message.source_stamp if topic == COMMAND else message.header.stamp)
        if topic in (INTENT, WORKFLOW, STATUS):
            latest[topic] = message
        elif topic == IMAGE:
            left -= 1
            waiting.extend({stamp_ns} - {*waiting})
            results[stamp_ns] = {**latest, **results.get(stamp_ns, {}), IMAGE: message}
        elif stamp_ns in results or stamp_ns > recorded_ns - _PATIENCE_NS:
            # A quick result can be recorded before its frame's JPEG is.
            results.setdefault(stamp_ns, {}).setdefault(topic, message)
        while waiting and waiting[0] < recorded_ns - _PATIENCE_NS:
            yield waiting[0], results.pop(waiting.popleft())
        if not (left or waiting):
            break
    yield from ((stamp_ns, results[stamp_ns]) for stamp_ns in waiting)


def caption(title: str, label: str, confidence: float) -> list[str]:
    """An overlay's line for an intention or a phase. One that is unknown has none."""
    return [f"{title}: {label.replace('_', ' ')} {confidence:.0%}"] if confidence else []


def draw_results(
    image: Pixels,
    results: Mapping[str, Any],
    full_pan_rad_s: float,
    footer: str = "",
    is_captioned: bool = True,
) -> Pixels:
    """`results` has messages by their topics. They are rclpy's or a bag's, and any may be absent.

    The live view is not captioned, since its page gives the state and the intention.
    """
    intent, status, command = map(results.get, (INTENT, STATUS, COMMAND))
    target, heatmap = results.get(TARGET), results.get(HEATMAP)
    seen = from_target(target, results.get(INSTRUMENTS)) if target else None
    heat = decode_image(heatmap)[..., 0] if heatmap else None
    top = caption("Intention", intent.label, intent.confidence) if intent else []
    if workflow := results.get(WORKFLOW):
        top += caption("Phase", workflow.phase, workflow.phase_confidence)
    bottom, pan = [], (0.0, 0.0)
    if status:
        bottom.append(f"{PlannerState(status.state).name}  {status.reason}".strip())
        if command:
            turn, q = command.twist.angular, status.camera.orientation
            camera = Rotation.from_quat([q.x, q.y, q.z, q.w])
            about_x, about_y, _ = camera.apply([turn.x, turn.y, turn.z], inverse=True)
            pan = (about_y / full_pan_rad_s, -about_x / full_pan_rad_s)
            bottom.append(
                f"Command: right {math.degrees(about_y):+.1f}, "
                f"up {math.degrees(about_x):+.1f} deg/s"
            )
    if not is_captioned:
        return draw_overlay(image, seen, heat, pan=pan, missing="No target: perception is silent")
    bottom += filter(None, [footer])
    return draw_overlay(image, seen, heat, pan=pan, top=top, bottom=bottom)
