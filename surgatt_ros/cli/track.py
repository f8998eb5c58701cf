"""Track every frame of a video, frame folder or bag, without ROS."""

from argparse import ArgumentParser, Namespace

from surgatt_ros.cli.common import options, playing

RESULTS = (
    *("attention.csv", "instruments.csv", "intent.csv", "overlay.mp4"),
    *("summary.json", "bag", "logs", "plots.png"),
)
"""Those of `track`, `replay` and `sim`, which must not mix in one folder."""
BAG_FILES = ("bag/bag.mcap", "bag/metadata.yaml")


def configure(parser: ArgumentParser) -> None:
    """Add the options."""
    options.add_input(parser)
    options.add_out(parser)
    options.add_engine(parser)
    playing.add_params(parser, "perception")
    parser.add_argument("--no-overlay", action="store_true", help="write the tables alone")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    """Write the tracks, the intentions and the overlay, and print why frames were not valid."""
    from collections import Counter

    from tqdm import tqdm

    from surgatt_ros.attention.perception import Perception
    from surgatt_ros.attention.tracker import PerceptionOptions
    from surgatt_ros.data.frames.framing import cut_picture
    from surgatt_ros.data.frames.video import VideoWriter
    from surgatt_ros.data.tracks import TABLES, track_writer
    from surgatt_ros.drawing.overlay import draw_overlay
    from surgatt_ros.evaluation.runs.recording import caption
    from surgatt_ros.intent.instruments import InstrumentReader
    from surgatt_ros.intent.settings import IntentOptions
    from surgatt_ros.intent.table import intent_writer
    from surgatt_ros.settings import nest

    tuned = playing.tune(arguments, perception=options.engine_settings(arguments, arguments.model))
    settings = PerceptionOptions.parse(nest(tuned["perception"]), "perception: Parameter")
    source = playing.open_input(arguments)
    results = [*TABLES, "intent.csv", *([] if arguments.no_overlay else ["overlay.mp4"])]
    output = options.output_folder(arguments, results, arguments.input, displaces=RESULTS)
    perception, reader = Perception(settings), InstrumentReader(IntentOptions())
    reasons: Counter[str] = Counter()
    with (
        output.writing() as folder,
        track_writer(folder) as write_tracks,
        intent_writer(folder) as write_intent,
        VideoWriter(folder / "overlay.mp4", source.fps) as video,  # No frame, no file.
    ):
        for frame in tqdm(source.frames(), "Tracking", source.count, unit="frame", disable=None):
            picture = cut_picture(frame.image, settings)
            seen = perception.update(picture, frame.time_s)
            write_tracks(frame.number, frame.time_s, frame.stamp_ns, seen)
            reasons[seen.reason] += 1
            if reader.update(seen.instruments, frame.time_s):
                write_intent(frame.number, frame.time_s, reader.latest)
            if not arguments.no_overlay:
                step, phase = reader.latest
                top = caption("Intention", step.label, step.confidence)
                top += caption("Phase", phase.label, phase.confidence)
                drawn = draw_overlay(frame.image, seen, perception.heatmap(), top=top)
                video.write(drawn, frame.time_s)
    frames, valid = reasons.total(), reasons.pop("", 0)
    print(
        f"{frames} frames on {perception.backend}, {valid} of them valid. "
        f"The results are in {output.path}."
    )
    for reason, count in reasons.most_common():
        print(f"  {reason}: {count} ({count / frames:.0%})")
