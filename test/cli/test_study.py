"""`surgatt study`, as docs/studies.md describes it."""

import csv
import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest
from bagging import FRAME_NS, START_NS, frames, message, ours, write_bag
from rendering import render, write_video
from simulating import changed_scenario

from surgatt_ros.errors import SurgattError
from surgatt_ros.evaluation.runs import study as runs
from surgatt_ros.evaluation.studies.design import Design
from surgatt_ros.evaluation.studies.own_measures import read_own_measures

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "studies.md").read_text()
RECORDED = "format_version: 1\nconditions: {human: , robot: }\ntasks: [peg]\nparticipants: 7\n"


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture
def in_this_process(monkeypatch):
    """Spares the workers' start. It lists the trials that ran, and interrupts after `most`."""

    def evaluate_all(jobs, folder, _processes):
        for job in jobs:
            if len(evaluate_all.ran) == evaluate_all.most:
                raise KeyboardInterrupt
            evaluate_all.ran.append(job.name)
            yield {"name": job.name, **runs._evaluate(job, folder / job.name)}

    evaluate_all.ran, evaluate_all.most = [], None
    monkeypatch.setattr(runs, "evaluate_all", evaluate_all)
    return evaluate_all


def trial(path, off_centre_frames):
    def target(number):
        x, time_ns = 0.8 if number < off_centre_frames else 0.5, START_NS + number * FRAME_NS
        return (
            "/attention/target",
            time_ns,
            ours("FovTarget", time_ns, valid=True, box_x=x, box_y=0.5),
        )

    return write_bag(path, map(target, range(30)))


def test_the_pages_first_study_runs_and_a_seed_repeats(tmp_path, surgatt):
    """It is cut to one short task and one seed. `again` is the same policy, and `broken` raises."""
    (tmp_path / "midpoint.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    (tmp_path / "broken.py").write_text("class B:\n def view(self, scene): return scene.nothing")
    (path := tmp_path / "study.yaml").write_text(
        re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]
    )
    assert Design.load(path) == Design.load(ROOT / "examples" / "study.yaml")
    design = Design.load(path).model_dump(exclude_unset=True)
    design["conditions"] = dict.fromkeys(["midpoint", "again"], design["conditions"]["midpoint"])
    design["conditions"]["broken"] = {"policy": "broken.py:B"}
    changed_scenario(tmp_path, "peg", duration_s=1.5, grasper=[{"time_s": 0, "right_mm": 4}])
    path.write_text(
        json.dumps(design | {"tasks": ["peg.yaml"], "seeds": [4], "measures": "starts"})
    )

    printed = surgatt("study", path, "--out", (out := tmp_path / "out"), "--jobs", 1)
    assert "3 trials: 2 ok, 1 faulted" in printed
    assert "too few trials to conclude in 3 of 3" in printed
    midpoint, again, broken = rows(out / "trials.csv")
    assert (midpoint["starts"], broken["starts"]) == ("1", "0")
    assert {key for key in again if again[key] != midpoint[key]} == {"trial", "condition"}
    assert (broken["status"], "broken.py:B: AttributeError" in broken["warnings"]) == ("faulted", 1)
    assert "scene.nothing" in (out / "trials" / "seed4-broken-peg" / "log.txt").read_text()
    sha256 = hashlib.sha256((tmp_path / "midpoint.py").read_bytes()).hexdigest()
    assert sha256 in (out / "report.html").read_text()


def test_recorded_study_is_ordered_resumed_joined_and_updated(
    tmp_path, surgatt, refused, in_this_process
):
    (path := tmp_path / "s.yaml").write_text(RECORDED + "recorded_only: true\n")
    command = ("study", path, "--out", out := tmp_path / "out")
    assert "add --order" in refused(*command)
    surgatt(*command, "--order")
    order = rows(out / "order.csv")
    assert [row["condition"] for row in order[:4]] == ["human", "robot", "robot", "human"]
    for row in order[:-1]:  # The last recording is lost.
        number = int(row["participant"][1:])
        off_centre = number + (5 + number % 2) * (row["condition"] == "human")
        trial(tmp_path / "recordings" / row["trial"], off_centre)
    (tmp_path / "recordings" / "p01-human-peg.txt").write_text("Notes.")

    in_this_process.most = 5
    with pytest.raises(SystemExit, match="130"):
        surgatt(*command)
    in_this_process.most = None
    assert "14 trials: 13 ok, 1 missing" in surgatt(*command)
    assert in_this_process.ran == [row["trial"] for row in order[:-1]]
    assert rows(out / "trials.csv")[-1]["status"] == "missing"
    found = {row["measure"]: row for row in rows(out / "comparisons.csv")}["recorded.off_centre_s"]
    assert (found["pairs"], found["verdict"]) == ("6", "lower")
    assert float(found["difference"]) == pytest.approx(-5.5 / 25)

    lines = (f"{row['trial'].upper()};{n},5;=<b>" for n, row in enumerate(order))
    (tmp_path / "own.csv").write_text("\r\n".join(["Trial;Time s;Note", *lines]), "utf-8-sig")
    path.write_text(path.read_text() + "own_measures: own.csv")
    shutil.rmtree(changed := tmp_path / "recordings" / "p02-robot-peg")
    write_bag(changed, [("/other", 1, message("std_msgs/msg/Bool"))])
    assert "--overwrite" in refused(*command)
    in_this_process.ran.clear()
    assert "1 of 14 trials failed. p02-robot-peg" in refused(*command, "--update")
    assert (in_this_process.ran, len(rows(out / "order.csv"))) == (["p02-robot-peg"], 14)
    row = rows(out / "trials.csv")[2]
    assert (row["status"], row["own.time_s"], row["own.note"]) == ("failed", "2.5", "'=<b>")
    verdicts = {row["measure"]: row["verdict"] for row in rows(out / "comparisons.csv")}
    assert verdicts["recorded.off_centre_s"] == "too few pairs"
    assert verdicts["own.time_s"] == "no difference shown"


def test_only_the_users_own_word_loads_a_policy(tmp_path, surgatt, refused, in_this_process):
    """A bag, a scenario and an earlier result each name one. It would leave a file if loaded."""
    text = (ROOT / "examples" / "midpoint.py").read_text()
    (tmp_path / "p.py").write_text(f"{text}\nopen(__file__ + '.ran', 'w').close()")
    policy, ran = f"{tmp_path}/p.py:Midpoint", tmp_path / "p.py.ran"
    note = json.dumps({"node": "planner", "parameters": {"policy": policy}})
    records = [("/run/parameters", START_NS, message("std_msgs/msg/String", data=note))]
    records += [("/planner/status", START_NS, ours("PlannerStatus", START_NS))]
    bag = write_bag(tmp_path / "recordings" / "a-robot-t", [*records, *frames([render()] * 2)])
    write_video(tmp_path / "recordings" / "a-hand-t.MP4", frames=3)
    study = "format_version: 1\nconditions: {hand: , robot: }\ntasks: t\nparticipants: [a]"
    (path := tmp_path / "s.yaml").write_text(study + "\nmeasures: offline.off_centre_s")
    assert "2 trials: 2 ok" in surgatt("study", path, "--out", tmp_path / "out")
    assert "2 of 2 trials are done" in surgatt("study", path, "--out", tmp_path / "out", "--update")
    assert [row["offline.frames_processed"] for row in rows(tmp_path / "out/trials.csv")] == [
        "3",
        "2",
    ]
    result = tmp_path / "out" / "trials" / "a-robot-t"
    assert policy in (result / "results.json").read_text()
    surgatt("eval", "compare", result, result, "--out", tmp_path / "compared")
    scenario = changed_scenario(tmp_path, "step", policy=policy)
    path.write_text(f"format_version: 1\nconditions: {{a: }}\ntasks: [{scenario}]\nseeds: 1")
    assert "policy is unknown" in refused("study", path, "--out", tmp_path / "simulated")
    assert not ran.exists()
    surgatt("eval", "bag", bag, "--policy", policy, "--out", tmp_path / "own")
    assert ran.exists()


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("robot: }", "human: }", "line 2: human is there twice"),
        ("robot: }", "Human: }", "human is there twice"),
        ("robot: }", "off: }", "put it in quotes"),
        ("robot: }", "../up: }", "a name has up to 40 letters"),
        ("robot: }", "robot: {polcy: x}}", "conditions.robot.polcy is unknown"),
        ("robot: }", "robot: {policy: x.py:X}}", "x.py does not exist"),
        ("robot: }", "robot: {params: fixd}}", "fixd: No such file"),
        (": 7", ": 7\nseeds: 2", "give either seeds"),
        (": 7", ": 9999", "at most 10000 trials"),
        (": 7", ": 7\nbaseline: hand", "baseline must be one of human, robot"),
        (": 7", ": 7\nrecordings: '{who}'", "recordings has {who}"),
        (": 7", ": 7\nrecordings: 'one.mp4'", "recordings needs {trial}, or {participant}"),
        ("[peg]\nparticipants", "[pegs]\nseeds", "pegs': give box_trainer"),
    ],
)
def test_bad_study_is_refused_before_any_work(tmp_path, refused, before, after, cause):
    (path := tmp_path / "s.yaml").write_text(RECORDED.replace(before, after))
    assert cause in refused("study", path, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("participant,condition,tlx\nP01,Robot,40\np01,human,NA", [None, None, 40, 40]),
        ("participant,condition,task,tlx\np01,human,b,7", [None, 7, None, None]),
        ("trial,tlx\np01-human-a,1\np01-human-a,2", "line 3: p01-human-a is in line 2 too"),
        ("trial,tlx\np1-human-a,1", "no trial p1-human-a. One of them is p01-human-a"),
        ("trial,tlx\np01-human-a,1\np01-human-b,12 s", "line 3: tlx '12 s' is not a finite"),
        ("participant,tlx\np01,1", "needs the column trial, or participant and condition"),
    ],
)
def test_own_measures_join_or_name_the_line(tmp_path, table, expected):
    given = {"conditions": {"human": {}, "robot": {}}, "tasks": ["a", "b"], "participants": 1}
    design = Design.parse({"format_version": 1, **given})
    (path := tmp_path / "own.csv").write_text(table)
    if isinstance(expected, str):
        with pytest.raises(SurgattError, match=expected):
            read_own_measures(path, design)
    else:
        own = read_own_measures(path, design)
        assert (own.columns["own.tlx"], own.is_by_task) == (expected, "task" in table)
