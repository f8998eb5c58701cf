"""Prints docs/reference.md, from the declarations in the code."""

import json

from surgatt_ros.control.status import Reason
from surgatt_ros.intent.grammar import DecoderSettings
from surgatt_ros.nodes.holder import HolderNodeSettings
from surgatt_ros.nodes.intent import IntentSettings
from surgatt_ros.nodes.perception import PerceptionSettings
from surgatt_ros.nodes.planner import PlannerNodeSettings

INTRODUCTION = """# Parameters and reason codes

`make reference` writes this page from the code. An unknown or out-of-range parameter stops a node
at start-up. The planner's own parameters can change while it is disabled; all others are fixed."""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def settings_table(kind, wanted=lambda _: True):
    rows = []
    for name, field in kind.model_fields.items():
        default = "unset" if field.default is None else "required"
        if not field.is_required() and field.default is not None:
            default = f"`{json.dumps(field.default)}`"
        rows += [[f"`{name}`", default, kind.bounds(name), field.description]] * wanted(name)
    return table(["Name", "Default", "Allowed", "Meaning"], rows)


def main():
    shared = set(PlannerNodeSettings.model_fields) & set(HolderNodeSettings.model_fields)
    sections = {
        "perception": settings_table(PerceptionSettings),
        "intent": settings_table(IntentSettings),
        "planner and holder": settings_table(HolderNodeSettings, shared.__contains__),
        "planner": settings_table(PlannerNodeSettings, lambda name: name not in shared),
        "holder": settings_table(HolderNodeSettings, lambda name: name not in shared),
        "A grammar's decoder settings": settings_table(DecoderSettings),
        "Reason codes": table(
            ["Code", "Name", "Sentence"], [[int(r), f"`{r.name}`", r.sentence] for r in Reason]
        ),
    }
    print("\n\n".join([INTRODUCTION, *(f"## {name}\n\n{text}" for name, text in sections.items())]))


if __name__ == "__main__":
    main()
