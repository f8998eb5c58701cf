"""Bring in a model from elsewhere, or take one out."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from surgatt_ros.cli.common import options
from surgatt_ros.cli.common.resuming import TERMS


def configure(parser: ArgumentParser) -> None:
    """Add the subcommands `import` and `export`."""
    add = options.subcommands(parser)
    command, exporter = add("import", import_weights), add("export", export)
    exporter.add_argument(
        "--model", type=Path, help="an attention model (default: the bundled one)"
    )
    options.add_out(exporter, "the folder for the graphs")
    command.add_argument("weights", type=Path, help="an ultralytics .pt file")
    options.add_out(command, "the model folder")
    command.add_argument(
        "--attention-classes",
        nargs="+",
        metavar="NAME",
        help="the working instruments (default: all)",
    )
    command.add_argument(
        "--input-size",
        type=int,
        nargs=2,
        default=(640, 384),
        metavar=("W", "H"),
        help=options.DEFAULT,
    )
    command.add_argument("--terms", default=TERMS, help="of use, for the manifest")


def export(arguments: Namespace) -> None:
    """Write an attention model as ONNX, for TensorRT, and check it against PyTorch."""
    from surgatt_ros.attention.network.exporting import export_onnx
    from surgatt_ros.data.files.models import ModelFolder
    from surgatt_ros.data.files.resources import find_model

    folder = ModelFolder.open(find_model("attention", arguments.model), "attention")
    output = options.output_folder(arguments, ("trunk.onnx", "tail.onnx"))
    with output.writing() as out:
        error = export_onnx(folder, out)
    print(f"trunk.onnx and tail.onnx are in {output.path}. They match PyTorch within {error:.1g}.")


def import_weights(arguments: Namespace) -> None:
    """Turn ultralytics detection weights into a model folder."""
    from surgatt_ros.attention.network.importing import import_detector
    from surgatt_ros.data.files.models import MANIFEST, WEIGHTS, save_model

    output = options.output_folder(arguments, (MANIFEST, WEIGHTS), arguments.weights)
    network = import_detector(
        arguments.weights, tuple(arguments.input_size), arguments.attention_classes
    )
    with output.writing() as out:
        save_model(out, network.spec.manifest() | {"terms": arguments.terms}, network.state_dict())
    print(
        f"{output.path} follows its top box of {', '.join(network.spec.attention_classes)}. "
        "To add the rerank and refine steps, give it to `surgatt train tracker` as --from."
    )
