"""Perception on scenes that it was not trained on. It needs the research data.

`--development` takes the validation scenes instead, for making choices.
"""

import argparse
import sys
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.tracker import TrackerSettings
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.tables import read_table
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.data.labels.attention import read_split, read_tools
from surgatt_ros.data.observation import NO_INSTRUMENT
from surgatt_ros.evaluation.attention.instruments import score_instruments
from surgatt_ros.evaluation.attention.predictions import error_px, track_frames

sys.path.append(str(Path(__file__).parents[1] / "scripts" / "bundled"))
import research

LABELS = Path(__file__).with_name("model_labelled")
NEAR_MASK_PX, NEAR_JAWS_PX = 20, 80  # At 960 by 540.
FPS, FILM_STEP = 25, 5
NOT_EMPTY = {71, 74, 140, 560, 566, 579, 602}
"""Frames of `mixed` with no mask, in which a model saw an instrument or a drain."""


def percent(flags):
    return f"{np.mean(flags):.1%} of {len(flags)}" if len(flags) else "no frames"


def look(perception, image, time_s):
    return perception.update(cut_picture(image, Framing()), time_s)


def alone(perception, image):
    perception.reset()
    return look(perception, image, 0.0)


def film(perception, path):
    perception.reset()
    return [look(perception, frame.image, frame.time_s) for frame in open_source(path).frames()]


def is_on_mask(mask, place):
    small = cv2.resize(mask.astype(np.uint8), (960, 540))
    points = np.argwhere(small)[:, ::-1]
    return np.linalg.norm(points - np.multiply(place, (960, 540)), axis=1).min() <= NEAR_MASK_PX


def is_on_jaws(jaws, place):
    return error_px(Box(*jaws, 0, 0), Box(*place, 0, 0)) <= NEAR_JAWS_PX


def report(name, pairs):
    """A pair is an observation, and for each true instrument a test of whether a place is on it."""
    shown = [(seen, tests) for seen, tests in pairs if tests]
    hits = [(seen.valid, any(test(seen.centroid) for test in tests)) for seen, tests in shown]
    found = [
        any(test(one.box[:2]) for one in s.instruments) for s, tests in shown for test in tests
    ]
    right = [
        any(test(one.box[:2]) for test in tests) for s, tests in shown for one in s.instruments
    ]
    print(
        f"{name}: on {percent([valid and hit for valid, hit in hits])}, "
        f"off {np.mean([valid and not hit for valid, hit in hits]):.1%}, found {percent(found)}, "
        f"right {percent(right)};",
        dict(Counter(seen.reason for seen, _ in shown if seen.reason)),
    )


def masked(name, seen, frames):
    tests = ([partial(is_on_mask, mask) for mask in frame.masks] for frame in frames)
    report(name, list(zip(seen, tests, strict=False)))


def stills(perception, data, scenes):
    empty, types = [], Counter()
    for scene in scenes:
        read = research.colorectal if scene.startswith("colorectal") else research.mixed
        frames = list(read(data / scene))
        seen = [alone(perception, frame.image) for frame in frames]
        masked(scene, seen, frames)
        types.update(one.type for observation in seen for one in observation.instruments)
        for frame, one in zip(frames, seen, strict=True):
            is_missed = frame.number // research.UNRELATED_FRAMES in NOT_EMPTY
            if not (frame.masks or frame.unlisted.any() or is_missed):
                empty.append(one.valid)
    print("  valid with no instrument:", percent(empty), "\n  types:", dict(types))


def cholecystectomy(perception, root, split):
    frames, tools = read_split(root, split), read_tools(root / "tools.csv")
    tracked = track_frames(perception, frames, FPS)
    rows = [(f.box, result.prediction) for f, result in zip(frames, tracked, strict=True) if f.box]
    errors = [error_px(seen.box, box) for box, seen in rows]
    print(f"attention/{split}: mean {np.mean(errors):.1f} px, median {np.median(errors):.1f} px")
    print("  valid with a box:", percent([seen.valid for _, seen in rows]))
    listed = [tools.get(frame.image.resolve(), []) for frame in frames]
    pairs = list(zip((result.instruments for result in tracked), listed, strict=True))
    print("  instruments at IoU 0.3:", score_instruments(pairs, 0.3))
    print_types([(found, tool) for found, true in pairs for tool in true])


def print_types(pairs):
    """Each pair is what was reported in a frame, and one of its true instruments."""
    named = []
    for found, tool in pairs:
        near = [one for one in found if one.box.is_on(tool.box)]
        best = max(near, key=lambda one: one.box.iou(tool.box), default=None)
        named.append(best and best.type == tool.name)
    of_found = percent([right for right in named if right is not None])
    print(f"  type right: {percent([bool(right) for right in named])}; of those found, {of_found}")


def robotic(perception, root, name):
    """The tip is midway between the points of the two jaws."""
    seen = film(perception, root / name / "Video.avi")
    masked(f"robotic/{name}", seen, research.robotic(root / name))
    jaws = defaultdict(list)
    for row in read_table(root / "keypoints.csv", ("video", "frame", "tool", "point")).rows:
        if row.text("video") == name and "Clasper" in row.text("point"):
            jaws[int(row.number("frame")), row.text("tool")].append([*map(row.number, "xy")])
    errors = [
        min((error_px(Box(*one.tip, 0, 0), tip) for one in seen[n].instruments), default=np.inf)
        for (n, _), points in jaws.items()
        if n < len(seen)
        for tip in [Box(*np.mean(points, 0), 0, 0)]
    ]
    print(f"  tip against {len(errors)} keypoints: median {np.median(errors):.1f} px")


def model_labelled(perception, data, folder):
    jaws = defaultdict(lambda: defaultdict(list))
    for row in read_table(LABELS / "jaws.csv", ("video", "frame", "x", "y", "working")).rows:
        if row.text("video").startswith(folder):
            test = partial(is_on_jaws, row.fractions("x", "y"))
            jaws[row.text("video")][int(row.number("frame"))].append((test, row.flag("working")))
    pairs = []
    for video, frames in jaws.items():
        seen = film(perception, data / video)
        pairs += [(seen[number], own) for number, own in frames.items()]
    report(folder, [(seen, [test for test, _ in own]) for seen, own in pairs])
    chosen = [s.valid and test(s.centroid) for s, own in pairs for test, works in own if works]
    print("  on the working one:", percent(chosen))


def seconds_with(path, column, ignored=()):
    rows = read_table(path, ("video", column, "start_s", "end_s")).rows
    own = (row for row in rows if row.text("video") == "VID01" and row.text(column) not in ignored)
    return {s for row in own for s in range(int(row.number("start_s")), int(row.number("end_s")))}


def surgery(perception, data):
    """Five frames a second of video01. A second is empty if its neighbours have no tool either."""
    tools = defaultdict(list)
    for row in read_table(data / "surgery/labels.csv", ("file", "frame", "instrument")).rows:
        box = Box(*map(row.number, ("x", "y", "width", "height")))
        tools[row.text("file"), row.number("frame")].append(
            research.Tool(row.text("instrument"), box)
        )
    shown = seconds_with(data / "intent/cholec80/tools.csv", "tool")
    at_work = shown & seconds_with(data / "intent/cholec80/verbs.csv", "verb", ("null_verb",))
    pairs, reasons, empty, empty_stills = [], [], [], []
    for path in sorted(data.glob("surgery/video01_*.mp4")):
        perception.reset()
        for frame in open_source(path).frames():
            listed = tools[path.name, frame.number]
            if frame.number % FILM_STEP and not listed:
                continue
            seen = look(perception, frame.image, frame.time_s)
            second = (int(path.stem[-6:]) + frame.number) // FPS
            pairs += [(seen.instruments, tool) for tool in listed]
            reasons += [seen.reason] * (second in at_work)
            if not shown & {second - 1, second, second + 1}:
                empty.append(seen.valid)
                empty_stills += [frame.image] * (frame.number % FPS == 0)
    refused = [reason not in ("", NO_INSTRUMENT) for reason in reasons]
    print(f"surgery/video01: refused at work {percent(refused)};", dict(Counter(reasons)))
    print("  valid with no instrument, as a film:", percent(empty))
    print("  each alone:", percent([alone(perception, image).valid for image in empty_stills]))
    print_types(pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="")
    parser.add_argument("--development", action="store_true")
    arguments = parser.parse_args()
    data, perception = arguments.data.resolve(), Perception(TrackerSettings(model=arguments.model))
    if arguments.development:
        cholecystectomy(perception, data / "attention", "val")
        stills(perception, data, ["mixed/s02"])
        return
    cholecystectomy(perception, data / "attention", "test")
    stills(perception, data, ["mixed/s03", "mixed/s09", "mixed/s11", "colorectal/OP3"])
    robotic(perception, data / "robotic", "Dataset2")
    model_labelled(perception, data, "bench")
    model_labelled(perception, data, "trainer")
    surgery(perception, data)


if __name__ == "__main__":
    main()
