"""The papers' data set protocols, and labelled renders."""

import glob
from argparse import ArgumentParser, Namespace
from bisect import bisect
from itertools import groupby, islice
from pathlib import Path

from surgatt_ros.cli.common import options, playing
from surgatt_ros.cli.common.options import DEFAULT, positive, positive_count
from surgatt_ros.networks.devices import DEVICES

_SEGMENT_COLUMNS = ("video", "fold", "intention", "start_s", "end_s")
_FRAME_COLUMNS = ("image", "video", "fold", "second", "intention")


def configure(parser: ArgumentParser) -> None:
    """Add the subcommands of `surgatt data`."""
    add = options.subcommands(parser)
    command = add("mine", mine)
    options.add_input(command)
    playing.add_params(command, "perception's `masks` and `significant_bits`")
    options.add_out(command)
    command.add_argument("--min-speed", type=positive, default=0.02, help="in widths/s" + DEFAULT)
    command.add_argument("--min-seconds", type=positive, default=10.0, help="of a clip" + DEFAULT)
    command.add_argument("--max-seconds", type=positive, default=480.0, help="of a clip" + DEFAULT)
    command.add_argument("--raft-weights", type=Path, help="use torchvision's RAFT instead of DIS")
    command.add_argument("--device", choices=DEVICES, default="auto", help="for RAFT")

    command = add("extract", extract)
    options.add_input(command)
    playing.add_params(command, "perception's `masks` and `significant_bits`")
    options.add_data_set(command, every=25)
    options.add_engine(command)

    command = add("render", render)
    options.add_out(command, "the data set to add the renders to")
    command.add_argument("--engine", choices=options.ENGINES, default="mujoco", help=DEFAULT)
    what = "of tissue and box trainers in turn" + DEFAULT
    command.add_argument("--scenes", type=positive_count, default=16, help=what)
    command.add_argument("--frames", type=positive_count, default=25, help="per scene" + DEFAULT)
    what = "of the first scene" + DEFAULT
    command.add_argument("--seed", type=options.count, default=1000, help=what)

    command = add("heatmaps", heatmaps)
    command.add_argument("data", type=Path, help="a data set's folder, or its data.yaml")
    options.add_out(command)
    options.add_fps(command)
    command.add_argument("--split", default="test", help=DEFAULT)

    command = add("cholecpi", cholecpi)
    command.add_argument("cholect50", type=Path, help="its folder, with labels/ and videos/")
    options.add_out(command)


def mine(arguments: Namespace) -> None:
    """Cut a long video into the clips in which something moves."""
    from tqdm import tqdm

    from surgatt_ros.data.files.tables import table_writer
    from surgatt_ros.data.frames.video import VideoWriter
    from surgatt_ros.networks.devices import choose_device
    from surgatt_ros.training import mining

    source = playing.open_input(arguments)
    results = ("clips.csv", "clip_[0-9][0-9][0-9].mp4")
    output = options.output_folder(arguments, results, arguments.input, displaces=["clip_*.mp4"])
    weights = arguments.raft_weights
    flow = (
        mining.raft_flow(weights, choose_device(arguments.device)) if weights else mining.dis_flow()
    )
    steps = mining.measure_motion(
        tqdm(source.frames(), "Measuring", source.count, disable=None), flow
    )
    spans = mining.active_spans(
        steps, arguments.min_speed, arguments.min_seconds, arguments.max_seconds
    )
    edges, columns = [edge for span in spans for edge in span], ("clip", "start_s", "end_s")
    with output.writing() as folder, table_writer(folder / "clips.csv", columns) as write:
        frames = tqdm(source.frames(), "Cutting", source.count, disable=None)
        for place, clip in groupby(frames, lambda frame: bisect(edges, frame.time_s)):
            if place % 2:  # Past a start, and not yet past its end.
                name = f"clip_{place // 2 + 1:03d}.mp4"
                with VideoWriter(folder / name, source.fps, quality=17) as video:
                    for frame in clip:
                        video.write(frame.image, frame.time_s)
                write([name, *(round(edge, 3) for edge in spans[place // 2])])
    kept_s, whole_s = sum(end - start for start, end in spans), source.count / source.fps
    print(f"{len(spans)} clips, {kept_s:.0f} of {whole_s:.0f} s, are in {output.path}.")


def extract(arguments: Namespace) -> None:
    """Add a video's frames to a data set, with model-made pre-labels for CVAT."""
    from tqdm import tqdm

    from surgatt_ros.attention.perception import Perception
    from surgatt_ros.attention.tracker import TrackerSettings
    from surgatt_ros.data.frames.framing import Framing, cut_picture
    from surgatt_ros.data.frames.images import write_image
    from surgatt_ros.data.labels.attention import check_new_video, record_patient, write_box
    from surgatt_ros.data.labels.cvat import write_cvat_archive

    source = playing.open_input(arguments)
    video, split = options.video_name(arguments), arguments.split
    check_new_video(arguments.out, split, video, arguments.patient)
    images, labels = f"images/{split}/{video}", f"labels/{split}/{video}"
    archive = f"cvat/{video}.zip"
    results = map(glob.escape, (images, labels, archive))
    output = options.output_folder(arguments, results, arguments.input)
    settings = TrackerSettings.parse(options.engine_settings(arguments, arguments.model))
    perception = Perception(settings)
    frames, written = tqdm(source.frames(), "Extracting", source.count, disable=None), {}
    with output.writing() as root:
        for frame in islice(frames, 0, None, arguments.every):
            seen = perception.update(cut_picture(frame.image, Framing()), frame.time_s)
            stem = f"{video}_frame_{frame.number:06d}"
            written[f"{stem}.jpg"] = label = root / labels / f"{stem}.txt"
            write_image(root / images / f"{stem}.jpg", frame.image)
            write_box(label, seen.box if seen.valid else None)
        write_cvat_archive(root / archive, written)
    if arguments.patient:
        record_patient(output.path, video, arguments.patient)
    print(
        f"{len(written)} frames are in {output.path / images}. "
        f"Their labels are model-made: correct them from {output.path / archive}."
    )


def render(arguments: Namespace) -> None:
    """Add the simulator's renders to a data set's train split, with exact boxes and tips."""
    from tqdm import tqdm

    from surgatt_ros.data.frames.images import write_image
    from surgatt_ros.data.labels.attention import check_new_video, record_tools, write_box
    from surgatt_ros.data.labels.layout import UNRELATED_FRAMES
    from surgatt_ros.sim.samples import render_samples

    video = f"rendered_{arguments.engine}"
    check_new_video(arguments.out, "train", video, None)
    images, labels = f"images/train/{video}", f"labels/train/{video}"
    output, tools = options.output_folder(arguments, (images, labels)), {}
    samples = (
        sample
        for seed in range(arguments.seed, arguments.seed + arguments.scenes)
        for sample in render_samples(arguments.engine, seed, arguments.frames)
    )
    total = arguments.scenes * arguments.frames
    with output.writing() as root:
        for index, sample in enumerate(tqdm(samples, "Rendering", total, disable=None)):
            stem = f"{video}_frame_{index * UNRELATED_FRAMES:07d}"
            write_image(root / images / f"{stem}.jpg", sample.image)
            hook = next((tool.box for tool in sample.tools if tool.name == "hook"), None)
            write_box(root / labels / f"{stem}.txt", hook)
            tools[f"{images}/{stem}.jpg"] = sample.tools
    record_tools(output.path, images, tools)
    print(f"{total} frames are in {output.path / images}.")


def heatmaps(arguments: Namespace) -> None:
    """Turn a split's boxes into the paper's ground-truth heatmaps (Eq. 13-16)."""
    from tqdm import tqdm

    from surgatt_ros.data.frames.images import to_grey_levels, write_image
    from surgatt_ros.data.labels.attention import read_split
    from surgatt_ros.evaluation.attention.scores import label_heatmaps

    frames = read_split(arguments.data, arguments.split)
    videos = {glob.escape(frame.video) for frame in frames}
    output = options.output_folder(arguments, videos, *(frame.image for frame in frames))
    maps = label_heatmaps(frames, arguments.fps)
    with output.writing() as folder:
        for frame, heatmap in zip(tqdm(frames, disable=None), maps, strict=True):
            write_image(folder / frame.video / f"{frame.image.stem}.png", to_grey_levels(heatmap))
    print(f"{len(frames)} heatmaps are in {output.path}.")


def cholecpi(arguments: Namespace) -> None:
    """Build CholecPI's segments.csv and frames.csv from CholecT50."""
    from surgatt_ros.data.files.tables import table_writer
    from surgatt_ros.data.labels.cholecpi import read_cholect50

    videos = read_cholect50(arguments.cholect50)
    output = options.output_folder(arguments, ("segments.csv", "frames.csv"))
    images = missing = 0
    with (
        output.writing() as folder,
        table_writer(folder / "segments.csv", _SEGMENT_COLUMNS) as segments,
        table_writer(folder / "frames.csv", _FRAME_COLUMNS) as frames,
    ):
        for video in videos:
            for segment in video.segments():
                segments([video.name, video.fold, *segment])
            for second, label in video.intentions.items():
                image = arguments.cholect50.resolve() / "videos" / video.name / f"{second:06d}.png"
                if image.is_file():
                    frames([str(image), video.name, video.fold, second, label])
                images, missing = images + image.is_file(), missing + (not image.is_file())
    print(
        f"{len(videos)} surgeries and {images} frames are in {output.path}. "
        f"{missing} more frames have no image."
    )
