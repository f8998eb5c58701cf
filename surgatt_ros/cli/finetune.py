"""Adapt the attention model to your own frames, and score it beside the old one."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from surgatt_ros.cli.common import options
from surgatt_ros.cli.common.options import DEFAULT, positive
from surgatt_ros.cli.common.resuming import add_run_options, starting_model, training
from surgatt_ros.training.presets import FINE_TUNING

_MODEL, _SCORES = ("manifest.json", "weights.safetensors"), ("results.json", "report.html")
_MIN_GAIN = 0.1  # A smaller one may be chance, and is not worth what the model forgets.
_COLUMNS = ("error_px", "error_interval_px", "median_px", "inside")
_VALIDITY = ("valid_with_box", "valid_when_empty")


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("data", type=Path, help="a data set, with images/ and labels/")
    options.add_out(parser, "the new model's folder")
    what = "the model folder to start from" + DEFAULT
    parser.add_argument("--from", dest="start", metavar="MODEL", default="bundled", help=what)
    what = "the most that it takes, roughly" + DEFAULT
    parser.add_argument("--minutes", type=positive, default=FINE_TUNING.minutes, help=what)
    parser.add_argument("--terms", help="of use, for the manifest (default: those of --from)")
    options.add_fps(parser)
    add_run_options(parser)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    """Train, score both models on the frames that were kept back, and write the better."""
    from surgatt_ros.attention.perception import Perception
    from surgatt_ros.attention.tracker import TrackerSettings
    from surgatt_ros.data.files.text import write_json
    from surgatt_ros.data.labels.attention import read_training_set
    from surgatt_ros.evaluation.attention.predictions import track_frames
    from surgatt_ros.evaluation.attention.report import write_report
    from surgatt_ros.evaluation.attention.scores import score_methods
    from surgatt_ros.training.attention.finetune import fine_tune, keep_back
    from surgatt_ros.training.fingerprints import of_training_set

    data = keep_back(read_training_set(arguments.data, arguments.fps))
    arguments.start = arguments.start or "bundled"
    start, terms = starting_model(arguments, "attention")
    assert start is not None
    chosen = {name: getattr(arguments, name) for name in ("minutes", "seed", "device")}
    with training(arguments, _MODEL + _SCORES, of_training_set(data), start) as work:
        print(
            f"Training on {len(data.train)} frames. {len(data.val)} more are kept back to check it."
        )
        trained = fine_tune(data, start, work.scratch, replace(FINE_TUNING, **chosen), terms)
        runs = {
            name: track_frames(
                Perception(TrackerSettings(model=str(path), device=arguments.device)),
                data.val,
                data.fps,
            )
            for name, path in (("old", start.path), ("new", trained))
        }
        methods = {name: [result.prediction for result in run] for name, run in runs.items()}
        results = {"split": "kept-back", **score_methods(data.val, methods, runs["new"], data.fps)}
        old, new = (results["methods"][name]["error_px"] for name in runs)
        results["written"] = "new" if new < (1 - _MIN_GAIN) * old else "old"
        better = trained if results["written"] == "new" else start.path
        for name in _MODEL:
            (work.new / name).write_bytes((better / name).read_bytes())
        write_json(work.new / _SCORES[0], results)
        write_report(work.new / _SCORES[1], results, data.val, methods, "new")
    options.print_table(results["methods"], _COLUMNS + _VALIDITY)
    if results["written"] == "old":
        print(f"The new model does not err {_MIN_GAIN:.0%} less, so the old one is kept.")
    print(f"The model and its {_SCORES[1]} are in {arguments.out}. Use it with --model.")
