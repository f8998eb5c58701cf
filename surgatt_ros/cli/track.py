"""Track every frame of a video, frame folder or bag, without ROS."""

from argparse import ArgumentParser, Namespace

from surgatt_ros.cli.common import options, playing

_BOX = ("box_x", "box_y", "box_width", "box_height")
COLUMNS = (
    *("frame", "time_s", "valid", "x", "y", *_BOX, "confidence"),
    *("reason", "content_x", "content_y", "content_radius_x", "content_radius_y"),
)
INSTRUMENT_COLUMNS = ("frame", "time_s", "id", *_BOX, "confidence", "tip_x", "tip_y")
RESULTS = (
    *("attention.csv", "instruments.csv", "overlay.mp4"),
    *("summary.json", "bag", "logs", "plots.png"),
)
"""Those of `track`, `replay` and `sim`, which must not mix in one folder."""
BAG_FILES = ("bag/bag.mcap", "bag/metadata.yaml")


def configure(parser: ArgumentParser) -> None:
    options.add_input(parser)
    options.add_out(parser)
    options.add_engine(parser)
    playing.add_params(parser, "perception")
    parser.add_argument("--no-overlay", action="store_true", help="write the tables alone")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from collections import Counter
    from contextlib import ExitStack

    from tqdm import tqdm

    from surgatt_ros.attention.tracker import PerceptionOptions, Tracker
    from surgatt_ros.data.files.tables import table_writer
    from surgatt_ros.data.frames.framing import cut_picture
    from surgatt_ros.data.frames.images import to_grey_levels
    from surgatt_ros.data.frames.video import VideoWriter
    from surgatt_ros.drawing.overlay import TargetView, draw_overlay
    from surgatt_ros.settings import nest

    tuned = playing.tune(arguments, perception=options.engine_settings(arguments, arguments.model))
    settings = PerceptionOptions.parse(nest(tuned["perception"]), "perception: Parameter")
    source = playing.open_input(arguments)
    results = ["attention.csv", "instruments.csv", *["overlay.mp4"] * (not arguments.no_overlay)]
    output = options.output_folder(arguments, results, arguments.input, displaces=RESULTS)
    tracker = Tracker(settings)
    reasons: Counter[str] = Counter()
    with output.writing() as folder, ExitStack() as stack:
        write = stack.enter_context(table_writer(folder / "attention.csv", COLUMNS))
        write_instrument = stack.enter_context(
            table_writer(folder / "instruments.csv", INSTRUMENT_COLUMNS)
        )
        video = (
            None
            if arguments.no_overlay
            else stack.enter_context(VideoWriter(folder / "overlay.mp4", source.fps))
        )
        for frame in tqdm(source.frames(), "Tracking", source.count, unit="frame", disable=None):
            picture = cut_picture(frame.image, settings)
            seen = tracker.update(picture.pixels, frame.time_s).in_whole(picture)
            when = frame.number, round(frame.time_s, 6)
            values = _rounded(seen.x, seen.y, *seen.box, seen.confidence)
            write([*when, int(seen.valid), *values, seen.reason, *_rounded(*seen.content)])
            for one in seen.instruments:
                write_instrument([*when, one.id, *_rounded(*one.box, one.confidence, *one.tip)])
            reasons[seen.reason] += 1
            if video:
                heatmap = picture.spread(to_grey_levels(seen.heatmap))
                view = TargetView(
                    seen.reason,
                    seen.confidence,
                    (seen.x, seen.y),
                    seen.box,
                    seen.content[:2],
                    heatmap,
                    seen.instruments,
                )
                video.write(draw_overlay(frame.image, view), frame.time_s)
    frames, valid = reasons.total(), reasons.pop("", 0)
    print(
        f"{frames} frames on {tracker.backend}, {valid} of them valid. "
        f"The results are in {output.path}."
    )
    for reason, count in reasons.most_common():
        print(f"  {reason}: {count} ({count / frames:.0%})")


def _rounded(*values: float) -> list[float]:
    return [round(value, 5) for value in values]
