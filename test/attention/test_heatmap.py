import json
from pathlib import Path

import numpy as np
import pytest

from surgatt_ros.attention.heatmap import Heatmap, centroid
from surgatt_ros.data.boxes import Box
from surgatt_ros.evaluation.attention.saliency import Truth

GOLDEN = json.loads((Path(__file__).parents[1] / "golden/heatmap_metrics.json").read_text())


def maps(size, sequence):
    heatmap = Heatmap((size["width"], size["height"]))
    return [heatmap.update([Box(*box) for box in boxes], 1 / 25) for boxes in sequence]


@pytest.mark.parametrize(
    ("size", "sequence"), [(s, q) for s in GOLDEN["sizes"] for q in s["sequences"]]
)
def test_heatmap_matches_golden(size, sequence):
    for actual, expected in zip(maps(size, sequence["frames"]), sequence["expected"], strict=True):
        assert actual.sum(dtype=float) == pytest.approx(expected["sum"], rel=1e-5)
        for x, y, value in expected["probes"]:
            assert actual[y, x] == pytest.approx(value, abs=1e-5)
        if expected["centroid"] is None:
            assert centroid(actual) is None
        else:
            assert np.array(centroid(actual)) * actual.shape[::-1] == pytest.approx(
                expected["centroid"], abs=1e-3
            )


def test_dropped_frames_do_not_change_the_dynamics():
    def settle(step):
        heatmap = Heatmap((240, 135))
        for _ in range(50):
            heatmap.update([Box(0.3, 0.5, 0.1, 0.1)], 0.04)
        for _ in range(4 // step):
            result = heatmap.update([Box(0.7, 0.5, 0.1, 0.1)], 0.04 * step)
        return centroid(result)

    assert settle(2) == pytest.approx(settle(1), abs=1e-5)


@pytest.mark.parametrize("size", GOLDEN["sizes"], ids=lambda size: size["width"])
def test_metrics_match_golden(size):
    heatmaps = {sequence["name"]: maps(size, sequence["frames"]) for sequence in size["sequences"]}
    for pair in size["pairs"]:
        prediction, truth = (heatmaps[name][frame] for name, frame in (pair["pred"], pair["gt"]))
        for name, value in Truth(truth).score(prediction).items():
            assert value == pytest.approx(pair[name.upper()], abs=1e-3 if name == "nss" else 1e-5)
