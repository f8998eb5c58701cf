"""The step and the phase from the pictures alone, on video that no constant was chosen on.

It needs the research data, and takes about five frames a second.
"""

import argparse
import sys
from collections import Counter
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from surgatt_ros.api import AttentionTracker, IntentTracker
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.data.labels.triplets import IDLE
from surgatt_ros.intent.instruments import NOTHING, SIGHTS

sys.path.append(str(Path(__file__).parents[1] / "scripts" / "bundled"))
import instruments as labels

FPS, RATE_HZ = 25, 5
SETTLED_S = 5


def film(tracker, path, start_s=0.0):
    tracker.reset()
    source = open_source(path)
    frames = (f for f in source.frames() if f.number % round(source.fps / RATE_HZ) == 0)
    return [tracker.update(frame.image, start_s + frame.time_s) for frame in frames]


def answers(seen):
    """What stands at the start of each second, so that no later frame helps."""
    reader, found = IntentTracker(), {}
    for attention in seen:
        found.setdefault(int(attention.time_s + 1e-6), reader.update(attention))
    return found


def score(name, truth, said):
    commonest, count = Counter(truth).most_common(1)[0]
    right = np.mean(np.array(truth) == np.array(said))
    print(f"  {name}: {right:.1%}; always {commonest}: {count / len(truth):.1%}")
    wrong = Counter(f"{a} as {b}" for a, b in zip(truth, said, strict=True) if a != b)
    print("   ", dict(wrong.most_common(6)))


def surgery(tracker, data):
    paths = sorted(data.glob("surgery/video01_*.mp4"))
    found = answers(a for path in paths for a in film(tracker, path, int(path.stem[-6:]) / FPS))
    verbs = labels.each_second(data, "verb", labels.VERBS, IDLE)[labels.TEST]
    in_view = labels.each_second(data, "tool", SIGHTS, NOTHING)
    others = {one.video: one for one in labels.read_phases(data)}
    sights, true = in_view.pop(labels.TEST), others.pop(labels.TEST)
    steps, phases = zip(*found.values(), strict=True)
    print(f"surgery/video01, {len(found)} seconds")
    for name, truth in (("verb", verbs), ("bag as pack", labels.with_packing(verbs, sights))):
        score(name, [truth[second] for second in found], [now.label for now in steps])
    true_phases = [true.intention_at(second) for second in found]
    score("phase", true_phases, [now.label for now in phases])
    true_steps = [step or IDLE for step in map(labels.steps_of("", sights).intention_at, found)]
    usual = labels.usual_successors([labels.steps_of(*one) for one in in_view.items()])
    labels.print_foresight("step", labels.foresight(true_steps, steps, usual))
    usual = labels.usual_successors(list(others.values()))
    labels.print_foresight("phase", labels.foresight(true_phases, phases, usual))
    shown = [next(run) for _, run in groupby(steps, lambda now: now.label)]
    changes = sum(verbs[a] != verbs[b] for a, b in pairwise(found))
    print(f"  {len(shown) - 1} changes of step, and truly {changes}")
    print("  unexpected:", [now.label for now in shown if now.unexpected])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, tracker = parser.parse_args().data, AttentionTracker()
    surgery(tracker, data)
    for path in sorted(data.glob("clips/*.mp4")):
        found = answers(film(tracker, path))
        said = Counter(now.step.label for second, now in found.items() if second >= SETTLED_S)
        print(f"{path.relative_to(data)}, after {SETTLED_S} s:", dict(said))
    for pattern in ("trainer/*.mp4", "robotic/*/Video.avi", "bench/*.mp4"):
        films = (answers(film(tracker, path)) for path in sorted(data.glob(pattern)))
        print(f"{pattern}:", dict(Counter(n.step.label for one in films for n in one.values())))


if __name__ == "__main__":
    main()
