"""Grammar files: NLTK's PCFG text, after a line `# surgatt: {json}` with the decoder's settings."""

import json
import logging
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from surgatt_ros.data.files.resources import share
from surgatt_ros.data.files.text import check_version, read_text, write_text
from surgatt_ros.data.labels.intentions import MAX_LABELS
from surgatt_ros.errors import GrammarError, SettingError
from surgatt_ros.intent.grammar.pcfg import Grammar, Node, Rule, Symbol, normalise
from surgatt_ros.intent.grammar.settings import DecoderSettings

FORMAT_VERSION = 3
SILENCE = "SIL"
MAX_BYTES = 2**20
_HEADER = re.compile(r"#\s*surgatt:(.*)")
_CODE = re.compile(r"""(?:[^#'"]|'[^']*'|"[^"]*"|['"])*""")  # Up to a comment.
_SUM_TOLERANCE = 0.011  # NLTK's, so that three rules of 0.33 pass.
_VERSION_2_DEFAULTS = {"evidence_per_s": 0.07, "steady_evidence_per_s": 1.0, "silence_s": 300.0}
_VERSION_1_TUNING = {
    "evidence_per_s": 0.45,
    "signal": 1.1,
    "drift_share": 0.88,
    "drift_s": 7.0,
    "prior_correction": 0.65,
    "switch_margin": 0.15,
}


def bundled_grammar(name: str = "cholecystectomy") -> Path:
    """The file of a grammar that comes with the package."""
    return share() / "models" / f"{name}.pcfg"


def read_grammar(path: Path) -> Grammar:
    """Read a file, or a bundled grammar by name. Raises GrammarError with the line and cause."""
    is_name = path.absolute().parent == Path.cwd() and not path.is_file()
    if is_name and bundled_grammar(path.name).is_file():
        path = bundled_grammar(path.name)
    rules: list[Rule] = []
    lines: list[int] = []
    decoder = DecoderSettings()
    start, pending = None, ""
    for number, line in enumerate(read_text(path, MAX_BYTES).splitlines(), start=1):
        place = f"{path}, line {number}:"
        if header := _HEADER.match(line.strip()):
            decoder = _read_header(path, place, header[1])
        line = (pending + _CODE.findall(line)[0]).strip()
        pending = line[:-1] if line.endswith("\\") else ""
        if line.startswith("%start"):
            start = Node(line.removeprefix("%start").strip())
        elif line and not pending:
            rules += _read_rules(place, line)
            lines += [number] * (len(rules) - len(lines))
    if not rules:
        raise GrammarError(f"{path} has no rules.")
    if start and all(rule.left != start for rule in rules):
        raise GrammarError(f"{path}: the start, {start.name}, has no rule.")
    _check(path, rules, lines)
    rules.sort(key=lambda rule: rule.left != start)
    grammar = Grammar(normalise(rules), decoder)
    if len(grammar.labels) > MAX_LABELS:
        raise GrammarError(f"{path} has more than the limit of {MAX_LABELS} intentions.")
    if decoder.errors and decoder.errors.labels != grammar.labels:
        raise GrammarError(
            f'{path} was fitted with other intentions. Set its "errors" to null, and fit it again.'
        )
    return grammar


def write_grammar(grammar: Grammar, path: Path) -> None:
    """Write the newest format. Raises GrammarError for what a file cannot hold."""
    header = {"format_version": FORMAT_VERSION, "decoder": grammar.decoder.model_dump()}
    lines = [f"# surgatt: {json.dumps(header)}"]
    for rule in grammar.rules:
        right = " ".join(map(_spell, rule.right))
        # With a fixed point, since NLTK reads no 1e-5.
        lines.append(f"{rule.left.name} -> {right} [{rule.probability:.10f}]")
    text = "\n".join(lines) + "\n"
    if len(text.encode()) > MAX_BYTES:
        raise GrammarError(f"{path} would pass the limit of 1 MiB. Use fewer intentions.")
    write_text(path, text)


def _spell(symbol: Symbol) -> str:
    if isinstance(symbol, Node):
        return symbol.name
    quote = '"' if "'" in symbol else "'"
    if quote in symbol or symbol == SILENCE or len(symbol.splitlines()) > 1:
        raise GrammarError(f"A grammar file cannot hold the label {symbol!r}. Rename it.")
    return quote + symbol + quote


def _read_header(path: Path, place: str, text: str) -> DecoderSettings:
    try:
        header = json.loads(text)
    except json.JSONDecodeError as error:
        raise GrammarError(f"{place} the settings are not JSON: {error.msg}.") from error
    check_version(path, header, FORMAT_VERSION)
    stored = header.get("decoder", {})
    if isinstance(stored, dict) and header["format_version"] < 2:
        stored = _from_version_1(place, stored)
    if isinstance(stored, dict) and header["format_version"] < 3:
        # It wrote its defaults out. Only a figure that was fitted or edited is a choice.
        stored = dict(item for item in stored.items() if item not in _VERSION_2_DEFAULTS.items())
    try:
        return DecoderSettings.parse(stored, f"{place} the setting")
    except SettingError as error:
        raise GrammarError(f"{error} Upgrade surgatt_ros if a newer one wrote it.") from error


def _from_version_1(place: str, stored: dict[str, Any]) -> dict[str, Any]:
    """Keep all but the tuning of that version's own filter, and name any of it that was edited."""
    if edited := [
        k for k, default in _VERSION_1_TUNING.items() if stored.get(k, default) != default
    ]:
        logging.getLogger(__name__).warning(
            f"warning: {place} retired, and no longer used: {', '.join(edited)}. "
            "`surgatt grammar fit` suits the decoder to a classifier."
        )
    return {name: value for name, value in stored.items() if name not in _VERSION_1_TUNING}


def _read_rules(place: str, line: str) -> list[Rule]:
    from nltk import grammar as nltk  # It takes a second to import.

    try:
        _, productions = nltk.read_grammar(line, nltk.standard_nonterm_parser, probabilistic=True)
    except ValueError as error:
        cause = str(error).splitlines()[-1][:100]
        raise GrammarError(f"{place} {cause}. A rule reads: S -> Node 'label' [0.5]") from error
    rules = []
    for production in productions:
        symbols = [s if isinstance(s, str) else Node(s.symbol()) for s in production.rhs()]
        right = tuple(symbol for symbol in symbols if symbol != SILENCE)  # It takes no frames.
        if not right or "" in right:
            raise GrammarError(f"{place} a rule needs at least one intention or node on its right.")
        rules.append(Rule(Node(production.lhs().symbol()), right, production.prob()))
    return rules


def _check(path: Path, rules: list[Rule], lines: list[int]) -> None:
    totals: dict[Node, float] = defaultdict(float)
    for rule in rules:
        totals[rule.left] += rule.probability
    ending: set[Node] = set()
    while more := {
        rule.left
        for rule in rules
        if rule.left not in ending
        and rule.probability > 0
        and all(isinstance(symbol, str) or symbol in ending for symbol in rule.right)
    }:
        ending |= more
    for rule, line in zip(rules, lines, strict=True):
        place, name = f"{path}, line {line}:", rule.left.name
        for symbol in rule.right:
            if isinstance(symbol, Node) and symbol not in totals:
                raise GrammarError(
                    f"{place} {symbol.name} has no rule. If it is a label, quote it."
                )
        if abs(totals[rule.left] - 1) > _SUM_TOLERANCE:
            raise GrammarError(f"{place} the rules of {name} sum to {totals[rule.left]:g}, not 1.")
    for rule, line in zip(rules, lines, strict=True):
        if rule.left not in ending:
            raise GrammarError(
                f"{path}, line {line}: {rule.left.name} never expands to labels alone."
            )
