"""What `surgatt finetune` gains from 100 frames, on frames that it never sees.

`new` tunes on the first 60 % of a robotic clip, and scores its last 30 %. `same` tunes on one more
cholecystectomy, and scores the test split. The tuned models serve for nothing else.
"""

import argparse
import shutil
import sys
import time
from pathlib import Path

from surgatt_ros.cli.main import main as surgatt
from surgatt_ros.data.frames.images import write_image
from surgatt_ros.data.labels.attention import read_split, write_box

sys.path.append(str(Path(__file__).parents[1] / "scripts" / "bundled"))
import research

FRAMES = 100


def spread(frames):
    return [frames[index * len(frames) // FRAMES] for index in range(FRAMES)]


def new_kind(data, out, clip):
    frames = list(research.robotic(data / "robotic" / clip))
    parts = {
        "tune": spread(frames[: len(frames) * 6 // 10]),
        "score": frames[len(frames) * 7 // 10 :],
    }
    for (name, part), split in zip(parts.items(), ("train", "test"), strict=True):
        for number, image, tools, *_ in part:
            stem = f"{split}/{name}/frame_{number:06d}"
            write_image(out / name / f"images/{stem}.jpg", image)
            write_box(out / name / f"labels/{stem}.txt", tools[0].box if tools else None)
    return out / "score"


def same_kind(data, out):
    (images := out / "tune/images/train/tune").mkdir(parents=True)
    for frame in spread(read_split(data / "attention", "val")):
        shutil.copy(frame.image, images)
        write_box(out / f"tune/labels/train/tune/{frame.image.stem}.txt", frame.box)
    return data / "attention"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("new", "same"))
    parser.add_argument("data", type=Path, help="the research data")
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--clip", default="Dataset2", help="one that the model never saw")
    arguments = parser.parse_args()
    data, out, old = arguments.data.resolve(), arguments.out, arguments.model
    is_new = arguments.kind == "new"
    scored = new_kind(data, out, arguments.clip) if is_new else same_kind(data, out)
    started = time.monotonic()
    surgatt(["finetune", f"{out}/tune", "--from", old, "--out", f"{out}/tuned"])
    print(f"That took {time.monotonic() - started:.0f} s. Below, `full` is the old model.")
    models = ("--model", old, "--model", f"{out}/tuned")
    surgatt(["eval", "attention", str(scored), *models, "--no-heatmaps", "--out", f"{out}/eval"])


if __name__ == "__main__":
    main()
