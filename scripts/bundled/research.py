"""Readers for each set of the research data, with the labels that the set itself has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.tables import read_table
from surgatt_ros.data.frames.images import Pixels, read_image
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.data.instruments import Tool
from surgatt_ros.data.labels.attention import read_split, read_tools
from surgatt_ros.data.labels.layout import UNRELATED_FRAMES
from surgatt_ros.training.attention.masks import Mask, tool_from_mask, without_strays

MODEL_LABELLED = Path(__file__).with_name("model_labelled")
PASSIVE = ("grasper", "specimenbag", "")
JAWS, SHAFT, ENDOSCAPES_INSTRUMENT = 70, 160, 6  # Values in the sets' masks.
LIT = 20  # In grey levels.
# Training draws each video about as often, so these give a set of many surgeries its weight.
ENDOSCAPES_PARTS, SMOKE_PARTS = 4, 4
TROCAR_CLIP = "clips/VID05_1858.mp4"
SPECK = 0.002  # Of the image.


class Frame(NamedTuple):
    number: int
    image: Pixels
    tools: list[Tool]
    """The one that has the attention, if any, is the first."""
    masks: list[Mask]
    """One for each of the tools, or none."""
    unlisted: Mask | None = None
    """Instruments, or parts of them, that are not among the tools. None if the set has no masks."""


Videos = dict[str, Iterator[Frame]]


def read_mask(path: Path) -> Pixels:
    return read_image(path, cv2.IMREAD_GRAYSCALE)


def parts_of(mask: Mask) -> list[Mask]:
    parts, which = cv2.connectedComponents(mask.astype(np.uint8))
    return [part for n in range(1, parts) if (part := which == n).mean() > SPECK]


def is_straight(mask: Mask) -> bool:
    """Two instruments that touch are not."""
    hull = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8)))
    return bool(mask.sum() > 0.72 * cv2.contourArea(hull))


def tool_in(image: Pixels, whole: Mask, end: Mask | None = None, name: str = "") -> Tool | None:
    """An instrument enters at the edge of the lit picture, which black bars may narrow."""
    columns = np.flatnonzero((image.max(2) > LIT).mean(0) > 0.1)
    lit = slice(columns[0], columns[-1] + 1) if len(columns) else slice(0, image.shape[1])
    tool = tool_from_mask(whole[:, lit], None if end is None else end[:, lit], name)
    if tool is None or tool.tip is None:
        return None
    left, scale = lit.start / image.shape[1], (lit.stop - lit.start) / image.shape[1]
    return tool._replace(
        box=tool.box._replace(x=left + scale * tool.box.x, width=scale * tool.box.width),
        tip=(left + scale * tool.tip[0], tool.tip[1]),
        shaft_width=scale * tool.shaft_width,
    )


def outlined(number: int, image: Pixels, parts: list[Any], everything: Mask) -> Frame:
    """`parts` has the arguments of `tool_in` for each instrument."""
    found = [(tool, part[0]) for part in parts if (tool := tool_in(image, *part))]
    masks = [whole for _, whole in found]
    return Frame(number, image, [tool for tool, _ in found], masks, everything & ~np.any(masks, 0))


def attention(root: Path, split: str) -> Videos:
    tools, videos = read_tools(root / "tools.csv"), defaultdict(list)
    for frame in read_split(root, split):
        videos[frame.video].append(frame)

    def read(frames: Any) -> Iterator[Frame]:
        for frame in frames:
            listed = sorted(tools.get(frame.image.resolve(), []), key=lambda t: t.name in PASSIVE)
            yield Frame(frame.frame, read_image(frame.image), listed, [])

    return {video: read(frames) for video, frames in videos.items()}


def cholect50(root: Path, video: str) -> Iterator[Frame]:
    found: dict[tuple[int, Path], dict[Box, Tool]] = defaultdict(dict)
    for row in read_table(root / "labels.csv", ("image", "video", "second")).rows:
        if row.text("video") == video:
            box = Box.from_corners(*map(row.number, ("x1", "y1", "x2", "y2")))
            number = 25 * int(row.number("second"))
            found[number, row.file("image")][box] = Tool(row.text("instrument"), box.inside())
    for (number, path), tools in found.items():
        if sum(tool.name not in PASSIVE for tool in tools.values()) < 2:
            listed = sorted(tools.values(), key=lambda tool: tool.name in PASSIVE)
            yield Frame(number, read_image(path), listed, [])


def colorectal(folder: Path) -> Iterator[Frame]:
    for number, path in enumerate(sorted(folder.glob("*.jpg"))):
        kinds, which = (
            read_mask(path.with_name(f"{path.stem}_{name}.png")) for name in ("class", "instrument")
        )
        parts = [(which == n, (which == n) & (kinds == JAWS)) for n in np.unique(which)[1:]]
        yield outlined(number * UNRELATED_FRAMES, read_image(path), parts, which > 0)


def mixed(folder: Path) -> Iterator[Frame]:
    for path in sorted(folder.glob("*.jpg")):
        which = read_mask(path.with_name(f"{path.stem}_mask.png"))
        parts = [(without_strays(which == n),) for n in np.unique(which)[1:]]
        yield outlined(int(path.stem) * UNRELATED_FRAMES, read_image(path), parts, which > 0)


def robotic(folder: Path, every: int = 1) -> Iterator[Frame]:
    paths = [folder / "Video.avi", *sorted(folder.glob("*Segmentation.avi"))]
    for frame, *masks in zip(*(open_source(p, 25, None).frames() for p in paths), strict=False):
        if frame.number % every == 0:
            parts = [(*_robotic_parts(mask.image), "grasper") for mask in masks]
            yield outlined(frame.number, frame.image, parts, np.any([p[0] for p in parts], 0))


def _robotic_parts(lossy: Pixels) -> tuple[Mask, Mask]:
    """The whole instrument, and its wrist and jaws."""
    grey = cv2.medianBlur(lossy[..., 1].copy(), 5)
    jaws = (grey > JAWS / 2) & (grey < (JAWS + SHAFT) / 2)
    end = cv2.morphologyEx(jaws.astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)) > 0
    return end | (grey >= (JAWS + SHAFT) / 2), end


def endoscapes(root: Path, part: int) -> Iterator[Frame]:
    paths = np.array_split(sorted((root / "images").iterdir()), ENDOSCAPES_PARTS)[part]
    for number, path in enumerate(paths):
        mask = read_mask(root / "masks" / f"{path.stem}.png") == ENDOSCAPES_INSTRUMENT
        parts = [(part,) for part in parts_of(mask) if is_straight(part)]
        yield outlined(number * UNRELATED_FRAMES, read_image(path), parts, mask)


def unlabelled(paths: Iterable[Path], every: int, aspect: float | None = None) -> Iterator[Frame]:
    """`aspect` undoes a stretch."""
    frames = (frame for path in sorted(paths) for frame in open_source(path).frames())
    for number, frame in enumerate(frame for frame in frames if frame.number % every == 0):
        image, height = frame.image, frame.image.shape[0]
        image = cv2.resize(image, (round(aspect * height), height)) if aspect else image
        yield Frame(number * UNRELATED_FRAMES, image, [], [])


def bench(root: Path, kind: str) -> Iterator[Frame]:
    """The frames that have model-made boxes, in the clips whose names start with `kind`."""
    tools, numbers = defaultdict(list), count(0, UNRELATED_FRAMES)
    for row in read_table(MODEL_LABELLED / "bench.csv", ("video", "frame")).rows:
        box = Box.from_corners(*row.fractions("x1", "y1", "x2", "y2"))
        tip = row.number("tip_x"), row.number("tip_y")
        tools[row.text("video"), row.number("frame")].append(Tool("grasper", box, tip))
    for path in sorted(root.glob(f"{kind}_*.mp4")):
        for frame in open_source(path).frames():
            if listed := tools.get((path.stem, frame.number)):
                yield Frame(next(numbers), frame.image, listed, [])


def boxed_videos(data: Path) -> Videos:
    videos = attention(data / "attention", "train")
    del videos["cholec01"]  # The long test video.
    return videos | {name: cholect50(data / "cholect50", name) for name in ("VID68", "VID73")}


def masked_videos(data: Path) -> Videos:
    scenes = ("s01", "s05", "s06", "s07", "s08", "s10", "s13", "s16", "s18")
    return {
        **{name: colorectal(data / "colorectal" / name) for name in ("OP1", "OP2", "OP4")},
        **{name: robotic(data / "robotic" / name, 4) for name in ("Dataset1", "Dataset3")},
        **{f"endoscapes{n}": endoscapes(data / "endoscapes", n) for n in range(ENDOSCAPES_PARTS)},
        **{name: mixed(data / "mixed" / name) for name in scenes},
    }


def unlabelled_videos(data: Path) -> Videos:
    """Not `clips`: the teacher misses a hook's white end, and so boxes its shaft."""
    smoke = sorted(data.glob("smoke/*.mp4"))
    return {f"smoke{n}": unlabelled(smoke[n::SMOKE_PARTS], 1, 16 / 9) for n in range(SMOKE_PARTS)}


def validation_videos(data: Path) -> Videos:
    return attention(data / "attention", "val") | {"s02": mixed(data / "mixed/s02")}
