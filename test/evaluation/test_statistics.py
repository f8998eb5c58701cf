"""A study's tests, its correction and its orders."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from surgatt_ros.evaluation.studies.analysis import Analysis
from surgatt_ros.evaluation.studies.design import Design
from surgatt_ros.evaluation.studies.order import sequences
from surgatt_ros.evaluation.studies.own_measures import OwnMeasures
from surgatt_ros.evaluation.studies.statistics import holm, paired

# Student's own example, of 1908: the hours of sleep that two drugs gave ten patients.
FIRST_DRUG = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
SECOND_DRUG = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]


def test_paired_test_gives_what_r_prints():
    found = paired(FIRST_DRUG, SECOND_DRUG)
    expected = (10, -1.58, -2.4598858, -0.7001142, -1.58 / 1.229995, -4.0621, 0.002833)
    assert found == pytest.approx(expected, rel=1e-4)


def test_holms_correction_steps_down_and_never_back():
    assert holm([0.04, None, 0.01, 0.03, 0.6, 0.7]) == pytest.approx([0.12, None, 0.05, 0.12, 1, 1])


def test_few_or_identical_differences_claim_no_more_than_they_show():
    assert paired([], []) == (0, None, None, None, None, None, None)
    assert paired([1, 2, 3, 4, 5], [11, 12, 13, 14, 16])[1:] == (-10.2, *[None] * 5)
    assert paired(FIRST_DRUG, FIRST_DRUG).p == paired([0] * 6, [0] * 6).p == 1
    shifted = paired(np.add(FIRST_DRUG, 0.1), FIRST_DRUG)
    assert (shifted.p, shifted.low) == (pytest.approx(2 / 2**10), None)


@pytest.mark.slow
@pytest.mark.parametrize(("conditions", "draws"), [("ab", 1000), ("abc", 400)])
def test_condition_differs_from_itself_in_one_study_of_twenty(conditions, draws):
    """Participants differ far more than trials do. Three conditions make three tests."""
    given = {"conditions": dict.fromkeys(conditions), "tasks": "t", "measures": "own.x"}
    design = Design.parse({"format_version": 1, "participants": 10, **given})
    rng, results, alarms = np.random.default_rng(0), [{}] * len(design.trials), 0
    for _ in range(draws):
        values = rng.lognormal(0, 2, (10, 1)) + rng.normal(0, 1, (10, len(conditions)))
        own = OwnMeasures({"own.x": values.ravel().tolist()}, ["own.x"])
        verdicts = {one.verdict for one in Analysis(design, results, own).comparisons}
        alarms += verdicts != {"no difference shown"}
    assert alarms / draws == pytest.approx(0.05, abs=3 * (0.05 * 0.95 / draws) ** 0.5)


@pytest.mark.parametrize("count", range(2, 9))
def test_each_condition_has_each_place_and_each_predecessor_equally_often(count):
    rows = sequences(count)
    places = Counter(pair for row in rows for pair in enumerate(row))
    neighbours = Counter(pair for row in rows for pair in pairwise(row))
    assert (len(places), len(neighbours)) == (count**2, count * (count - 1))
    assert {*places.values(), *neighbours.values()} == {1 + count % 2}
