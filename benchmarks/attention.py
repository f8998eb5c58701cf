"""The attention model on scenes that it was not trained on. It needs the research data.

`--development` takes M2CAI 09 and the scenes that it was trained on, for making choices.
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.tracker import TrackerSettings
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.tables import read_table
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.data.labels.attention import read_split, read_tools
from surgatt_ros.evaluation.attention.instruments import score_instruments
from surgatt_ros.evaluation.attention.predictions import error_px, track_frames

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
import training_set

NEAR_PX = 80
FPS = 25
CENTRE = SimpleNamespace(centroid=(0.5, 0.5), valid=True)


def percent(flags):
    return f"{np.mean(flags):.1%} of {len(flags)}" if len(flags) else "no frames"


def is_on(seen, places):
    target = Box(*seen.centroid, 0, 0)
    return seen.valid and any(error_px(target, Box(*p[:2], 0, 0)) <= NEAR_PX for p in places)


def share_on(pairs):
    """`pairs` has each frame's target, and the places where it would be right."""
    centre = np.mean([is_on(CENTRE, places) for _, places in pairs])
    return f"{percent([is_on(*pair) for pair in pairs])} (the image's centre: {centre:.1%})"


def look(tracker, image, time_s):
    return tracker.update(cut_picture(image, Framing()), time_s)


def video(tracker, path):
    tracker.reset()
    return [look(tracker, frame.image, frame.time_s) for frame in open_source(path).frames()]


def cholecystectomy(tracker, root, split):
    frames, tools = read_split(root, split), read_tools(root / "tools.csv")
    tracked = track_frames(tracker, frames, FPS)
    listed = [tools.get(frame.image.resolve(), []) for frame in frames]
    boxes, guesses = [frame.box for frame in frames], [result.prediction for result in tracked]
    rows = list(zip(boxes, guesses, listed, strict=True))
    errors = [error_px(seen.box, box) for box, seen, _ in rows if box]
    print(
        f"Cholecystectomy, {split}: mean {np.mean(errors):.1f}, median {np.median(errors):.1f} px"
    )
    print("  valid with a box:", percent([seen.valid for box, seen, _ in rows if box]))
    print("  valid with no instrument:", percent([s.valid for b, s, t in rows if not (b or t)]))
    for iou in (0.3, 0.5):
        found = score_instruments(zip((r.instruments for r in tracked), listed, strict=True), iou)
        print(f"  instruments at IoU {iou}:", found)


def stills(tracker, folder):
    """Twice: each frame alone, and as `surgatt track` plays a folder."""
    frames = list(training_set.colorectal(folder))
    for name, step_s in (("alone", 100), ("as a film", 1 / FPS)):
        tracker.reset()
        seen = [look(tracker, image, n * step_s) for n, (_, image, *_) in enumerate(frames)]
        report(f"Colorectal {folder.name}, {name}", seen, [tools for _, _, tools, _ in frames])


def robotic(tracker, root, name):
    """The tip is midway between the points of the two jaws."""
    seen = video(tracker, root / name / "Video.avi")
    labels = [tools for _, _, tools, _ in training_set.robotic(root / name)]
    report(f"Robotic {name}", seen, labels)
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


def report(name, seen, labels):
    pairs = list(zip(seen, labels, strict=False))
    shown = [(one, [tool.box for tool in tools]) for one, tools in pairs if tools]
    print(f"{name}: valid and on an instrument in {share_on(shown)}")
    print("  ", score_instruments((one.instruments, tools) for one, tools in pairs))


def trainer(tracker, path, labels):
    seen, places = video(tracker, path), defaultdict(list)
    for row in read_table(labels, ("frame", "x", "y", "working")).rows:
        places[int(row.number("frame"))].append((*map(row.number, "xy"), row.flag("working")))
    shown = [(seen[n], own) for n, own in places.items()]
    working = [(one, at_work) for one, own in shown if (at_work := [p for p in own if p[2]])]
    print(f"Box trainer: on a grasper in {share_on(shown)}")
    print(f"  on the working one in {share_on(working)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="")
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--trainer-labels", type=Path, help="a CSV with frame, x, y and working")
    arguments = parser.parse_args()
    data, tracker = arguments.data.resolve(), Perception(TrackerSettings(model=arguments.model))
    is_test = not arguments.development
    cholecystectomy(tracker, data / "attention", "test" if is_test else "val")
    stills(tracker, data / "colorectal" / ("OP3" if is_test else "OP2"))
    robotic(tracker, data / "robotic", "Dataset2" if is_test else "Dataset1")
    if is_test:
        if arguments.trainer_labels:
            trainer(tracker, data / "trainer/rings.mp4", arguments.trainer_labels)
        seen = video(tracker, data / "clips/VID05_1858.mp4")
        print("Inside the trocar: valid in", percent([one.valid for one in seen]))
        print("  ", dict(Counter(one.reason for one in seen)))


if __name__ == "__main__":
    main()
