import csv
import json
import math
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from bagging import FRAME_NS, START_NS, frames, message, ours, stamp, write_bag
from rendering import render

from surgatt_ros.cli.main import main
from surgatt_ros.control.status import PlannerState, Reason
from surgatt_ros.drawing.page import Section, write_page

HOSTILE = "=<img src=x onerror=alert(1)>$_$"
MS = 10**6


def results(folder):
    return json.loads((folder / "results.json").read_text())


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def trial(namespace="", clock_ns=START_NS):
    """Ten seconds, with known figures: the pedal is down from 1 s to 4 s, and from 5 s."""
    records = []
    for number in range(250):
        t, second = clock_ns + number * FRAME_NS, number / 25
        state, reason = PlannerState.TRACKING, Reason.NONE
        if not (is_down := 1 <= second < 4 or second >= 5):
            state, reason = PlannerState.DISABLED, Reason.PEDAL_RELEASED
        elif 6 <= second < 7:
            state, reason = PlannerState.HOLD, Reason.TARGET_INVALID
        elif second >= 9:
            state, reason = PlannerState.FAULT, Reason.JOINTS_SILENT
        is_valid = state != PlannerState.HOLD
        x = (0.8 if second < 2 else 0.5) + (-1) ** number / 960
        target = {
            "valid": is_valid,
            "reason": "" if is_valid else HOSTILE,
            "box_x": x,
            "box_y": 0.5,
        }
        error_m = 0.02 if not is_down else 0.0004 if number == 80 else 0.0001
        twist = {"linear": {"x": 0.003, "y": 0.004}} if state == PlannerState.TRACKING else {}
        status = {"state": state, "reason_code": reason, "rcm_error_m": error_m}
        label = HOSTILE if second < 5 else "b"
        for topic, after_ms, content in (
            ("planner/enable", 0, message("std_msgs/msg/Bool", data=is_down)),
            ("planner/status", 0, ours("PlannerStatus", t, **status)),
            ("intent/primary", 0, ours("PrimaryIntention", t, label=label)),
            ("attention/target", 25, ours("FovTarget", t, processing_time_s=0.02, **target)),
            ("holder/command", 32, ours("HolderCommand", t, source_stamp=stamp(t), twist=twist)),
            ("holder/command", 39, ours("HolderCommand", t, source_stamp=stamp(t), twist=twist)),
        ):
            records.append((f"{namespace}/{topic}", t + after_ms * MS, content))
    return records


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    pictures = (render((0.75 - 0.003 * n, 0.4), seed=n) for n in range(60))
    return write_bag(tmp_path_factory.mktemp("camera") / "case", frames(pictures, jpeg=True))


@pytest.fixture(scope="module")
def evaluated(camera):
    main(["eval", "bag", str(camera), "--out", str(camera.parent / "out")])
    return camera.parent / "out"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.attributes = "", []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(("namespace", "clock_ns"), [("", START_NS), ("/left", 10**9)])
def test_recorded_trial_has_the_figures_that_were_put_in(tmp_path, surgatt, namespace, clock_ns):
    bag = write_bag(tmp_path / "trial", trial(namespace, clock_ns))
    surgatt("eval", "bag", bag, "--out", tmp_path / "out")
    found = results(tmp_path / "out")["recorded"]
    assert found["time_in_state_s"] == {"DISABLED": 2, "TRACKING": 6, "HOLD": 1, "FAULT": 0.96}
    assert found["stops"] == {"PEDAL_RELEASED": 1, "TARGET_INVALID": 1, "JOINTS_SILENT": 1}
    assert (found["faults"], found["pedal_presses"]) == ({"JOINTS_SILENT": 1}, 2)
    assert found["rcm_error_mm"] == {"p50": 0.1, "p95": 0.1, "max": 0.4}
    assert {stage: values["p95"] for stage, values in found["latency_ms"].items()} == {
        **{"image_to_target": 25, "perception": 20, "target_to_command": 7},
        **{"command_age": None, "image_to_command": 32},
    }
    assert (found["valid_s"], found["off_centre_s"], found["jumps"]) == (8.96, 2, 1)
    assert (found["jitter_px"], found["commanded_path_mm"]) == pytest.approx((2, 30), abs=0.01)
    assert found["intention_switches"] == 1


def test_two_sets_of_nodes_need_a_choice(tmp_path, surgatt, refused):
    bag = write_bag(tmp_path / "both", sorted(trial("/a") + trial("/b")[:600], key=lambda r: r[1]))
    assert "--namespace: /a/, /b/" in refused("eval", "bag", bag, "--out", tmp_path / "out")
    surgatt("eval", "bag", bag, "--out", tmp_path / "out", "--namespace", "b")
    assert results(tmp_path / "out")["recorded"]["frames_processed"] == 100


def test_offline_evaluation_repeats_byte_for_byte(camera, evaluated, tmp_path, surgatt):
    def files(folder):
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    surgatt("eval", "bag", camera, "--out", tmp_path)
    assert files(tmp_path) == files(evaluated)
    assert results(tmp_path)["offline"]["frames_processed"] == 60


@pytest.mark.parametrize("key", ["frame", "stamp", "stamp_ns", "time_s"])
def test_labels_match_by_frame_time_or_stamp(camera, evaluated, tmp_path, surgatt, key):
    """The labels lie 48 px right of the tracker's own boxes, and their clock is 10 ms late."""
    tracked, decoded = rows(evaluated / "attention.csv"), rows(evaluated / "intent.csv")
    lines = [f"{key},box_x,box_y,box_width,box_height,intention"]
    for number, intention in ((5, decoded[0]["intention"]), (20, "other"), (900, "other")):
        row, time_s = tracked[min(number, 59)], number / 25 + 0.01
        stamp_s = START_NS / 1e9 + time_s
        place = {
            "frame": number,
            "time_s": time_s,
            "stamp": stamp_s,
            "stamp_ns": int(stamp_s * 1e9),
        }
        lines.append(
            f"{place[key]},{float(row['box_x']) + 0.05},{row['box_y']},0.2,0.2,{intention}"
        )
    (labels := tmp_path / "labels.csv").write_text("\n".join(lines))
    printed = surgatt("eval", "bag", camera, "--labels", labels, "--duration", 1, "--out", tmp_path)
    found = results(tmp_path)["offline"]
    assert found["labels"] == {"matched": 2, "unmatched": 1}
    assert f"1 labels have a {key} that no frame has" in printed
    assert found["attention"]["error_px"] == pytest.approx(48, abs=0.05)
    assert math.isfinite(found["attention"]["cc"])
    assert found["intention"]["accuracy"] == 50


def test_segments_score_the_decoded_intention(camera, evaluated, tmp_path, surgatt):
    decoded = [row["intention"] for row in rows(evaluated / "intent.csv")]
    lines = ["video,intention,start_s", f"case,{decoded[0]},0", "case,other,0.5", "else,other,0"]
    (segments := tmp_path / "segments.csv").write_text("\n".join(lines))
    surgatt("eval", "bag", camera, "--segments", segments, "--out", tmp_path)
    found = results(tmp_path)["offline"]["intention"]
    assert (found["frames"], found["accuracy"]) == (3, 33.33)


def test_changed_parameters_show_side_by_side(camera, evaluated, tmp_path, surgatt):
    (params := tmp_path / "p.yaml").write_text(
        "/**/perception:\n  ros__parameters: {valid_confidence: 0.0, image_transport: raw}\n"
        "/**/planner:\n  ros__parameters: "
        "{assistant: false, min_confidence: 0.0, robot: ecm, trocar_m: [1., 2., 3.]}"
    )
    surgatt("eval", "bag", camera, "--params", params, "--out", tmp_path / "new")
    found = results(tmp_path / "new")["offline"]
    assert (found["valid_fraction"], found["commanded_path_mm"] > 1) == (1, True)
    surgatt("eval", "compare", evaluated, tmp_path / "new", "--out", tmp_path / "both")
    text = Page(tmp_path / "both/report.html").text
    assert all(words in text for words in ("B - A", "perception.valid_confidence", "new (case)"))


def test_comparison_leaves_out_a_recorded_part_only_if_it_is_shared(tmp_path, surgatt):
    pictures = list(frames([render(), render(seed=1)]))
    for name, count in (("a", 600), ("b", 900)):
        bag = write_bag(
            tmp_path / "bags" / name, sorted(pictures + trial()[:count], key=lambda r: r[1])
        )
        surgatt("eval", "bag", bag, "--out", tmp_path / name)
    for other, is_shown in (("a", False), ("b", True)):
        out = tmp_path / f"against_{other}"
        surgatt("eval", "compare", tmp_path / "a", tmp_path / other, "--out", out)
        text = Page(out / "report.html").text
        assert ("What happened: figures" in text, "Offline run: figures" in text) == (
            is_shown,
            True,
        )


def test_column_names_stay_text(tmp_path):
    write_page(tmp_path / "page.html", "", [Section("", rows={"a": {}}, columns=[HOSTILE])])
    page = Page(tmp_path / "page.html")
    assert (HOSTILE in page.text, "onerror" in dict(page.attributes)) == (True, False)


def test_bad_bags_cost_only_their_own_rows_and_names_stay_text(tmp_path, refused):
    study = tmp_path / "study"
    write_bag(study / "day_1" / HOSTILE, trial())
    cut = shutil.copytree(study / "day_1" / HOSTILE, study / "day_2" / "cut")
    file = next(cut.glob("*.mcap"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    write_bag(study / "other", [(HOSTILE, 1, message("std_msgs/msg/Bool"))])
    (study / "nonsense.mcap").write_bytes(np.random.default_rng(0).bytes(1000))
    out = tmp_path / "out"
    assert "2 of 4 bags" in refused("eval", "bag", study, "--recorded-only", "--out", out)
    table = {row["trial"]: row for row in rows(out / "trials.csv")}
    assert "not an MCAP file" in table["nonsense"]["error"]
    assert "cut short" in table["cut"]["warnings"]
    faults = [
        table[name]["recorded.faults.JOINTS_SILENT"] for name in (f"'{HOSTILE}", "cut", "other")
    ]
    assert faults == ["1", "0", ""]
    for path in (out / "report.html", out / "trials" / HOSTILE / "report.html"):
        page = Page(path)
        assert HOSTILE in page.text
        assert "onerror" not in dict(page.attributes)
        assert all(v.startswith("data:") for k, v in page.attributes if k in ("src", "href"))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("frame,box_x,box_y,box_width,box_height\n1,400,300,50,50", "line 2: box_x 400 is not"),
        ("stamp,intention\n1.7E+09,a\n1.7E+09,b", "may have rounded the stamps"),
        ("frame,box_x,box_y\n1,.5,.5", "needs the columns box_x"),
        ("picture,intention\n1,a", "stamp or stamp_ns or frame or time_s"),
        ("video,frame,intention\nx,1,a\ny,1,a", "names one of: case"),
    ],
)
def test_bad_labels_are_refused_before_any_work(camera, tmp_path, refused, table, cause):
    (labels := tmp_path / "labels.csv").write_text(table)
    assert cause in refused("eval", "bag", camera, "--labels", labels, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_real_bag_without_images_lists_its_topics(real_data, tmp_path, refused):
    bag = real_data / "rosbag2/mcap/talker"
    assert "/topic" in refused("eval", "bag", bag, "--out", tmp_path / "out")
