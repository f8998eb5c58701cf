"""Learn, fit, draw and apply activity grammars."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from surgatt_ros.cli.common import options
from surgatt_ros.errors import InputError, SurgattError

_ADIOS = {"eta": float, "alpha": float, "window": int, "bootstrap": float}
_FORMATS = (".svg", ".png", ".pdf", ".dot", ".gv")
_DRAWN = rb'fill(color)?="#(f8c8dc|c9b6e4)"'  # The nodes' colours, in SVG or DOT.
_PARSED = rb"\Asecond,intention,grammatical"
_SEGMENTS = "a CSV with video, intention, start_s, end_s"
_GRAMMAR = "a file, or `cholecystectomy` or `cholecystectomy_whole`"


def configure(parser: ArgumentParser) -> None:
    """Add the subcommands and their options."""
    add = options.subcommands(parser)
    command = add("segments", segments)
    command.add_argument("triplets", type=Path, help="a folder of <video>.csv with true triplets")
    options.add_out(command, "the CSV of segments")

    command = add("learn", learn)
    command.add_argument("segments", type=Path, help=_SEGMENTS)
    options.add_out(command, "the grammar file")
    command.add_argument("--label-column", default="intention", help="the labels" + options.DEFAULT)
    command.add_argument("--surgeries", type=int, metavar="N", help="use N of them, at random")
    command.add_argument("--seed", type=options.count, default=0, help="for that choice")
    for name, kind in _ADIOS.items():
        command.add_argument(f"--{name}", type=kind, help=f"ADIOS's {name} (default: the paper's)")

    command = add("fit", fit)
    command.add_argument("grammar", type=Path, help=_GRAMMAR)
    command.add_argument("segments", type=Path, help=_SEGMENTS)
    command.add_argument(
        "probabilities", type=Path, help="a folder of the classifier's <video>.csv"
    )
    options.add_out(command, "the fitted grammar file")

    command = add("draw", draw)
    command.add_argument("grammar", type=Path, nargs="?", help="(default: the bundled one)")
    options.add_out(command, f"a {', '.join(_FORMATS)} file")

    command = add("parse", parse)
    command.add_argument("grammar", type=Path, help=_GRAMMAR)
    command.add_argument(
        "probabilities", type=Path, help="a CSV with second, and each intention or triplet"
    )
    options.add_out(command, "a CSV, with a row for each row")
    command.add_argument("--online", action="store_true", help="use only the rows so far")
    command.add_argument(
        "--exact", action="store_true", help="the paper's method, with no way off the grammar"
    )


def segments(arguments: Namespace) -> None:
    """Turn true triplets into the segments of a whole cholecystectomy."""
    from surgatt_ros.data.files.tables import table_writer
    from surgatt_ros.data.labels.intentions import read_true_triplets

    paths = sorted(arguments.triplets.glob("*.csv"))
    if not paths:
        raise InputError(f"{arguments.triplets} is not a folder with a <video>.csv in it.")
    options.check_output_file(arguments, *paths)
    surgeries = [read_true_triplets(path) for path in paths]
    with table_writer(arguments.out, ("video", "fold", "intention", "start_s", "end_s")) as write:
        for surgery in surgeries:
            for part in surgery.segments:
                write([surgery.video, surgery.fold, part.intention, part.start_s, part.end_s])
    print(f"The segments of {len(surgeries)} surgeries, each its own fold: {arguments.out}")


def learn(arguments: Namespace) -> None:
    """Induce a grammar from labelled segments, with ADIOS."""
    from surgatt_ros.data.labels.intentions import read_segments
    from surgatt_ros.intent.grammar.adios import AdiosSettings
    from surgatt_ros.intent.grammar.file import write_grammar
    from surgatt_ros.intent.grammar.learning import learn_grammar, sample_surgeries

    given = {name: value for name in _ADIOS if (value := getattr(arguments, name)) is not None}
    settings = AdiosSettings.parse(given, "Option")
    surgeries = read_segments(arguments.segments, arguments.label_column)
    options.check_output_file(arguments, arguments.segments)
    chosen = sample_surgeries(surgeries, arguments.surgeries, arguments.seed)
    grammar = learn_grammar(chosen, settings).knowing(
        label for s in surgeries for label in s.sentence
    )
    write_grammar(grammar, arguments.out)
    print(
        f"{len(grammar.rules)} rules over {len(grammar.labels)} intentions, "
        f"from {len(chosen)} surgeries: {arguments.out}"
    )


def fit(arguments: Namespace) -> None:
    """Learn how a classifier errs and how far to trust it, and store that with a grammar."""
    from surgatt_ros.data.labels.intentions import read_outputs, read_segments
    from surgatt_ros.intent.decoding.fitting import fit_decoder
    from surgatt_ros.intent.grammar.file import read_grammar, write_grammar

    grammar, surgeries = read_grammar(arguments.grammar), read_segments(arguments.segments)
    options.check_output_file(arguments, arguments.segments, *arguments.probabilities.glob("*.csv"))
    outputs = read_outputs(arguments.probabilities, surgeries, grammar.labels)
    write_grammar(fit_decoder(grammar, outputs), arguments.out)
    print(f"Fitted on {len(outputs)} of {len(surgeries)} surgeries: {arguments.out}")


def draw(arguments: Namespace) -> None:
    """Draw a grammar as an And-Or graph."""
    from surgatt_ros.data.files.outputs import replacing
    from surgatt_ros.drawing.grammar import and_or_graph
    from surgatt_ros.intent.grammar.file import bundled_grammar, read_grammar

    path, suffix = arguments.grammar or bundled_grammar(), arguments.out.suffix.lower()
    grammar = read_grammar(path)
    if suffix not in _FORMATS:
        raise InputError(f"--out must end in one of {', '.join(_FORMATS)}.")
    options.check_output_file(arguments, path, own=_DRAWN)
    graph = and_or_graph(grammar.rules_of)
    is_text = suffix in (".dot", ".gv")
    if not (is_text or shutil.which("dot")):
        raise SurgattError(
            "Drawing needs Graphviz: sudo apt install graphviz. Or write a .dot file."
        )
    with replacing(arguments.out) as partial:
        partial.write_bytes(graph.source.encode() if is_text else graph.pipe(format=suffix[1:]))
    print(arguments.out)


def parse(arguments: Namespace) -> None:
    """Label each row of a classifier's probabilities or triplets through a grammar."""
    from surgatt_ros.data.files.tables import table_writer
    from surgatt_ros.data.labels.intentions import read_probabilities
    from surgatt_ros.intent.decoding import parsing
    from surgatt_ros.intent.decoding.online import online_decoder
    from surgatt_ros.intent.grammar.file import read_grammar

    grammar = read_grammar(arguments.grammar)
    table = read_probabilities(arguments.probabilities, grammar.labels)
    options.check_output_file(arguments, arguments.grammar, arguments.probabilities, own=_PARSED)
    columns = ["second", "intention", "grammatical"]
    rows: list[list[object]]
    if arguments.online:
        columns += ["confidence", "next_intention", "next_confidence"]
        decoder = online_decoder(grammar, arguments.exact)
        rows = []
        for now in map(decoder.update, table.rows, table.seconds):
            following = [now.next_label, round(now.next_confidence, 4)]
            rows.append([now.label, int(now.grammatical), round(now.confidence, 4), *following])
    else:
        if arguments.exact:
            result = parsing.parse_exactly(grammar, table.values)
        else:
            result = parsing.parse(grammar, table.rows, table.seconds)
        rows = [
            [label, int(on)] for label, on in zip(result.labels, result.grammatical, strict=True)
        ]
        print(f"Sentence: {' '.join(result.sentence)}")
        print(f"Parse tree: {result.tree or 'none, because the sentence leaves the grammar'}")
    with table_writer(arguments.out, columns) as write:
        for index in table.order:
            second = float(table.seconds[index])
            write([int(second) if second.is_integer() else second, *rows[index]])
