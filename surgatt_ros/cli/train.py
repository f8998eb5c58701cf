"""Train or fine-tune a model. Repeat the command to resume a run that was killed."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from surgatt_ros.cli.common import options
from surgatt_ros.cli.common.options import DEFAULT, positive
from surgatt_ros.errors import SettingError
from surgatt_ros.networks.devices import DEVICES
from surgatt_ros.training.presets import GAP_SAMPLINGS, INTENT_SCHEDULE, INTENT_SIZES, PRESETS
from surgatt_ros.training.schedule import Schedule

if TYPE_CHECKING:
    from surgatt_ros.data.files.models import ModelFolder

_MODEL = ("manifest.json", "weights.safetensors")
_RUN = ("checkpoint.*", "curves.*", "pairs_*.pt", "fold_[0-9]*")
_TERMS = "AGPL-3.0, and the terms of its training data."


def configure(parser: ArgumentParser) -> None:
    add = options.subcommands(parser)
    commands = detector, tracker, intent = (
        add("detector", _detector),
        add("tracker", _tracker),
        add("intent", _intent),
    )
    for command in (detector, tracker):
        command.add_argument("data", type=Path, help="a data set, with images/ and labels/")
        command.add_argument("--preset", choices=PRESETS, default="fast", help=DEFAULT)
        options.add_fps(command)
    intent.add_argument("data", type=Path, help="a CSV with image, video and intention")
    for command in commands:
        options.add_out(command, "the model folder")
        what = "a model folder to start from, or `bundled`"
        command.add_argument(
            "--from", dest="start", metavar="MODEL", required=command is tracker, help=what
        )
        command.add_argument("--epochs", type=positive, help="stop after so many")
        command.add_argument("--minutes", type=positive, help="stop after so long")
        command.add_argument("--batch-size", type=options.positive_count, help="in each process")
        command.add_argument("--learning-rate", type=positive)
        command.add_argument("--seed", type=options.count, default=0)
        command.add_argument("--device", choices=DEVICES, default="auto")
        command.add_argument(
            "--workers", type=options.count, default=0, help="processes that load frames"
        )
        command.add_argument("--terms", help="of use, for the manifest (default: those of --from)")
    for command in (detector, intent):
        what = "ResNet-18 weights: `imagenet` downloads them once; or a safetensors file; or `none`"
        command.add_argument("--pretrained", default="imagenet", help=what + DEFAULT)
    tracker.add_argument(
        "--pairs", type=options.positive_count, help="to draw (default: two a frame)"
    )
    tracker.add_argument("--top-m", type=options.count, default=5, help="Table 4" + DEFAULT)
    tracker.add_argument("--gaps", choices=GAP_SAMPLINGS, help="Table 5 (default: the preset's)")
    intent.add_argument("--architecture", choices=INTENT_SIZES, default="rendezvous", help=DEFAULT)
    intent.add_argument("--input-size", type=int, nargs=2, metavar=("W", "H"))
    intent.add_argument("--weighted-loss", action="store_true", help="favour the rare intentions")
    intent.add_argument(
        "--tools", type=Path, help="a tools.csv, for Rendezvous's instrument branch"
    )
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


def _prepare(arguments: Namespace, kind: str) -> "tuple[ModelFolder | None, str]":
    """Check the output folder. Return the model to start from, and the new model's terms."""
    from surgatt_ros.data.files.models import ModelFolder
    from surgatt_ros.data.files.resources import bundled_model

    start = None
    if arguments.start:
        start = ModelFolder.open(
            bundled_model(kind) if arguments.start == "bundled" else Path(arguments.start), kind
        )
    if arguments.overwrite and "WORLD_SIZE" in os.environ:
        raise SettingError("Under torchrun, give a new --out instead of --overwrite.")
    # A checkpoint with no model beside it is a run to resume, and no result.
    results = _MODEL + _RUN * arguments.overwrite
    output = options.output_folder(arguments, results, start.path / _MODEL[0] if start else None)
    output.create()
    return start, arguments.terms or (start.manifest.get("terms") if start else None) or _TERMS


def _detector(arguments: Namespace) -> None:
    """Stage one: the proposal detector."""
    from surgatt_ros.data.labels.attention import read_training_set
    from surgatt_ros.training.attention.runs import train_detector

    data, preset = read_training_set(arguments.data, arguments.fps), PRESETS[arguments.preset]
    start, terms = _prepare(arguments, "attention")
    schedule = _schedule(arguments, preset.detector_schedule, start is not None)
    train_detector(
        data,
        arguments.out,
        preset,
        schedule,
        start=start,
        pretrained=arguments.pretrained,
        terms=terms,
    )
    print(f"The detector is in {arguments.out}. Next: surgatt train tracker --from {arguments.out}")


def _tracker(arguments: Namespace) -> None:
    """Stage two: rerank and refinement, with the detector frozen."""
    from surgatt_ros.data.labels.attention import read_training_set
    from surgatt_ros.training.attention.runs import train_tracker

    data, preset = read_training_set(arguments.data, arguments.fps), PRESETS[arguments.preset]
    start, terms = _prepare(arguments, "attention")
    assert start is not None
    recipe = replace(
        preset.tracker,
        gaps=arguments.gaps or preset.tracker.gaps,
        losses=replace(preset.tracker.losses, top_m=arguments.top_m),
    )
    schedule = _schedule(arguments, preset.tracker_schedule, bool(start.manifest.get("tracker")))
    train_tracker(
        data, arguments.out, recipe, schedule, start=start, pairs=arguments.pairs, terms=terms
    )
    print(f"The model is in {arguments.out}.")


def _intent(arguments: Namespace) -> None:
    """The frame classifier of intentions."""
    from surgatt_ros.data.files.models import check_input_size
    from surgatt_ros.data.labels.attention import read_tools
    from surgatt_ros.data.labels.intentions import read_intent_frames
    from surgatt_ros.training.intent import IntentRecipe, train_intent

    frames = read_intent_frames(arguments.data)
    tools = read_tools(arguments.tools) if arguments.tools else {}
    try:
        size = check_input_size(arguments.input_size) if arguments.input_size else None
    except ValueError as error:
        raise SettingError(f"--input-size: {error}.") from error
    start, terms = _prepare(arguments, "intent")
    architecture = start.manifest["architecture"] if start else arguments.architecture
    size = size or (start.manifest["input_size"] if start else INTENT_SIZES[architecture])
    names = {image: [name for name, _ in boxes] for image, boxes in tools.items()}
    recipe = IntentRecipe(
        architecture, size, arguments.weighted_loss, arguments.pretrained, names, start
    )
    schedule = _schedule(arguments, INTENT_SCHEDULE, start is not None)
    options.print_table(
        train_intent(frames, arguments.out, recipe, schedule, folds=arguments.folds, terms=terms)
    )
    print(f"The model is in {arguments.out}.")
