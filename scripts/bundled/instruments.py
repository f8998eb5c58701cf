"""Learns what `models/instruments` holds, from every labelled surgery but Cholec80's first.

The labels say which instruments are in view in each second. Frames that the detector has not seen
say how it confuses them. There is no other long video, so the two make up what it would report, and
the confidences are measured on that, with each surgery left out of what decodes it.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.spec import trained_videos
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.tables import read_table
from surgatt_ros.data.files.text import write_json
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.images import read_image
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.labels.attention import read_split, read_tools
from surgatt_ros.data.labels.intentions import Segment, Surgery, read_segments
from surgatt_ros.data.labels.triplets import IDLE
from surgatt_ros.evaluation.intent.metrics import next_accuracy, next_labels
from surgatt_ros.intent.decoding.fitting import confidence_curve
from surgatt_ros.intent.decoding.online import UNKNOWN
from surgatt_ros.intent.grammar.file import write_grammar
from surgatt_ros.intent.grammar.learning import count_statistics, learn_grammar, sample_surgeries
from surgatt_ros.intent.grammar.pcfg import Grammar
from surgatt_ros.intent.instruments import (
    NOTHING,
    SIGHTS,
    STEP_OF,
    InstrumentReader,
    Procedure,
    sight_of,
)
from surgatt_ros.intent.settings import IntentOptions

TEST, FOLDS = "VID01", 3
VERBS = ("clip", "cut", "coagulate", "dissect", "aspirate", "irrigate", "pack")
"""CholecT50's, but for grasping and retracting. Of two at once, the first counts."""
ANYWHERE = ("clipper", "scissors", "irrigator", NOTHING)
PREPARATION = "preparation"  # It is over when the hook appears, and so is never named.
SHORTEST_STEP_S = 3  # An instrument that passes through the picture begins no step.
RULES_FROM = 20  # Surgeries, as in the paper. The rules of all would be too many to write out.
ERROR_S = 3  # How long a made-up mistake of the detector lasts, on average.
UNSEEN_COUNT = 0.5  # Jeffreys' prior.
COUNT_WEIGHT = 20  # Of a transition that was seen. Of so many pairs of labels, few can happen.
AS_IT_IS = [(0.0, 0.0), (1.0, 1.0)]
TERMS = (
    "Non-commercial research only. Counted on the labels of Cholec80 and on frames of M2CAI 2016 "
    "(CAMMA, University of Strasbourg; CC BY-NC-SA 4.0), of the MICCAI 2015 EndoVis instrument "
    "challenge, and of Roboflow user works-ly0n7 (CC BY 4.0). Not a medical device."
)


def each_second(data, name, order, otherwise):
    """For each video, a label for each second: the first of `order` that is on."""
    on = defaultdict(set)
    for row in read_table(data / f"intent/cholec80/{name}s.csv", ("video", name)).rows:
        for second in range(int(row.number("start_s")), int(row.number("end_s"))):
            on[row.text("video"), second].add(row.text(name).replace("_bag", "bag"))
    labelled = {video for video, _ in on}
    return {
        one.video: [
            next((label for label in order if label in on[one.video, second]), otherwise)
            for second in range(int(one.segments[-1].end_s))
        ]
        for one in read_phases(data)
        if one.video in labelled
    }


def with_packing(verbs, sights):
    """CholecT50 calls most work with the bag grasping. For a triplet too, that counts as `pack`."""
    pairs = zip(verbs, sights, strict=True)
    return ["pack" if (verb, sight) == (IDLE, "specimenbag") else verb for verb, sight in pairs]


def read_phases(data):
    return read_segments(data / "intent/cholec80/phases.csv", "phase")


def steps_of(video, sights):
    """A step lasts until another instrument comes."""
    starts, second = [], 0
    for sight, run in groupby(sights):
        length = len(list(run))
        is_step = sight != NOTHING and length >= SHORTEST_STEP_S
        if is_step and not (starts and starts[-1][0] == STEP_OF[sight]):
            starts.append((STEP_OF[sight], second))
        second += length
    spans = pairwise([*starts, ("", second)])
    return Surgery(video, "", [Segment(step, start, end) for (step, start), (_, end) in spans])


def shares(sights):
    counts = np.bincount([SIGHTS.index(one) for one in sights], minlength=len(SIGHTS))
    return (counts + UNSEEN_COUNT) / (counts + UNSEEN_COUNT).sum()


def reported(perception, path):
    perception.reset()
    return sight_of(perception.update(cut_picture(read_image(path), Framing()), 0.0).instruments)


def measure_detector(data):
    """(true, reported): how it confuses the sights. Then what it reports in unseen operations."""
    perception, root, found = Perception(), data / "attention", defaultdict(list)
    tools = read_tools(root / "tools.csv")
    for frame in [*read_split(root, "val"), *read_split(root, "test")]:
        names = {tool.name for tool in tools.get(frame.image.resolve(), [])}
        true = next((sight for sight in SIGHTS if sight in names), NOTHING)
        found[true].append(reported(perception, frame.image))
    others = sorted([*data.glob("mixed/*/*.jpg"), *data.glob("colorectal/*/*.jpg")])
    trained = trained_videos(perception.observer.folder)
    elsewhere = shares(reported(perception, p) for p in others if p.parent.name not in trained)
    return np.array([shares(found[sight]) for sight in SIGHTS]), elsewhere


def steps_in_phases(surgery, sights):
    """Its segments, from the end of the preparation, cut wherever the step or the phase changes."""
    steps, segments = steps_of(surgery.video, sights), []

    def both(second):
        return steps.intention_at(second), surgery.intention_at(second)

    for (step, phase), run in groupby(range(len(sights)), both):
        if step and phase != PREPARATION:
            seconds = list(run)
            segments.append(Segment(f"{step}/{phase}", seconds[0], seconds[-1] + 1))
    return replace(surgery, segments=segments)


def odds(here, elsewhere):
    """The few other operations lack some of the tools that any may use, so those are pooled."""
    is_usual = np.isin(SIGHTS, ANYWHERE)
    return np.where(is_usual, here[is_usual].sum() / elsewhere[is_usual].sum(), here / elsewhere)


def learn(surgeries, sights, confusion, elsewhere):
    corpus = [steps_in_phases(one, sights[one.video]) for one in surgeries]
    counted, during = count_statistics(corpus), defaultdict(list)
    for one in corpus:
        for part in one.segments:
            during[part.intention] += sights[one.video][part.start_s : part.end_s]

    def weighted(counts):
        return {label: COUNT_WEIGHT * count for label, count in counts.items()}

    rules = learn_grammar(sample_surgeries(corpus, RULES_FROM, 0)).rules
    grammar = Grammar(rules, counted).with_settings(
        first=weighted(counted.first),
        follows={label: weighted(after) for label, after in counted.follows.items()},
    )
    return Procedure(
        grammar,
        sights=np.array([shares(during[label]) @ confusion for label in grammar.labels]).T,
        odds=odds(shares(s for part in during.values() for s in part) @ confusion, elsewhere),
        confidence={"step": AS_IT_IS, "phase": AS_IT_IS},
        idle_confidence=1.0,
    )


def made_up(sights, confusion, rng):
    """What the detector might report in each second."""
    before = said = None
    for sight in sights:
        if sight != before or rng.random() < 1 / ERROR_S:
            before, said = sight, rng.choice(SIGHTS, p=confusion[SIGHTS.index(sight)])
        yield said


def decoded(procedure, sights):
    reader = InstrumentReader(IntentOptions(), procedure)
    for second, sight in enumerate(sights):
        reader.update([Instrument(1, Box(0.5, 0.5, 0.1, 0.1), 1.0, (0.5, 0.5), type=sight)], second)
        yield reader.latest


def cross_validate(surgeries, sights, confusion, elsewhere):
    """Each surgery's answers, a second apart, from a model that has not seen it."""
    found, rng = {}, np.random.default_rng(0)
    for fold in range(FOLDS):
        held_out = surgeries[fold::FOLDS]
        procedure = learn([s for s in surgeries if s not in held_out], sights, confusion, elsewhere)
        for one in held_out:
            found[one.video] = list(decoded(procedure, made_up(sights[one.video], confusion, rng)))
    return found


def usual_successors(surgeries):
    """Each label's commonest successor."""
    follows = count_statistics(surgeries).follows
    return {label: max(after, key=after.get, default="") for label, after in follows.items()}


def foresight(truth, answers, usual):
    """For each second: what truly comes next, what was foreseen, and the `usual` successor."""
    before = ""
    for coming, now in zip(next_labels(truth), answers, strict=True):
        before = before if now.label == IDLE else now.label
        yield coming, now.next_label, usual.get(before, "")


def print_foresight(name, rows):
    coming, *said = zip(*rows, strict=True)
    own, rival = (next_accuracy(coming, labels) for labels in said)
    print(f"The next {name} is right in {own} %, and the commonest successor in {rival} %.")


def print_steps(found, sights):
    corpus = [steps_of(video, sights[video]) for video in found]
    usual, rows, flags = usual_successors(corpus), [], []
    for one in corpus:
        steps = [now.step for now in found[one.video]]
        rows += foresight([one.intention_at(s) or IDLE for s in range(len(steps))], steps, usual)
        named = (now for now in steps if now.label not in (IDLE, UNKNOWN))
        flags += [next(run).unexpected for _, run in groupby(named, lambda now: now.label)]
    print_foresight("step", rows)
    print(f"Of {len(flags)} steps, {np.mean(flags):.0%} are flagged as unexpected.")


def calibrate(name, pairs):
    """The curve of confidence, from answers beside their truths."""
    right = np.mean([now.label == truth for now, truth in pairs])
    print(f"The {name} is right in {right:.1%} of {len(pairs)} made-up seconds.")
    named = [(now, truth) for now, truth in pairs if now.label not in (IDLE, UNKNOWN)]
    chances = np.array([now.confidence for now, _ in named])
    return confidence_curve(chances, np.array([now.label == truth for now, truth in named]))


def by_sight(column):
    return dict(zip(SIGHTS, column.round(4).tolist(), strict=True))


def build(data, out, confusion, elsewhere):
    surgeries = [one for one in read_phases(data) if one.video != TEST]
    sights = each_second(data, "tool", SIGHTS, NOTHING)
    found = cross_validate(surgeries, sights, confusion, elsewhere)
    steps = [
        (now.step, verb)
        for video, verbs in each_second(data, "verb", VERBS, IDLE).items()
        if video != TEST
        for now, verb in zip(found[video], with_packing(verbs, sights[video]), strict=True)
    ]
    phases = [
        (now.phase, one.intention_at(second))
        for one in surgeries
        for second, now in enumerate(found[one.video])
    ]
    procedure = learn(surgeries, sights, confusion, elsewhere)
    is_idle = [truth == IDLE for now, truth in steps if now.label == IDLE]
    columns = zip(procedure.grammar.labels, procedure.sights.T, strict=True)
    stored = {
        "terms": TERMS,
        "sights": {label: by_sight(column) for label, column in columns},
        "odds": by_sight(procedure.odds),
        "confidence": {"step": calibrate("verb", steps), "phase": calibrate("phase", phases)},
        "idle_confidence": round(float(np.mean(is_idle)), 2),
    }
    print_steps(found, sights)
    out.mkdir(parents=True, exist_ok=True)
    write_grammar(procedure.grammar, out / "steps.pcfg")
    write_json(out / "sights.json", stored)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    build(arguments.data, arguments.out, *measure_detector(arguments.data))


if __name__ == "__main__":
    main()
