import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from scoring import metrics


def test_figures_worked_out_by_hand():
    curve = metrics.curve([9, 8, 7, 5, 5, 1], [1, 0, 1, 1, 0, 0])
    assert curve.auc == pytest.approx((3 + 2 + 1.5) / 9)
    assert curve.average_precision == pytest.approx((1 + 2 / 3 + 3 / 5) / 3)
    assert curve.false_positive_rate_at(0.6) == pytest.approx(1 / 3)
    assert curve.false_positive_rate_at(1) == pytest.approx(2 / 3)


@pytest.mark.parametrize(("sensitivity", "threshold"), [(0.95, 5), (0.99, 1), (1, 0)])
def test_a_sensitivity_that_is_met_exactly(sensitivity, threshold):
    curve = metrics.curve([*range(100), -1], [1] * 100 + [0])
    assert curve.thresholds[curve.first_reaching(sensitivity)] == threshold


@given(st.lists(st.tuples(st.integers(-5, 5), st.booleans())))
def test_agrees_with_scikit_learn(pairs):
    scores, diseased = zip((0, True), (1, False), *pairs, strict=True)
    curve = metrics.curve(scores, diseased)
    assert curve.auc == pytest.approx(roc_auc_score(diseased, scores))
    assert curve.average_precision == pytest.approx(average_precision_score(diseased, scores))


def test_one_class_has_no_curve():
    with pytest.raises(ValueError, match="Both"):
        metrics.curve([1, 2], [1, 1])


def test_more_scans_of_the_same_patients_do_not_narrow_the_interval():
    diseased = np.arange(60) < 30
    scores = np.random.default_rng(0).normal(diseased * 1.0)
    columns = scores, diseased, np.arange(60)
    once = metrics.bootstrap(*columns, resamples=300)
    repeated = [np.repeat(column, 9) for column in columns]
    assert np.allclose(metrics.bootstrap(*repeated, resamples=300), once)
    by_scan, _ = metrics.bootstrap(*repeated[:2], np.arange(540), resamples=300)
    assert np.ptp(by_scan) == pytest.approx(np.ptp(once[0]) / 3, rel=0.25)
    assert once[0][0] < metrics.curve(scores, diseased).auc < once[0][1]


def test_patients_with_one_diseased_and_one_normal_eye():
    assert metrics.bootstrap([5, 1, 6, 2], [1, 0, 1, 0], list("aabb"), 20) == ((1, 1), (1, 1))


def test_one_patient_gives_no_interval():
    assert metrics.bootstrap([5, 6, 1, 2], [1, 1, 0, 0], list("aabc")) is None


def test_correlations():
    assert metrics.correlations([1, 2, 3], [1, 2, 9]) == pytest.approx((1, 4 / 19**0.5))
    assert metrics.correlations([1, 2, 3], [4, 4, 4]) is None


def test_terciles():
    assert metrics.terciles([60, 10, 30, 20, 50, 40]).tolist() == [2, 0, 1, 0, 2, 1]
    assert metrics.terciles([7, 7, 7]).tolist() == [0, 0, 0]


def test_profiles_of_different_lengths():
    assert metrics.mean_profile([(0, 4), (0, 6, 0)], 3).tolist() == [0, 4, 2]
