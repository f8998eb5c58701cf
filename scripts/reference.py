"""Prints docs/reference.md, from the declarations in the code."""

import json
from itertools import takewhile

from surgatt_ros.control.joystick import JoySettings
from surgatt_ros.control.robot import JointEntry, RobotFile
from surgatt_ros.control.status import Reason
from surgatt_ros.data.files.resources import bundled_configs, find_config
from surgatt_ros.data.topics import GRAPH, ORDER_SERVICES, RESET_SERVICE
from surgatt_ros.evaluation.studies.design import Design
from surgatt_ros.intent.grammar.settings import DecoderSettings
from surgatt_ros.nodes.common.viewer import ConsoleSettings, VizSettings
from surgatt_ros.nodes.holder import HolderNodeSettings
from surgatt_ros.nodes.intent import IntentSettings
from surgatt_ros.nodes.perception import PerceptionSettings
from surgatt_ros.nodes.planner import PlannerNodeSettings
from surgatt_ros.nodes.recorder import RecorderSettings
from surgatt_ros.nodes.virtual.player import PlayerSettings
from surgatt_ros.nodes.virtual.simulator import SimulatorSettings
from surgatt_ros.nodes.virtual.virtual_arm import VirtualArmSettings
from surgatt_ros.sim.calibration_rig import CalibrationRigSettings
from surgatt_ros.sim.scene.scenario import Jog, Scenario, Waypoint

INTRODUCTION = """# Topics, parameters and reason codes

`make reference` writes this page from the code. An unknown or out-of-range parameter stops a node
at start-up. The planner's own parameters can change while it is disabled; all others are fixed."""
NODES = {
    "perception": PerceptionSettings,
    "intent": IntentSettings,
    "planner": PlannerNodeSettings,
    "holder": HolderNodeSettings,
    "joy_adapter": JoySettings,
    "viz": VizSettings,
    "console": ConsoleSettings,
    "recorder": RecorderSettings,
    "player": PlayerSettings,
    "virtual_arm": VirtualArmSettings,
    "simulator": SimulatorSettings,
    "bench": CalibrationRigSettings,
}
FILES = {
    "A robot's file": RobotFile,
    "A robot's joint": JointEntry,
    "A scenario": Scenario,
    "A scenario's waypoint": Waypoint,
    "A scenario's jog": Jog,
    "A study": Design,
    "A grammar's decoder settings": DecoderSettings,
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def settings_table(kind, without):
    rows = []
    for name, field in kind.model_fields.items():
        default = "unset" if field.default is None else "required"
        if not field.is_required() and field.default is not None:
            default = f"`{json.dumps(field.default, default=dict)}`"
        if name not in without:
            rows.append([f"`{name}`", default, kind.bounds(name), field.description])
    return table(["Name", "Default", "Allowed", "Meaning"], rows)


def topics_table():
    rows = [[f"`{name}`", f"`{kind}`", *rest] for name, (kind, *rest) in GRAPH.items()]
    service = f"The service `{RESET_SERVICE}`, a `std_srvs/Trigger`, starts a new procedure."
    orders = ", ".join(f"`{name}`" for name in ORDER_SERVICES.values())
    link = "[orders](assistant.md#orders)"
    service += f"\nThe surgeon's {link} are of that type too: {orders}."
    return f"{table(['Topic', 'Type', 'From', 'To', 'Remark'], rows)}\n\n{service}"


def scenarios_table():
    """Each is described by the comment that opens its file."""
    rows = []
    for name in bundled_configs("scenario"):
        lines = find_config("scenario", name).read_text().splitlines()
        comment = takewhile(lambda line: line.startswith("#"), lines)
        rows.append([f"`{name}`", " ".join(line.lstrip("# ") for line in comment)])
    return table(["Name", "What happens"], rows)


def main():
    shared = set(PlannerNodeSettings.model_fields) & set(HolderNodeSettings.model_fields)
    sections = {"Topics": topics_table()}
    for name, kind in (NODES | FILES).items():
        if name == "planner":
            sections["planner and holder"] = settings_table(kind, set(kind.model_fields) - shared)
        sections[name] = settings_table(kind, shared if name in ("planner", "holder") else ())
    sections |= {
        "Bundled scenarios": scenarios_table(),
        "Reason codes": table(
            ["Code", "Name", "Sentence"], [[int(r), f"`{r.name}`", r.sentence] for r in Reason]
        ),
    }
    print("\n\n".join([INTRODUCTION, *(f"## {name}\n\n{text}" for name, text in sections.items())]))


if __name__ == "__main__":
    main()
