from dataclasses import astuple
from fractions import Fraction
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.special import fdtri

from benchmarks.thresholds import awkward_reviews
from scoring.thresholds import Reviews, Rule, calibrate, explanations, folds
from scoring.thresholds.rules import KeepsSensitivity, NearestCorner, ReachesPpv, choose
from scoring.thresholds.sweep import patient_spans, sweep
from tests.scoring.thresholds import brute_force

CHANCES = [["1"], ["1", "0.1"], ["1", "0.5", "0.3", "0.7", "0.013"], ["1", "1", "1", "0.0001"]]


@st.composite
def cohorts(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, patients = draw(st.integers(6, 36)), draw(st.integers(3, 30))
    abnormal = rng.random(count) < draw(st.sampled_from([0.3, 0.5, 0.8]))
    score = rng.normal(size=count) + abnormal * draw(st.sampled_from([-1, 0, 1, 3, 20]))
    rows = zip(
        rng.integers(patients, size=count).tolist(),
        score.round(draw(st.sampled_from([0, 1, 6]))).tolist(),
        abnormal.tolist(),
        [1 / Fraction(each) for each in rng.choice(draw(st.sampled_from(CHANCES)), count)],
        strict=True,
    )
    rows = list(rows)
    assume(all(len(brute_force.by_patient(rows, label)) > 1 for label in (True, False)))
    return rows


def as_reviews(rows):
    patients, scores, labels, weights = zip(*rows, strict=True)
    return Reviews.of(patients, scores, labels, [float(1 / weight) for weight in weights])


def assert_same(cut, rows, rule):
    if rule(rows) is None:
        assert cut is None
        return
    assert cut.threshold == rule(rows)
    expected = brute_force.folds(rows, rule)
    assert cut.fold_thresholds.tolist() == list(expected.values())
    for name, figure in brute_force.figures(rows, expected).items():
        found = getattr(cut.leave_one_out, name)
        assert (found and astuple(found)) == pytest.approx(figure, abs=1e-9)


def brute_rule(rule, target):
    return {
        Rule.PPV: partial(brute_force.ppv_rule, target=target),
        Rule.CORNER: brute_force.corner_rule,
        Rule.NO_MISS: brute_force.no_miss_rule,
    }[rule]


@pytest.mark.parametrize("rule", Rule)
@settings(max_examples=60)
@given(cohorts(), st.sampled_from([0.03, 0.2, 0.4, 0.6, 0.7]), st.sampled_from([0, 4096]))
def test_leave_one_out_equals_brute_force(rule, rows, target, spare_trials):
    with patch.object(folds, "SPARE_TRIALS", spare_trials):
        found = calibrate(as_reviews(rows), rule, target_ppv=target)
    assert_same(found.flagged, rows, brute_rule(rule, target))


@given(cohorts(), st.sampled_from(Rule), st.sampled_from([0.5, 0.75, 0.8, 0.99, 1]))
def test_the_borderline_threshold_equals_brute_force(rows, rule, target):
    with patch.object(explanations, "LEAST_ABNORMAL_FOR_BORDERLINE", 2):
        found = calibrate(as_reviews(rows), rule, target_ppv=0.41, target_sensitivity=target)

    def under_both(kept):
        flagged = found.flagged and brute_rule(rule, 0.41)(kept)
        sensitive = brute_force.sensitivity_rule(kept, target)
        return sensitive if flagged is None else min(flagged, sensitive)

    assert_same(found.borderline, rows, under_both)


def test_folds_with_no_answer_flag_nothing():
    rows = [(each, float(each), each >= 10, Fraction(1)) for each in range(39)]
    cut = calibrate(as_reviews(rows)).flagged
    assert_same(cut, rows, brute_rule(Rule.PPV, 0.9))
    assert cut.folds_without_threshold == 29
    assert cut.leave_one_out.sensitivity.value == 0


@pytest.mark.parametrize("name", awkward_reviews(10))
@pytest.mark.parametrize(
    "merit", [ReachesPpv(0.9), ReachesPpv(0.3), NearestCorner(), KeepsSensitivity(0.95)], ids=repr
)
def test_pruning_changes_no_fold_of_a_larger_cohort(name, merit):
    reviews = awkward_reviews(500)[name]
    with patch.object(folds, "SPARE_TRIALS", 0):
        found = folds.fold_thresholds(merit, *sweep(reviews), patient_spans(reviews))
    for patient, threshold in enumerate(found):
        kept = reviews.patient != patient
        rest = Reviews(*(column[kept] for column in vars(reviews).values()))
        expected = choose(merit, *sweep(rest))
        assert threshold == (np.inf if expected is None else expected)


@pytest.mark.parametrize("name", awkward_reviews(10))
@pytest.mark.parametrize(
    "merit", [ReachesPpv(0.9), NearestCorner(), KeepsSensitivity(0.99)], ids=repr
)
def test_work_is_far_below_a_refit_for_each_patient(name, merit):
    reviews, tried = awkward_reviews(10_000)[name], []

    def counted(place, more, less):
        tried.append(len(place))
        return merit(place, more, less)

    counted.columns = merit.columns
    folds.fold_thresholds(counted, *sweep(reviews), patient_spans(reviews))
    assert sum(tried) < 100 * len(reviews)


def test_the_f_quantile_moves_as_the_ppv_bounds_assume():
    patients = np.geomspace(1, 1e5, 120)
    quantile = fdtri(2 * patients[:, None], 2 * patients, 0.05)
    assert (np.diff(quantile, axis=0) > 0).all()
    assert (np.diff(quantile * patients**0.05, axis=1) > 0).all()
