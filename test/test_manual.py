"""The manual's links lead somewhere, and its commands are ones that exist."""

import re
import shlex
from pathlib import Path

import pytest

from surgatt_ros.cli.main import build_parser
from surgatt_ros.sim.scene.scenario import Scenario

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.is_file(), (page.name, name)
            assert not anchor or anchor in anchors(target), (page.name, name, anchor)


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


def test_example_scenario_loads(tmp_path):
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/simulation.md").read_text(), re.DOTALL)
    (tmp_path / "mine.yaml").write_text(text)
    assert Scenario.load(str(tmp_path / "mine.yaml")).smoke_at(6) == 0.25


def test_every_hazard_names_a_test_that_exists():
    named = re.findall(r"`(test_\w+)` \|", (ROOT / "docs/safety.md").read_text())
    tests = "".join(path.read_text() for path in ROOT.glob("test/**/test_*.py"))
    assert named
    assert [name for name in named if f"def {name}(" not in tests] == []


def test_architecture_has_a_line_for_every_folder():
    page = (ROOT / "docs/architecture.md").read_text()
    folders = {path.parent.name for path in ROOT.glob("surgatt_ros/*/**/__init__.py")}
    assert folders == set(re.findall(r"^ *(\w+)/ ", page, re.MULTILINE))
