"""The commands read parameter files without ROS. Here rclpy says what the files mean."""

import random
import sys

import pytest
import rclpy
from rclpy.context import Context

from surgatt_ros.data.files.parameters import ParameterFile, read_parameters
from surgatt_ros.errors import InputError
from surgatt_ros.nodes.common.base import BaseNode
from surgatt_ros.nodes.launch.domains import private_domain

NAMES = ("/**", "/*", "/**/planner", "/*/planner", "/left/*", "/left/**", "/**/left/*", "planner")
NAMES += ("/left/planner", "left/planner", "/right/planner", "/left/holder", "/left/left/planner")
VALUES = (
    "1",
    "-7",
    "010",
    "09",
    "0x1F",
    "1.0",
    "1e-3",
    "5.",
    ".5",
    "-.inf",
    "1_000",
    "1,5",
    "1:30",
)
VALUES += ("y", "No", "ON", "tRue", "'1'", '"on"', "!!str 2", "''", "~", "2025-06-15", "a b", "ä")
VALUES += ("[1, 2]", "[0.5, 1e3]", "[a, '1']", "[yes, off]")
REFUSED = (
    *(f"p: {{ros__parameters: {{{v}}}}}" for v in ("a: [0.5, 0]", "a: ", "a: &x 1, b: *x")),
    *(f"{name}: {{ros__parameters: {{a: 1}}}}" for name in ("my-node", "/p*", "/a//p", "/1/p")),
    *("p: {ros__parameters: {a: [[1], [2]]}}", "p:\n  ros__parameters:\n", "p: {a: 1}"),
    *("ros__parameters: {a: 1}", "p:\n\tros__parameters: {a: 1}"),
)


def by_ros(paths):
    context = Context()
    arguments = [word for path in paths for word in ("--params-file", str(path))]
    context.init(["--ros-args", *arguments], initialize_logging=False)
    try:
        node = rclpy.create_node(
            "planner",
            namespace="left",
            context=context,
            enable_rosout=False,
            start_parameter_services=False,
            automatically_declare_parameters_from_overrides=True,
        )
        found = {name: p.value for name, p in node.get_parameters_by_prefix("k").items()}
        node.destroy_node()
        return found
    finally:
        context.shutdown()


def test_random_files_mean_what_they_mean_to_a_node(tmp_path):
    rng, paths = random.Random(0), [tmp_path / "one.yaml", tmp_path / "two.yaml"]
    with private_domain():
        for _ in range(6):
            for path in paths:
                text = ""
                for name in rng.choices(NAMES, k=12):
                    lines = (
                        f"      n{rng.randrange(90)}: {rng.choice(VALUES)}\n" for _ in range(20)
                    )
                    text += f"{name}:\n  ros__parameters:\n    k:\n{''.join(lines)}"
                    text += f"      m: {{c: 1, d: {{e: {rng.random()}}}}}\n"
                    for number in rng.sample(range(30), 10):
                        text += f"    k.f{number}: {rng.choice(VALUES)}\n"
                path.write_text(text, "utf-8")
            file = ParameterFile(paths[1])
            file.set("planner", {f"k.w{n}": text for n, text in enumerate(VALUES)}, "left")
            file.write(paths[1])
            ours = read_parameters(paths, "planner", "left")
            each = by_ros(paths[:1]) | by_ros(paths[1:])
            theirs = {f"k.{name}": value for name, value in each.items()}
            assert {*map(repr, ours.items())} == {*map(repr, theirs.items())}


def test_later_file_wins_whatever_its_types_and_sections(tmp_path, monkeypatch):
    preset, lab = tmp_path / "preset.yaml", tmp_path / "lab.yaml"
    preset.write_text(
        "/**/holder: {ros__parameters: {joint_lag_s: 0.05, trocar_m: [0, 0, 1], rate_hz: 50}}\n"
        "holder: {ros__parameters: {robot: ecm, output: position}}"
    )
    later = {"joint_lag_s": [0.01, 0.02], "trocar_m": [0.0, 0.5, 1.0], "rate_hz": 62.5}
    later |= {"robot": "fr3", "output": "velocity"}
    lab.write_text(f"/**/holder: {{ros__parameters: {later}}}")
    assert read_parameters([preset, lab], "holder") == later
    files = ["--params-file", str(preset), "--params-file", str(lab)]
    monkeypatch.setattr(sys, "argv", ["node", "--ros-args", *files, "-p", "output:=trajectory"])
    with private_domain():
        rclpy.init(args=[*sys.argv, "--disable-external-lib-logs"])
        try:
            node = BaseNode("holder")
            found = node.own_parameters()
            node.destroy_node()
        finally:
            rclpy.shutdown()
    assert found == later | {"output": "trajectory"}


@pytest.mark.parametrize("text", REFUSED)
def test_what_a_node_refuses_is_refused(tmp_path, text):
    (path := tmp_path / "lab.yaml").write_text(text)
    with pytest.raises(RuntimeError, match="Couldn't parse params file"):
        by_ros([path])
    with pytest.raises(InputError, match="line"):
        ParameterFile(path)


@pytest.mark.parametrize("empty", ["[]", "{}"])
def test_an_empty_value_is_refused_for_the_node_that_gets_it(tmp_path, empty):
    (path := tmp_path / "lab.yaml").write_text(f"/**/planner: {{ros__parameters: {{k: {empty}}}}}")
    with private_domain(), pytest.raises(ValueError, match="NOT_SET"):
        by_ros([path])
    with pytest.raises(InputError, match="k is empty"):
        read_parameters([path], "planner")
    assert read_parameters([path], "holder") == {}
