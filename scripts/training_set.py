"""Gather the bundled model's training frames from the research data, as one data set.

The test splits (M2CAI 04 and 08, colorectal OP3, robotic Dataset2, the box trainer) and the clips
are never read.
"""

import argparse
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from surgatt_ros.attention.observer import Observer
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.tables import read_table
from surgatt_ros.data.frames.images import Pixels, read_image, write_image
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.data.instruments import Tool
from surgatt_ros.data.labels.attention import read_tools, record_tools, write_box
from surgatt_ros.networks.interface import EngineSettings
from surgatt_ros.training.attention.masks import tool_from_mask

PASSIVE = ("grasper", "specimenbag", "")
JAWS, SHAFT = 70, 160
WIDTH = 480
UNRELATED = 1000
Frame = tuple[int, Pixels, list[Tool], list[Any]]
"""Its number, its pixels, its instruments, and their masks if it has any."""


def cholect50(root: Path, video: str) -> Iterator[Frame]:
    found: dict[tuple[int, Path], dict[Box, Tool]] = defaultdict(dict)
    for row in read_table(root / "labels.csv", ("image", "video", "second")).rows:
        if row.text("video") == video:
            box = Box.from_corners(*map(row.number, ("x1", "y1", "x2", "y2")))
            number = 25 * int(row.number("second"))
            found[number, row.file("image")][box] = Tool(row.text("instrument"), box.inside())
    for (number, path), tools in found.items():
        if sum(tool.name not in PASSIVE for tool in tools.values()) < 2:
            yield number, read_image(path), list(tools.values()), []


def labelled(number: int, image: Pixels, parts: list[tuple[Any, Any]], name: str) -> Frame:
    found = [(tool, whole) for whole, end in parts if (tool := tool_from_mask(whole, end, name))]
    return number, image, [tool for tool, _ in found], [whole for _, whole in found]


def colorectal(folder: Path) -> Iterator[Frame]:
    for number, path in enumerate(sorted(folder.glob("*.jpg"))):
        kinds, which = (
            read_image(path.with_name(f"{path.stem}_{name}.png"), cv2.IMREAD_GRAYSCALE)
            for name in ("class", "instrument")
        )
        parts = [(which == n, (which == n) & (kinds == JAWS)) for n in np.unique(which)[1:]]
        yield labelled(number * UNRELATED, read_image(path), parts, "")


def robotic_parts(lossy: Pixels) -> tuple[Any, Any]:
    """The whole instrument and its wrist and jaws."""
    grey = cv2.medianBlur(lossy[..., 1].copy(), 5)
    jaws = (grey > JAWS / 2) & (grey < (JAWS + SHAFT) / 2)
    end = cv2.morphologyEx(jaws.astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)) > 0
    return end | (grey >= (JAWS + SHAFT) / 2), end


def robotic(folder: Path) -> Iterator[Frame]:
    paths = [folder / "Video.avi", *sorted(folder.glob("*Segmentation.avi"))]
    for frame, *masks in zip(*(open_source(p, 25, None).frames() for p in paths), strict=False):
        parts = [robotic_parts(mask.image) for mask in masks]
        yield labelled(frame.number, frame.image, parts, "grasper")


def is_straight(mask: Any) -> bool:
    hull = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8)))
    return bool(mask.sum() > 0.72 * cv2.contourArea(hull))


def endoscapes(root: Path, observer: Observer) -> Iterator[Frame]:
    """Its masks give tips and shafts. The boxes are a detector's, to agree with the other boxes."""
    for number, path in enumerate(sorted((root / "images").iterdir())):
        image = read_image(path)
        mask = read_image(root / "masks" / f"{path.stem}.png", cv2.IMREAD_GRAYSCALE) == 6
        count, which = cv2.connectedComponents(mask.astype(np.uint8))
        parts = [(which == n, None) for n in range(1, count) if (which == n).mean() > 0.002]
        frame = labelled(number * UNRELATED, image, parts, "")
        detections = observer.detect(image)
        tools = []
        for tool in frame[2]:
            x, y = tool.tip or tool.box[:2]
            for box in (seen.box for seen in detections):
                around = box._replace(width=box.width + 0.06, height=box.height + 0.1)
                if around.contains(x, y) and box.iou(tool.box) > 0.25:
                    tools.append(tool._replace(box=box))
                    break
        # Otherwise two touch, or tissue cuts one in two.
        if len(tools) == len(parts) and all(is_straight(whole) for whole, _ in parts):
            yield frame[0], image, tools, frame[3]


def write(out: Path, video: str, frames: Iterator[Frame]) -> None:
    listed = {}
    for number, image, tools, masks in frames:
        stem = f"train/{video}/{video}_frame_{number:07d}"
        size = (WIDTH, round(WIDTH * image.shape[0] / image.shape[1]))
        write_image(out / f"images/{stem}.jpg", resize(image, size))
        working = (tool.box for tool in tools if tool.name not in PASSIVE)
        write_box(out / f"labels/{stem}.txt", next(working, None))
        if masks:
            values = np.max([n * mask for n, mask in enumerate(masks, 1)], 0).astype(np.uint8)
            write_image(out / f"masks/{stem}.png", values)
        listed[f"images/{stem}.jpg"] = tools
    record_tools(out, f"images/train/{video}", listed)
    print(f"{video}: {len(listed)} frames")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the research data")
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="", help="that boxes Endoscapes' instruments")
    arguments = parser.parse_args()
    data, out = arguments.data.resolve(), arguments.out
    tools = read_tools(data / "attention/tools.csv")
    for split in ("train", "val"):
        for kind in ("images", "labels"):
            shutil.copytree(data / "attention" / kind / split, out / kind / split)
        folder = data / "attention/images" / split
        own = {p: found for p, found in tools.items() if p.is_relative_to(folder)}
        listed = {str(p.relative_to(data / "attention")): found for p, found in own.items()}
        record_tools(out, f"images/{split}", listed)
    for video in ("VID68", "VID73"):
        write(out, video, cholect50(data / "cholect50", video))
    for video in ("OP1", "OP2"):
        write(out, video, colorectal(data / "colorectal" / video))
    write(out, "Dataset1", robotic(data / "robotic/Dataset1"))
    observer = Observer(EngineSettings(model=arguments.model))
    write(out, "endoscapes", endoscapes(data / "endoscapes", observer))


if __name__ == "__main__":
    main()
