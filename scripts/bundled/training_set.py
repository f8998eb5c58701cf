"""Gather an attention model's frames from the research data and the simulator, as one data set.

A teacher completes their labels: it outlines the instruments that have only a box, finds those of
the unlabelled videos, and marks as doubtful what a labeller may have missed.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import research
from research import PASSIVE, Frame, is_straight, parts_of, tool_in
from teacher import Teacher

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.tables import read_table
from surgatt_ros.data.frames.images import write_image
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.labels.attention import DOUBTFUL, record_tools, write_box
from surgatt_ros.data.labels.layout import UNRELATED_FRAMES
from surgatt_ros.sim.samples import render_samples
from surgatt_ros.training.attention.masks import Mask

WIDTH = 480  # In pixels: what augmentation reads.
SURE, POSSIBLE = 0.5, 0.2  # The teacher's chance of an instrument.
SMALL = 0.006  # Of the image.
# Each is a video of its own, because training draws each video about as often.
RENDERS = (*(("mujoco", seed) for seed in range(1000, 1160, 40)), ("gazebo", 2000))
SCENES, VIEWS = {"mujoco": 40, "gazebo": 16}, {"mujoco": 8, "gazebo": 12}


def grown(mask: Mask, widths: float) -> Mask:
    reach = np.ones((1 + 2 * round(widths * mask.shape[1]),) * 2, np.uint8)
    return cv2.dilate(mask.astype(np.uint8), reach) > 0


def inside(box: Box, like: Mask) -> Mask:
    rows, columns = np.ogrid[: like.shape[0], : like.shape[1]]
    across, down = np.abs(columns / like.shape[1] - box.x), np.abs(rows / like.shape[0] - box.y)
    return (across <= box.width / 2) & (down <= box.height / 2)


def with_outlines(frame: Frame, sure: Mask) -> Frame:
    """Each part goes to the box that holds most of it. A part with one box gives it a shaft."""
    boxes = [inside(tool.box, sure) for tool in frame.tools]
    tools, masks = list(frame.tools), [np.zeros_like(sure) for _ in boxes]
    for part in parts_of(sure):
        shares = np.array([(part & box).sum() / max(1, box.sum()) for box in boxes])
        if shares.max() > 0.05:
            masks[index := shares.argmax()] |= part
            is_plain = (shares > 0.05).sum() == 1 and is_straight(part)
            if is_plain and (seen := tool_in(frame.image, part, part & boxes[index])):
                tools[index] = tools[index]._replace(shaft=seen.shaft, shaft_width=seen.shaft_width)
    return frame._replace(tools=tools, masks=masks)


def with_instruments(frame: Frame, sure: Mask, possible: Mask) -> Frame:
    """An instrument is straight, and comes in from outside the lit picture. Most of it is sure."""
    lit = cv2.findNonZero(((frame.image.max(2) > research.LIT) | sure).view(np.uint8))
    field = cv2.fillConvexPoly(np.zeros(sure.shape, np.uint8), cv2.convexHull(lit), 1)
    rim = grown(np.pad(field[1:-1, 1:-1], 1) == 0, 0.03)
    parts = [
        (part,)
        for whole in parts_of(possible)
        for part in parts_of(whole & sure)
        if part.mean() > max(SMALL, whole.mean() / 3) and is_straight(part) and (whole & rim).any()
    ]
    return research.outlined(frame.number, frame.image, parts, sure)


def completed(frame: Frame, teacher: Teacher, is_labelled: bool) -> Frame:
    chances = teacher.chances(frame.image)
    if not is_labelled and (chances > SURE).any():
        frame = with_instruments(frame, chances > SURE, chances > POSSIBLE)
    elif frame.tools and not frame.masks:
        frame = with_outlines(frame, chances > SURE)
    nothing = np.zeros(chances.shape, bool)
    beyond = (chances > POSSIBLE) & ~grown(np.any([nothing, *frame.masks], 0), 0.02)
    known = nothing if frame.unlisted is None else frame.unlisted
    return frame._replace(unlisted=np.any([known, *parts_of(beyond)], 0))


def typed(frame: Frame, types: dict[int, str]) -> Frame:
    """One instrument that is not passive goes first. A second one stays without its type."""
    pairs, unlisted = [], frame.unlisted
    for number, (tool, mask) in enumerate(zip(frame.tools, frame.masks, strict=True), 1):
        name = types.get(number, "")
        if name == "none":
            unlisted = unlisted | mask
        elif name in PASSIVE:
            pairs.append((tool._replace(name=name), mask))
        elif all(other.name in PASSIVE for other, _ in pairs):
            pairs.insert(0, (tool._replace(name=name), mask))
        else:
            pairs.append((tool, mask))
    return Frame(frame.number, frame.image, [p[0] for p in pairs], [p[1] for p in pairs], unlisted)


def rendered(engine: str, first_seed: int) -> Iterator[Frame]:
    seeds = range(first_seed, first_seed + SCENES[engine])
    samples = (sample for seed in seeds for sample in render_samples(engine, seed, VIEWS[engine]))
    for index, (image, tools) in enumerate(samples):
        yield Frame(index * UNRELATED_FRAMES, image, tools, [])


def write(out: Path, split: str, video: str, frames: Iterable[Frame]) -> None:
    listed = {}
    for number, image, tools, masks, unlisted in frames:
        stem = f"{split}/{video}/{video}_frame_{number:09d}"
        size = (WIDTH, round(WIDTH * image.shape[0] / image.shape[1]))
        write_image(out / f"images/{stem}.jpg", resize(image, min(size, image.shape[1::-1])))
        working = (tool.box for tool in tools if tool.name not in PASSIVE)
        write_box(out / f"labels/{stem}.txt", next(working, None))
        if unlisted is not None:
            values = unlisted * np.uint8(DOUBTFUL)
            for value, mask in enumerate(masks, 1):
                values[mask] = value
            small = cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT)
            write_image(out / f"masks/{stem}.png", small)
        listed[f"images/{stem}.jpg"] = tools
    record_tools(out, f"images/{split}/{video}", listed)
    print(
        f"{video}: {len(listed)} frames, {sum(map(len, listed.values()))} instruments", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the research data")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    types: dict[tuple[str, int], dict[int, str]] = {}
    for row in read_table(
        research.MODEL_LABELLED / "types.csv", ("video", "frame", "instrument", "type")
    ).rows:
        frame = row.text("video"), int(row.number("frame")) * UNRELATED_FRAMES
        types.setdefault(frame, {})[int(row.number("instrument"))] = row.text("type")
    masked = (frame for frames in research.masked_videos(data).values() for frame in frames)
    teacher = Teacher((f.image, np.any([f.unlisted, *f.masks], 0)) for f in masked)
    sets = (
        ("train", research.masked_videos(data), True),
        ("train", research.unlabelled_videos(data), False),
        ("val", research.validation_videos(data), True),
        ("train", research.boxed_videos(data), True),
    )
    for engine, seed in RENDERS:
        write(arguments.out, "train", f"rendered_{engine}{seed}", rendered(engine, seed))
    for kind in ("chicken", "pad", "side"):  # The teacher outlines these badly.
        write(arguments.out, "train", f"bench_{kind}", research.bench(data / "bench", kind))
    for split, videos, is_labelled in sets:
        for video, frames in videos.items():
            named = (
                typed(frame, own) if (own := types.get((video, frame.number))) else frame
                for frame in frames
            )
            write(arguments.out, split, video, (completed(f, teacher, is_labelled) for f in named))


if __name__ == "__main__":
    main()
