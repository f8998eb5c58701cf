"""Train or fine-tune a model. Repeat the command to resume a run that was killed."""

import shlex
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from surgatt_ros.cli.common import options
from surgatt_ros.cli.common.options import DEFAULT, positive
from surgatt_ros.cli.common.resuming import PROGRESS, add_run_options, starting_model, training
from surgatt_ros.errors import SettingError
from surgatt_ros.training.intent.recipe import (
    INPUT_SIZES,
    PAPER_ARCHITECTURES,
    SCHEDULE,
    IntentRecipe,
)
from surgatt_ros.training.presets import GAP_SAMPLINGS, PRESETS
from surgatt_ros.training.schedule import Schedule

_MODEL = ("manifest.json", "weights.safetensors", *PROGRESS)
_TABLE = ("results.json", "report.html", "probabilities")


def configure(parser: ArgumentParser) -> None:
    """Add a subcommand for each thing that can be trained."""
    add = options.subcommands(parser)
    commands = detector, tracker, intent = (
        add("detector", _detector),
        add("tracker", _tracker),
        add("intent", _intent),
    )
    table = add("table", _table)
    table.add_argument("cholect50", type=Path, help="a CholecT50 folder, with labels/ and videos/")
    options.add_out(table)
    for command in (detector, tracker):
        command.add_argument("data", type=Path, help="a data set, with images/ and labels/")
        command.add_argument("--preset", choices=PRESETS, default="fast", help=DEFAULT)
        options.add_fps(command)
    intent.add_argument("data", type=Path, help="a CSV with image, video, intention and second")
    for command in commands:
        options.add_out(command, "the model folder")
        what = "a model folder to start from, or `bundled`"
        command.add_argument(
            "--from", dest="start", metavar="MODEL", required=command is tracker, help=what
        )
        command.add_argument("--terms", help="of use, for the manifest (default: those of --from)")
    for command in (*commands, table):
        add_run_options(command)
        command.add_argument("--epochs", type=positive, help="stop after so many")
        command.add_argument("--minutes", type=positive, help="stop after so long")
        command.add_argument("--batch-size", type=options.positive_count, help="in each process")
        command.add_argument("--learning-rate", type=positive)
        command.add_argument(
            "--workers", type=options.count, default=0, help="processes that load frames"
        )
    for command in (detector, intent, table):
        what = "backbone weights: `imagenet` downloads them once; or a safetensors file; or `none`"
        what += "; or `detector`, the bundled one's, for `light`" * (command is intent)
        command.add_argument("--pretrained", default="imagenet", help=what + DEFAULT)
    what = "the share of made-up frames, with drawn and pasted instruments on any background"
    detector.add_argument("--collage", type=options.share, default=0.0, help=what + DEFAULT)
    tracker.add_argument(
        "--pairs", type=options.positive_count, help="to draw (default: two a frame)"
    )
    tracker.add_argument("--top-m", type=options.count, default=5, help="Table 4" + DEFAULT)
    tracker.add_argument("--gaps", choices=GAP_SAMPLINGS, help="Table 5 (default: the preset's)")
    intent.add_argument("--architecture", choices=INPUT_SIZES, default="rendezvous", help=DEFAULT)
    for command in (intent, table):
        command.add_argument("--input-size", type=int, nargs=2, metavar=("W", "H"))
    intent.add_argument("--weighted-loss", action="store_true", help="favour the rare intentions")
    intent.add_argument("--tools", type=Path, help="a tools.csv, for the instrument branch")
    intent.add_argument(
        "--folds",
        type=int,
        default=0,
        choices=(0, *range(2, 11)),
        metavar="K",
        help="first cross-validate over surgeries",
    )


def _schedule(arguments: Namespace, default: Schedule, fine_tuning: bool) -> Schedule:
    limited = arguments.epochs or arguments.minutes
    return replace(
        default,
        epochs=arguments.epochs if limited else default.epochs,
        minutes=arguments.minutes,
        batch_size=arguments.batch_size or default.batch_size,
        learning_rate=arguments.learning_rate or default.learning_rate / (5 if fine_tuning else 1),
        seed=arguments.seed,
        device=arguments.device,
        workers=arguments.workers,
    )


def _input_size(arguments: Namespace, default: tuple[int, int]) -> tuple[int, int]:
    from surgatt_ros.data.files.models import check_input_size

    try:
        return check_input_size(arguments.input_size or default)
    except ValueError as error:
        raise SettingError(f"--input-size: {error}.") from error


def _detector(arguments: Namespace) -> None:
    """Stage one: the proposal detector."""
    from surgatt_ros.data.labels.attention import read_training_set
    from surgatt_ros.training.attention.runs import train_detector
    from surgatt_ros.training.fingerprints import of_training_set

    data, preset = read_training_set(arguments.data, arguments.fps), PRESETS[arguments.preset]
    start, terms = starting_model(arguments, "attention")
    schedule = _schedule(arguments, preset.detector_schedule, start is not None)
    with training(arguments, _MODEL, of_training_set(data), start) as work:
        train_detector(
            data,
            work.new,
            preset,
            schedule,
            start=start,
            pretrained=arguments.pretrained,
            terms=terms,
            collage_share=arguments.collage,
        )
    second = ("train", "tracker", arguments.data, "--from", arguments.out)
    same = ("--preset", arguments.preset, "--fps", f"{arguments.fps:g}")
    words = map(str, (*second, *same, "--out", f"{arguments.out}_tracker"))
    print(f"The detector is in {arguments.out}. Next: surgatt {shlex.join(words)}")


def _tracker(arguments: Namespace) -> None:
    """Stage two: rerank and refinement, with the detector frozen."""
    from surgatt_ros.data.labels.attention import read_training_set
    from surgatt_ros.training.attention.runs import train_tracker
    from surgatt_ros.training.fingerprints import of_training_set

    data, preset = read_training_set(arguments.data, arguments.fps), PRESETS[arguments.preset]
    start, terms = starting_model(arguments, "attention")
    assert start is not None
    recipe = replace(
        preset.tracker,
        gaps=arguments.gaps or preset.tracker.gaps,
        losses=replace(preset.tracker.losses, top_m=arguments.top_m),
    )
    schedule = _schedule(arguments, preset.tracker_schedule, bool(start.manifest.get("tracker")))
    with training(arguments, _MODEL, of_training_set(data), start) as work:
        train_tracker(
            data, work.new, recipe, schedule, start=start, pairs=arguments.pairs, terms=terms
        )
    print(f"The model is in {arguments.out}.")


def _intent(arguments: Namespace) -> None:
    """The frame classifier of intentions."""
    from surgatt_ros.data.labels.attention import read_tools
    from surgatt_ros.data.labels.intentions import read_intent_frames
    from surgatt_ros.training.fingerprints import of_intent_frames
    from surgatt_ros.training.intent.runs import beats_guessing, train_intent

    frames = read_intent_frames(arguments.data)
    tools = read_tools(arguments.tools) if arguments.tools else {}
    start, terms = starting_model(arguments, "intent")
    architecture = start.manifest["architecture"] if start else arguments.architecture
    usual = start.manifest["input_size"] if start else INPUT_SIZES[architecture]
    size = _input_size(arguments, usual)
    names = {image: [t.name for t in found if t.name] for image, found in tools.items()}
    recipe = IntentRecipe(
        architecture, size, arguments.weighted_loss, arguments.pretrained, names, start
    )
    schedule = _schedule(arguments, SCHEDULE, start is not None)
    with training(arguments, _MODEL, of_intent_frames(frames, names), start) as work:
        scores = train_intent(
            frames, work.new, recipe, schedule, folds=arguments.folds, terms=terms
        )
    options.print_table(scores)
    if arguments.folds and not beats_guessing(scores):
        print("It is no better than guessing on a new surgery, so the node will say unknown.")
    print(f"The model is in {arguments.out}.")


def _table(arguments: Namespace) -> None:
    """Train Tripnet, RiT and Rendezvous on each fold, and score them as in the paper's Table II."""
    from surgatt_ros.data.files.text import read_text, write_json, write_text
    from surgatt_ros.evaluation.intent.decoders import decode_surgeries, summarise
    from surgatt_ros.evaluation.intent.report import table_two, write_report
    from surgatt_ros.training.fingerprints import of_intent_frames
    from surgatt_ros.training.intent.table import CholecPi, predict_folds
    from surgatt_ros.training.loop import is_leader

    data = CholecPi(arguments.cholect50)
    sizes = {name: _input_size(arguments, INPUT_SIZES[name]) for name in PAPER_ARCHITECTURES}
    recipes = {
        name + suffix: IntentRecipe(name, size, bool(suffix), arguments.pretrained, data.tools)
        for name, size in sizes.items()
        for suffix in ("", "_weighted")
    }
    with training(arguments, _TABLE, of_intent_frames(data.frames, data.tools)) as work:
        predict_folds(data, recipes, _schedule(arguments, SCHEDULE, False), work.scratch)
        if not is_leader():
            return
        seed = arguments.seed
        decoded = {
            name: decode_surgeries(data.surgeries, work.scratch / name, None, seed, fit=False)
            for name in recipes
        }
        results = {name: summarise(rows) for name, rows in decoded.items()}
        write_json(work.new / _TABLE[0], {"cross_validated": True, "probabilities": results})
        write_report(work.new / _TABLE[1], results, decoded)
        for path in (path for name in recipes for path in (work.scratch / name).glob("[!.]*")):
            write_text(work.new / _TABLE[2] / path.parent.name / path.name, read_text(path))
    options.print_table(table_two(results))
    print(f"The report is {arguments.out / _TABLE[1]}")
