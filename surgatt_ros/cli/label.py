"""Turn a few marks on a video's instruments into a labelled data set, with SAM 2.1."""

import glob
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from surgatt_ros.cli.common import options, playing
from surgatt_ros.cli.common.options import DEFAULT
from surgatt_ros.errors import InputError
from surgatt_ros.networks.devices import DEVICES, choose_device

if TYPE_CHECKING:
    from surgatt_ros.data.frames.sources import Source

HUB_MODEL = "facebook/sam2.1-hiera-tiny"
_DOUBTS_NAMED = 12  # Frames: what fits on a line.


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    options.add_input(parser)
    playing.add_params(parser, "perception's `masks` and `significant_bits`")
    options.add_data_set(parser, every=5)
    what = "a CSV of frame, x and y. Without it, a page is written on which to make one"
    parser.add_argument("--marks", type=Path, help=what)
    what = "skip so many seconds"
    parser.add_argument("--start", type=options.non_negative, default=0.0, help=what)
    parser.add_argument("--duration", type=options.positive, help="label only so many seconds")
    what = "SAM 2.1: a name on Hugging Face, or a folder" + DEFAULT
    parser.add_argument("--weights", default=HUB_MODEL, help=what)
    parser.add_argument("--device", choices=DEVICES, default="auto", help="where it runs" + DEFAULT)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    """Label the video or, without marks, write the page on which to make them."""
    from surgatt_ros.data.labels.attention import check_new_video

    source = playing.open_input(arguments)
    video = options.video_name(arguments)
    check_new_video(arguments.out, arguments.split, video, arguments.patient)
    (_label if arguments.marks else _offer_page)(arguments, source, video)


def _offer_page(arguments: Namespace, source: "Source", video: str) -> None:
    from surgatt_ros.drawing.marking import PAGE_FRAMES, write_marking_page

    page = f"review/{video}.html"
    output = options.output_folder(arguments, [glob.escape(page)], arguments.input)
    left = source.count - arguments.start * source.fps
    count = min(left, (arguments.duration or math.inf) * source.fps)
    every = arguments.every * max(1, int(count / arguments.every / PAGE_FRAMES))
    with output.writing() as root:
        images = _extract(arguments, source, output.scratch / video, every)
        write_marking_page(root / page, video, images)
    print(
        f"Open {output.path / page} in a browser, mark the instruments, and save marks.csv.\n"
        "Then repeat this command with --marks marks.csv"
    )


def _label(arguments: Namespace, source: "Source", video: str) -> None:
    from surgatt_ros.data.labels.attention import record_patient, record_tools, tools_of
    from surgatt_ros.data.labels.marks import read_marks
    from surgatt_ros.drawing.marking import write_marking_page
    from surgatt_ros.training.labelling import sam
    from surgatt_ros.training.labelling.carry import carry
    from surgatt_ros.training.labelling.data_set import Folders, write_labels

    marks, folders = read_marks(arguments.marks), Folders.of(arguments.split, video)
    results = map(glob.escape, folders)
    output = options.output_folder(arguments, results, arguments.input, arguments.marks)
    tools_of(output.path)  # Any fault in it shows now, and not after the work.
    segmenter = sam.Sam(arguments.weights, choose_device(arguments.device))
    with output.writing() as root:
        marked = {mark.frame for mark in marks}
        images = _extract(arguments, source, root / folders.images, arguments.every, marked)
        labels = write_labels(root, folders, images, marks, carry(images, marks, segmenter))
        write_marking_page(root / folders.review / "marks.html", video, images, marks)
    record_tools(output.path, folders.images, labels.tools)
    if arguments.patient:
        record_patient(output.path, video, arguments.patient)
    print(
        f"{len(images)} frames are in {output.path / folders.images}. Their labels are "
        f"model-made: check them on the sheets in {output.path / folders.review}."
    )
    if doubtful := labels.doubtful:
        named = ", ".join(map(str, doubtful[:_DOUBTS_NAMED]))
        more = f" and {len(doubtful) - _DOUBTS_NAMED} more" * (len(doubtful) > _DOUBTS_NAMED)
        print(f"Look first at these frames: {named}{more}.")


def _extract(
    arguments: Namespace, source: "Source", folder: Path, every: int, marked: Collection[int] = ()
) -> dict[int, Path]:
    from tqdm import tqdm

    from surgatt_ros.data.frames.images import write_image

    images, end_s = {}, math.inf
    for index, frame in enumerate(tqdm(source.frames(arguments.start), "Reading", disable=None)):
        if index == 0 and arguments.duration:
            end_s = frame.time_s + arguments.duration - 1e-6
        if frame.time_s >= end_s:
            break
        if index % every == 0 or frame.number in marked:
            images[frame.number] = path = folder / f"{folder.name}_frame_{frame.number:06d}.jpg"
            write_image(path, frame.image)
    if not images:
        raise InputError(f"{arguments.input} ends before --start {arguments.start:g}.")
    return images
