"""A run's `summary.json` and overlay, from its bag alone."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from scipy.spatial.transform import Rotation
from tqdm import tqdm

from surgatt_ros.control.status import PlannerState
from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.encodings import decode_image, nanoseconds
from surgatt_ros.data.frames.framing import masked
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.masks import recorded_masks
from surgatt_ros.data.frames.video import VideoWriter
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.topics import COMMAND, HEATMAP, IMAGE, INSTRUMENTS, INTENT, STATUS, TARGET
from surgatt_ros.drawing.overlay import TargetView, draw_overlay
from surgatt_ros.evaluation.runs.trial import RunBag, Trial

OPEN_LOOP = "Open loop: the arm is virtual, and the video cannot respond to it."
_PATIENCE_NS = 10**9  # How long a frame waits for its results before it is drawn.
_KEPT = ("frames_in", "frames_processed", "valid_fraction", "invalid_frames", "backend", "faults")


def summarise(bag: BagReader) -> dict[str, Any]:
    run = RunBag(bag)
    measured = Trial(run)
    trial = measured.summary()
    return {
        **{key: trial[key] for key in _KEPT},
        "intent_messages": run.count(INTENT),
        "command_messages": run.count(COMMAND),
        "latency_ms": trial["latency_ms"]["image_to_command"],
        **measured.stream.summary(),
        "perception_ms": trial["latency_ms"]["perception"],
        "rcm_error_max_mm": trial["rcm_error_mm"]["max"] or 0.0,
    }


def write_overlay(
    bag: BagReader, path: Path, fps: float, full_pan_rad_s: float, footer: str = OPEN_LOOP
) -> None:
    with VideoWriter(path, fps) as video:
        for stamp_ns, image in overlays(bag, full_pan_rad_s, footer):
            video.write(image, stamp_ns / 1e9)


def overlays(
    bag: BagReader, full_pan_rad_s: float, footer: str = OPEN_LOOP
) -> Iterator[tuple[int, Pixels]]:
    """Each frame's stamp, and the frame with its results and the first command from it."""
    run = RunBag(bag)
    masks = recorded_masks(bag, run.camera)
    frames = tqdm(_by_frame(run), "Drawing", run.count(IMAGE), unit="frame", disable=None)
    for stamp_ns, found in frames:
        image = masked(decode_image(found[IMAGE]), masks)
        yield stamp_ns, draw_results(image, found, full_pan_rad_s, footer)


def _by_frame(run: RunBag) -> Iterator[tuple[int, dict[str, Any]]]:
    waiting: deque[int] = deque()
    results: dict[int, dict[str, Any]] = {}
    latest: dict[str, Any] = {}
    left = run.count(IMAGE)
    for topic, recorded_ns, message in run.messages(
        (IMAGE, TARGET, INSTRUMENTS, HEATMAP, INTENT, COMMAND, STATUS)
    ):
        stamp_ns = nanoseconds(message.source_stamp if topic == COMMAND else message.header.stamp)
        if topic in (INTENT, STATUS):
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
    view = _target_view(results) if results.get(TARGET) else None
    top, bottom, pan = [], [], (0.0, 0.0)
    if intent and intent.confidence:
        top.append(f"Intention: {intent.label.replace('_', ' ')} {intent.confidence:.0%}")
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
        return draw_overlay(image, view, pan=pan, missing="No target: perception is silent")
    return draw_overlay(image, view, pan=pan, top=top, bottom=[*bottom, *filter(None, [footer])])


def _target_view(results: Mapping[str, Any]) -> TargetView:
    target, heatmap, found = results[TARGET], results.get(HEATMAP), results.get(INSTRUMENTS)
    return TargetView(
        target.reason,
        target.confidence,
        (target.x, target.y),
        _box(target),
        (target.content_x, target.content_y),
        decode_image(heatmap)[..., 0] if heatmap else None,
        [
            Instrument(one.id, _box(one), one.confidence, (one.tip_x, one.tip_y))
            for one in (found.instruments if found else ())
        ],
    )


def _box(message: Any) -> Box:
    return Box(message.box_x, message.box_y, message.box_width, message.box_height)
