"""The step and the phase from the instruments in view, with the bundled model."""

from itertools import groupby

import pytest

from surgatt_ros.api import AttentionTracker, IntentTracker, read_frames
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.intent.instruments import InstrumentReader
from surgatt_ros.intent.settings import IntentOptions

CALOT = [("", 10), ("hook", 300)]
CLIPS = [("", 10), ("clipper", 60), ("", 10), ("scissors", 30), ("", 10)]
REST = [("hook", 300), ("", 10), ("specimenbag", 90), ("irrigator", 120)]


def in_view(*types):
    box = Box(0.5, 0.5, 0.1, 0.1)
    return [Instrument(n, box, 0.9, (0.5, 0.5), type=kind) for n, kind in enumerate(types) if kind]


def watch(parts, fps=1, reader=None, start_s=0, **settings):
    """The answers while each instrument is in view beside a grasper, for its seconds."""
    reader, frames = reader or InstrumentReader(IntentOptions(**settings)), []
    for kind, seconds in parts:
        frames += [in_view("grasper", kind)] * round(seconds * fps)
    return [reader.latest for n, one in enumerate(frames) if reader.update(one, start_s + n / fps)]


def in_turn(intentions):
    return [label for label, _ in groupby(one.label for one in intentions)]


def test_usual_operation_is_named_in_order_and_nothing_is_unexpected():
    steps, phases = zip(*watch(CALOT + CLIPS + REST), strict=True)
    working = in_turn(step for step in steps if step.label != "idle")
    assert working == ["unknown", "dissect", "clip", "cut", "dissect", "pack", "aspirate"]
    assert in_turn(phases) == [
        *("unknown", "calot_triangle_dissection", "clipping_cutting", "gallbladder_dissection"),
        *("gallbladder_packaging", "cleaning_coagulation"),
    ]
    assert not any(step.unexpected for step in steps)
    assert [steps[second].label for second in (315, 385)] == ["idle", "idle"]
    # The same hook leads to the clips the first time, and not the second.
    assert [steps[second].next_label for second in (300, 370, 385)] == ["clip", "cut", "cut"]
    assert steps[700].next_label in ("pack", "coagulate")
    assert phases[300].next_label == "clipping_cutting"


def test_bag_before_any_clip_is_flagged_while_it_lasts():
    steps = [now.step for now in watch([*CALOT, ("specimenbag", 20), ("hook", 20)])]
    assert {step.unexpected for step in steps if step.label == "pack"} == {True}
    assert not steps[300].unexpected


def test_brief_mistakes_of_the_detector_do_not_move_the_phase():
    parts = [*CALOT, *[("clipper", 3), ("hook", 60), ("bipolar", 30), ("hook", 60)] * 5]
    assert in_turn(now.phase for now in watch(parts)) == ["unknown", "calot_triangle_dissection"]


@pytest.mark.parametrize(("fps", "rate_hz"), [(1, 1), (30, 1), (30, 10), (25, 0.5)])
def test_hook_is_named_within_seconds_at_any_rate(fps, rate_hz):
    found = watch([("hook", 10)], fps, rate_hz=rate_hz)
    assert len(found) == pytest.approx(10 * rate_hz, abs=1)
    assert {now.step.label for now in found[round(4 * rate_hz) :]} == {"dissect"}


@pytest.mark.parametrize("kind", ["", "unknown", "scissors", "clipper", "irrigator"])
def test_another_scene_stays_unknown_through_glimpses_of_a_hook(kind):
    for step, phase in watch([(kind, 30), ("hook", 1)] * 5):
        assert (step.label, step.confidence, phase.label) == ("unknown", 0, "unknown")


def test_grammar_of_another_procedure_silences_the_instruments(tmp_path):
    (tmp_path / "g.pcfg").write_text("S -> 'sew' 'tie' [1.0]\n")
    for grammar, label in ((tmp_path / "g.pcfg", "unknown"), ("cholecystectomy_whole", "dissect")):
        assert watch([("hook", 10)], grammar=str(grammar))[-1].step.label == label


def test_long_pause_is_unknown_and_keeps_the_phase_but_an_earlier_time_does_not():
    reader = InstrumentReader(IntentOptions())
    found = watch([*CALOT, *CLIPS, ("hook", 200), ("", 600), ("hook", 60)], reader=reader)
    assert in_turn(now.step for now in found[620:]) == ["dissect", "idle", "unknown", "dissect"]
    assert found[-1].phase.label == "gallbladder_dissection"
    assert watch(CALOT, reader=reader)[-1].phase.label == "calot_triangle_dissection"


@pytest.mark.parametrize("stamps", [[7.0] * 200, [n / 25 - 0.1 * (n % 2) for n in range(200)]])
def test_stuck_or_jittery_clock_still_gets_an_answer(stamps):
    reader = InstrumentReader(IntentOptions())
    for stamp in stamps:
        reader.update(in_view("hook"), stamp)
    assert reader.latest.step.label == "dissect"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("clip", "label"),
    [
        ("clips/VID43_147.mp4", "dissect"),
        ("robotic/Dataset2/Video.avi", "unknown"),
        ("trainer/task2_5_user.mp4", "unknown"),
    ],
)
def test_real_pictures(real_data, clip, label):
    tracker, intent, said = AttentionTracker(), IntentTracker(), []
    for number, (image, time_s) in enumerate(read_frames(real_data / clip)):
        if time_s > 12:
            break
        if number % 10 == 0:
            step = intent.update(tracker.update(image, time_s)).step
            said += [step.label] * (time_s >= 5)
    assert said.count(label) >= 0.9 * len(said) > 0
