"""What a recorded run did: its summary and its overlay, from the bag alone."""

import math
from collections import Counter, deque
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from surgatt_ros.control.status import PlannerState, Reason
from surgatt_ros.data.bags import BagReader
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.encodings import decode_image, nanoseconds
from surgatt_ros.data.video import VideoWriter
from surgatt_ros.drawing.overlay import TargetView, draw_overlay

IMAGE, TARGET, HEATMAP = "/image/compressed", "/attention/target", "/attention/heatmap"
INTENT, COMMAND, STATUS = "/intent/primary", "/holder/command", "/planner/status"
DIAGNOSTICS = "/diagnostics"
OPEN_LOOP = "Open loop: the arm is virtual, and the video cannot respond to it."
_PATIENCE_NS = 10**9  # How long a frame waits for its results before it is drawn.


def summarise(bag: BagReader) -> dict[str, Any]:
    latencies: dict[int, float] = {}
    reasons, faults = Counter[str](), Counter[str]()
    processing, rcm_error, state, backend = [], 0.0, None, None
    for topic, recorded_ns, message in bag.messages((TARGET, COMMAND, STATUS, DIAGNOSTICS)):
        if topic == TARGET:
            reasons[message.reason] += 1
            processing.append(message.processing_time_s * 1e3)
        elif topic == COMMAND and (source_ns := nanoseconds(message.source_stamp)):
            latencies.setdefault(source_ns, (recorded_ns - source_ns) / 1e6)
        elif topic == STATUS:
            if message.state == PlannerState.FAULT != state:
                faults[Reason(message.reason_code).name] += 1
            state, rcm_error = message.state, max(rcm_error, float(message.rcm_error_m))
        elif topic == DIAGNOSTICS:
            for status in (s for s in message.status if s.name.endswith("perception")):
                backend = {pair.key: pair.value for pair in status.values}.get("backend")
    processed = reasons.total()
    return {
        "frames_in": bag.counts[IMAGE],
        "frames_processed": processed,
        "valid_fraction": round(reasons.pop("", 0) / max(processed, 1), 4),
        "invalid_frames": dict(reasons),
        "intent_messages": bag.counts[INTENT],
        "command_messages": bag.counts[COMMAND],
        "backend": backend,
        "latency_ms": _percentiles(list(latencies.values())),
        "perception_ms": _percentiles(processing),
        "rcm_error_max_mm": round(rcm_error * 1e3, 3),
        "faults": dict(faults),
    }


def _percentiles(values: list[float]) -> dict[str, float | None]:
    return {
        f"p{p}": round(float(np.percentile(values, p)), 1) if values else None for p in (50, 95)
    }


def write_overlay(bag: BagReader, path: Path, fps: float, full_pan_rad_s: float) -> None:
    """Draw each frame with its own target and heatmap, and the first command that used it."""
    waiting: deque[int] = deque()
    results: dict[int, dict[str, Any]] = {}
    latest: dict[str, Any] = {}
    bar = tqdm(total=bag.counts[IMAGE], desc="Drawing", unit="frame", disable=None)
    with VideoWriter(path, fps) as video, bar:

        def draw_until(time_ns: float) -> None:
            while waiting and waiting[0] < time_ns:
                video.write(_draw(results.pop(waiting.popleft()), full_pan_rad_s))
                bar.update()

        for topic, recorded_ns, message in bag.messages(
            (IMAGE, TARGET, HEATMAP, INTENT, COMMAND, STATUS)
        ):
            stamp_ns = nanoseconds(
                message.source_stamp if topic == COMMAND else message.header.stamp
            )
            if topic == IMAGE:
                waiting.append(stamp_ns)
                results[stamp_ns] = {**latest, IMAGE: message}
            elif topic in (INTENT, STATUS):
                latest[topic] = message
            elif stamp_ns in results:
                results[stamp_ns].setdefault(topic, message)
            draw_until(recorded_ns - _PATIENCE_NS)
        draw_until(math.inf)


def _draw(messages: dict[str, Any], full_pan_rad_s: float) -> Any:
    view, top, bottom, pan = None, [], [], (0.0, 0.0)
    if target := messages.get(TARGET):
        heatmap = decode_image(messages[HEATMAP])[..., 0] if HEATMAP in messages else None
        box = Box(target.box_x, target.box_y, target.box_width, target.box_height)
        centre = (target.content_x, target.content_y)
        view = TargetView(
            target.reason, target.confidence, (target.x, target.y), box, centre, heatmap
        )
    if intent := messages.get(INTENT):
        top.append(f"Intention: {intent.label.replace('_', ' ')} {intent.confidence:.0%}")
    if status := messages.get(STATUS):
        bottom.append(f"{PlannerState(status.state).name}  {status.reason}".strip())
        if command := messages.get(COMMAND):
            turn, q = command.twist.angular, status.camera.orientation
            camera = Rotation.from_quat([q.x, q.y, q.z, q.w])
            about_x, about_y, _ = camera.apply([turn.x, turn.y, turn.z], inverse=True)
            pan = (about_y / full_pan_rad_s, -about_x / full_pan_rad_s)
            bottom.append(
                f"Command: right {math.degrees(about_y):+.1f}, "
                f"up {math.degrees(about_x):+.1f} deg/s"
            )
    return draw_overlay(
        decode_image(messages[IMAGE]), view, pan=pan, top=top, bottom=[*bottom, OPEN_LOOP]
    )
