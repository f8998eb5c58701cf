"""What the manuals of releases 0.1.0 and 0.2.0 show keeps working.

`manuals/` holds their commands, examples, names and bundled files. Never change those. `v1_config`
has only the files that 0.2.0 changed. That the commands also run is for each command's own tests.
"""

import re
import runpy
import shlex
import shutil
import tomllib
from argparse import _SubParsersAction
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from pydantic import ValidationError
from rendering import write_video

from surgatt_ros.cli.main import build_parser
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import Reason
from surgatt_ros.data import topics
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.settings import nest
from surgatt_ros.sim.scene.scenario import Scenario

ROOT = Path(__file__).parents[2]
MANUALS = Path(__file__).with_name("manuals")
NAMES = yaml.safe_load((MANUALS / "names.yaml").read_text())
LEFT_TO_THE_LAB = {"robot": "lbr_med7", "trocar_m": [0.75, 0.0, 0.5]}


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", (MANUALS / "examples.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def settings():
    """Today's class for each heading of the reference."""
    pytest.importorskip("rclpy")
    tables = runpy.run_path(str(ROOT / "scripts/reference.py"))
    return tables["NODES"] | tables["FILES"]


def test_commands_are_understood():
    parser = build_parser()
    for line in (MANUALS / "commands.txt").read_text().splitlines():
        print(line)  # The last one that is printed is the one that failed.
        assert parser.parse_args(shlex.split(line)[1:]).run


def options_of(parser):
    for action in parser._actions:
        yield from action.option_strings
        if isinstance(action, _SubParsersAction):
            yield from (name for inner in action.choices.values() for name in options_of(inner))


def test_options_of_the_prose_exist():
    assert set(NAMES["options"]) <= set(options_of(build_parser()))


@pytest.mark.slow
def test_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "surgery.mp4", frames=2)
    for example in examples("python"):
        exec(example, {})
    printed = capsys.readouterr().out
    assert "dissect_cystic_duct" in printed
    assert "TRACKING" in printed


def test_parameters_are_accepted_or_retired(settings):
    refused = []
    for heading, defaults in NAMES["parameters"].items():
        for part in heading.split(" and "):
            for name, default in defaults.items():
                try:
                    settings[part].model_validate({name: default})
                except ValidationError as error:
                    causes = {one["type"] for one in error.errors() if one["loc"][:1] == (name,)}
                    if "extra_forbidden" in causes or (causes and default is not None):
                        refused.append((part, name))
    assert refused == []


def test_topics_services_and_reason_codes_keep_their_meaning():
    assert NAMES["topics"].items() <= {name: t.type for name, t in topics.GRAPH.items()}.items()
    assert set(NAMES["services"]) <= {topics.RESET_SERVICE, *topics.ORDER_SERVICES.values()}
    assert NAMES["reasons"].items() <= {int(reason): reason.name for reason in Reason}.items()


def test_executables_and_modules_exist():
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    for name in NAMES["executables"]:
        module, _, function = scripts[name].partition(":")
        assert f"\ndef {function}(" in Path(find_spec(module).origin).read_text(), name
    for name in NAMES["modules"]:
        module = find_spec(f"surgatt_ros.{name}")
        assert module, name
        if module.submodule_search_locations:
            assert find_spec(f"{module.name}.__main__"), name
        else:
            assert '__name__ == "__main__"' in Path(module.origin).read_text(), name


def test_launch_files_and_their_arguments_exist():
    """By their source, since only a full ROS 2 can import them. `test/launch` runs them."""
    files = [ROOT / f"launch/{name}.launch.py" for name in NAMES["launch_files"]]
    files += ROOT.glob("surgatt_ros/nodes/launch/*.py")
    source = "".join(path.read_text() for path in files)
    assert [name for name in NAMES["launch_arguments"] if f'"{name}"' not in source] == []


def test_parameter_files_load(settings, tmp_path):
    files = [*MANUALS.glob("*_config/*.yaml"), *MANUALS.glob("*_config/holders/*.yaml")]
    for number, text in enumerate(examples("yaml")):
        if "ros__parameters" in text:
            files.append(tmp_path / f"{number}.yaml")
            files[-1].write_text(text)
    for path in files:
        nodes = set(re.findall(r"^/\*\*/(\w+):", path.read_text(), re.MULTILINE))
        assert nodes, path
        for node in nodes:
            given = nest(read_parameters([path], node))
            if given.get("output") == "velocity":  # As that preset's comment asks.
                given["allow_unguarded_velocity"] = True
            lab = LEFT_TO_THE_LAB if node in ("planner", "holder") else {}
            settings[node].parse(lab | given, f"{path}: {node}:")


def test_scenarios_load(tmp_path):
    texts = [path.read_text() for path in MANUALS.glob("*_config/scenarios/*.yaml")]
    texts += [text for text in examples("yaml") if "duration_s" in text]
    assert len(texts) == 16
    for text in texts:
        (tmp_path / "mine.yaml").write_text(text)
        scenario = Scenario.load(str(tmp_path / "mine.yaml"))
        assert scenario.duration_s == yaml.safe_load(text)["duration_s"]


def test_robots_load(tmp_path):
    shutil.copytree(MANUALS, tmp_path, dirs_exist_ok=True)
    (tmp_path / "urdf").symlink_to(ROOT / "urdf")
    files = list(tmp_path.glob("*_config/robots/*.yaml"))
    assert len(files) == 8
    for path in files:
        assert list(Robot(str(path)).joint_names) == list(
            yaml.safe_load(path.read_text())["joints"]
        )


def test_bundled_files_keep_their_names():
    for path in MANUALS.glob("v2_config/**/*.yaml"):
        assert (ROOT / "config" / path.relative_to(MANUALS / "v2_config")).is_file()
