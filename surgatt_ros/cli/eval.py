"""Score models and recorded runs: a table, results.json and report.html."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from surgatt_ros.cli import eval_bag
from surgatt_ros.cli.common import options
from surgatt_ros.errors import InputError

_RESULTS = ("results.json", "report.html")
_FULL = "full"


def configure(parser: ArgumentParser) -> None:
    """Add the subcommands of `surgatt eval`."""
    add = options.subcommands(parser)
    command = add("attention", attention)
    command.add_argument("data", type=Path, help="a data set, with images/ and labels/")
    command.add_argument("--split", default="test", help=options.DEFAULT)
    options.add_out(command)
    options.add_fps(command)
    options.add_engine(command, several_models=True)
    command.add_argument(
        "--compare",
        type=Path,
        action="append",
        default=[],
        help="another method's CSV or heatmap folder",
    )
    command.add_argument(
        "--no-heatmaps",
        action="store_true",
        help="skip NSS, CC, SIM, MSE and MAE, which take most of the time",
    )
    eval_bag.add_all_pictures(command)

    command = add("intent", intent)
    command.add_argument(
        "segments", type=Path, help="the truth: video, fold, intention, start_s, end_s"
    )
    command.add_argument(
        "probabilities", type=Path, nargs="+", help="for each classifier, a folder of <video>.csv"
    )
    options.add_out(command)
    command.add_argument(
        "--grammar", type=Path, help="use this one, instead of learning one for each fold"
    )
    command.add_argument(
        "--seed", type=options.count, default=0, help="for the surgeries of G10 and G20"
    )
    eval_bag.configure(add)


def _names(paths: Sequence[Path], taken: Sequence[str] = ()) -> list[str]:
    """Row names: the last part of each path, or all of it where that is ambiguous."""
    short = [*(path.resolve().name for path in paths), *taken]
    return [
        name if short.count(name) == 1 else str(path.absolute())
        for name, path in zip(short, paths, strict=False)
    ]


def attention(arguments: Namespace) -> None:
    """The tracker, its ablations, baselines and other methods, on one split."""
    from surgatt_ros.attention.perception import Perception
    from surgatt_ros.attention.spec import trained_videos
    from surgatt_ros.attention.tracker import TrackerSettings
    from surgatt_ros.data.files.text import write_json
    from surgatt_ros.data.labels.attention import read_split, tools_of
    from surgatt_ros.evaluation.attention import predictions
    from surgatt_ros.evaluation.attention.instruments import score_instruments
    from surgatt_ros.evaluation.attention.report import ACCURACY, OVER_TIME, write_report
    from surgatt_ros.evaluation.attention.scores import score_methods

    frames, fps = read_split(arguments.data, arguments.split), arguments.fps
    if not any(frame.box for frame in frames):
        raise InputError(f"No frame of the {arguments.split} split has a box to score.")
    output = options.output_folder(arguments, _RESULTS)
    listed = tools_of(arguments.data)
    tools = [listed.get(frame.image.resolve(), []) for frame in frames]
    models = arguments.model or [None]
    others = [predictions.read_predictions(path, frames) for path in arguments.compare]
    settings = [TrackerSettings.parse(options.engine_settings(arguments, m)) for m in models]
    perceptions = [Perception(one) for one in settings]
    runs = [predictions.track_frames(perception, frames, fps) for perception in perceptions]
    first = perceptions[0]
    tuned = None
    if val := read_split(arguments.data, "val", required=False):
        tuned = predictions.tune_kalman(val, predictions.track_frames(first, val, fps), fps)
    methods = predictions.ablations(frames, runs[0], fps, tuned)
    names = [_FULL, *_names([*models[1:], *arguments.compare], [*methods, _FULL])]
    methods |= zip(
        names, [[result.prediction for result in run] for run in runs] + others, strict=True
    )

    folders = [perception.observer.folder for perception in perceptions]
    seen = sorted({frame.video for frame in frames} & set().union(*map(trained_videos, folders)))
    results = {
        "split": arguments.split,
        "backend": first.backend,
        "precision": first.observer.engine.precision,
        "models": {name: model.digest() for name, model in zip(names, folders, strict=False)},
        "videos_trained_on": seen,
        "kalman": tuned._asdict() if tuned else None,
        **score_methods(frames, methods, runs[0], fps, heatmaps=not arguments.no_heatmaps),
    }
    if any(tools):
        results["instruments"] = {
            name: score_instruments(zip((r.instruments for r in run), tools, strict=True))
            for name, run in zip(names, runs, strict=False)
        }
    with output.writing() as folder:
        write_json(folder / _RESULTS[0], results)
        write_report(folder / _RESULTS[1], results, frames, methods, _FULL, arguments.all_pictures)
    for columns in (ACCURACY, OVER_TIME):
        options.print_table(results["methods"], columns)
        print()
    if any(tools):
        options.print_table(results["instruments"])
        print()
    if seen:
        print(f"These figures flatter: a model was trained on {', '.join(seen)}.")
    print(f"The report is {output.path / _RESULTS[1]}")


def intent(arguments: Namespace) -> None:
    """The decoders and their rivals, on a classifier's probabilities or triplets."""
    from surgatt_ros.data.files.text import write_json
    from surgatt_ros.data.labels.intentions import read_segments
    from surgatt_ros.evaluation.intent.decoders import ONLINE, decode_surgeries, summarise
    from surgatt_ros.evaluation.intent.report import write_report
    from surgatt_ros.intent.grammar.file import read_grammar

    surgeries = read_segments(arguments.segments)
    grammar = read_grammar(arguments.grammar) if arguments.grammar else None
    output = options.output_folder(arguments, _RESULTS)
    folders = dict(zip(_names(arguments.probabilities), arguments.probabilities, strict=True))
    decoded = {
        name: decode_surgeries(surgeries, path, grammar, arguments.seed)
        for name, path in folders.items()
    }
    results = {name: summarise(rows) for name, rows in decoded.items()}
    with output.writing() as folder:
        summary = {"cross_validated": grammar is None, "probabilities": results}
        write_json(folder / _RESULTS[0], summary)
        write_report(folder / _RESULTS[1], results, decoded)
    for name, found in results.items():
        print(f"Probabilities: {name}, for {found['surgeries']} of {len(surgeries)} surgeries")
        options.print_table(found["methods"], found["methods"][ONLINE])
    print(f"The report is {output.path / _RESULTS[1]}")
