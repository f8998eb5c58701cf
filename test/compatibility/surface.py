"""Prints the names that programs may rely on. `make reference` adds it to released.txt."""

import argparse
import ast
import dataclasses
import inspect
import runpy
import tomllib
from pathlib import Path

from surgatt_ros import api
from surgatt_ros.cli.main import build_parser
from surgatt_ros.control.status import Reason
from surgatt_ros.data.files.resources import bundled_configs
from surgatt_ros.data.topics import GRAPH, ORDER_SERVICES, RESET_SERVICE

ROOT = Path(__file__).parents[2]


def commands(parser):
    positionals = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from commands(command)
        elif action.dest != "help":
            for name in action.option_strings or [f"argument {positionals.index(action)}"]:
                yield f"{parser.prog} {name}"
                yield from (f"{parser.prog} {name} {choice}" for choice in action.choices or ())


def signature(name, function):
    yield f"api {name}"
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        is_by_name = parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)
        if parameter.name != "self":
            yield f"api {name}({parameter.name})" + f" at {place}" * (not is_by_name)


def public_names():
    for name in api.__all__:
        thing = getattr(api, name)
        if thing is api.SurgattError:
            yield f"api {name}"
            continue
        yield from signature(name, thing)
        if inspect.isclass(thing) and not dataclasses.is_dataclass(thing):
            for member, value in vars(thing).items():
                if inspect.isdatadescriptor(value):
                    yield f"api {name}.{member}"
                elif not member.startswith("_"):
                    yield from signature(f"{name}.{member}", value)


def launch_arguments():
    """From the source, since only a full ROS 2 can import it."""
    for node in ast.parse((ROOT / "surgatt_ros/nodes/launch/descriptions.py").read_bytes()).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in ("COMMON", "OPTIONAL"):
            yield from (f"launch argument {key.value}" for key in node.value.keys)


def surface():
    tables = runpy.run_path(str(ROOT / "scripts/reference.py"))
    executables = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    return {
        *commands(build_parser()),
        *public_names(),
        *launch_arguments(),
        *(f"launch file {path.name}" for path in ROOT.glob("launch/*.py")),
        *(f"executable {name}" for name in executables),
        *(f"topic {name} {topic.type}" for name, topic in GRAPH.items()),
        *(f"service {name}" for name in (RESET_SERVICE, *ORDER_SERVICES.values())),
        *(f"reason {reason.value} {reason.name}" for reason in Reason),
        *(f"{k} {name}" for k in ("holder", "robot", "scenario") for name in bundled_configs(k)),
        *(
            f"parameter {node} {name}"
            for node, kind in tables["NODES"].items()
            for name in kind.model_fields
        ),
    }


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
