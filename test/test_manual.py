"""The manual's links lead somewhere, and its commands are ones that exist."""

import re
import shlex
from argparse import _SubParsersAction
from pathlib import Path

import pytest

from surgatt_ros.cli.main import build_parser
from surgatt_ros.sim.scene.scenario import Scenario

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.is_file(), name
        assert not anchor or anchor in anchors(target), (name, anchor)


@pytest.mark.parametrize(
    "line",
    [
        line
        for p in PAGES
        for line in re.findall(r"^surgatt (.*)", p.read_text().replace("\\\n", ""), re.MULTILINE)
    ],
)
def test_command_is_understood(line):
    assert build_parser().parse_args(shlex.split(line, comments=True)).run


def leaves(parser):
    groups = [action for action in parser._actions if isinstance(action, _SubParsersAction)]
    inner = [leaf for group in groups for p in group.choices.values() for leaf in leaves(p)]
    return inner or [parser]


def test_each_commands_help_ends_in_an_example_of_it():
    root = build_parser()
    for command in leaves(root):
        examples = re.split(r"\nexamples?:\n", command.format_help())[1].splitlines()
        assert examples, command.prog
        for line in examples:
            assert root.parse_args(shlex.split(line)[1:]).run is command.get_default("run")


def test_troubleshooting_quotes_what_the_program_says():
    sources = [path for kind in ("py", "js") for path in ROOT.glob(f"surgatt_ros/**/*.{kind}")]
    said = "".join(path.read_text() for path in sources)
    seen = re.findall(r"^\| (.*?) \|", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    quoted = {words for cell in seen for words in cell.split("`")[1::2]}
    of_the_shell = {"surgatt: command not found", "ros2: command not found"}
    assert {words for words in quoted if words not in said} == of_the_shell


def test_example_scenario_loads(tmp_path):
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/simulation.md").read_text(), re.DOTALL)
    (tmp_path / "mine.yaml").write_text(text)
    assert Scenario.load(str(tmp_path / "mine.yaml")).smoke_at(6) == 0.25


def test_every_hazard_names_a_test_that_exists():
    named = re.findall(r"`(test_\w+)` \|", (ROOT / "docs/safety.md").read_text())
    tests = "".join(path.read_text() for path in ROOT.glob("test/**/test_*.py"))
    assert named
    assert [name for name in named if f"def {name}(" not in tests] == []


def test_benchmarks_page_names_every_benchmark_and_no_other():
    named = set(re.findall(r"benchmarks/(\w+)\.py", (ROOT / "docs/benchmarks.md").read_text()))
    assert {path.stem for path in ROOT.glob("benchmarks/*.py")} ^ named == {"browser", "figures"}


def test_architecture_has_a_line_for_every_folder():
    page = (ROOT / "docs/architecture.md").read_text()
    folders = {path.parent.name for path in ROOT.glob("surgatt_ros/*/**/__init__.py")}
    assert folders == set(re.findall(r"^ *(\w+)/ ", page, re.MULTILINE))
