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
    [line for p in PAGES for line in re.findall(r"^surgatt (.*)", p.read_text(), re.MULTILINE)],
)
def test_command_is_understood(line):
    assert build_parser().parse_args(shlex.split(line, comments=True)).run


def test_example_scenario_loads(tmp_path):
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/simulation.md").read_text(), re.DOTALL)
    (tmp_path / "mine.yaml").write_text(text)
    assert Scenario.load(str(tmp_path / "mine.yaml")).smoke_at(6) == 0.25
