import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve, roc_auc_score, roc_curve

from benchmarks.thresholds import awkward_reviews
from scoring.assessment import Thresholds
from scoring.thresholds import Reviews, Workload, curves, workload


@pytest.mark.parametrize("name", awkward_reviews(10))
def test_thinned_points_lie_on_the_weighted_curves(name):
    reviews = awkward_reviews(5000)[name]
    found = curves(reviews)
    given = {"y_true": reviews.abnormal, "y_score": reviews.score, "sample_weight": reviews.weight}
    false_rate, sensitivity, thresholds = roc_curve(**given, drop_intermediate=False)
    ppv, _, rising = precision_recall_curve(**given)
    kept = np.isin(thresholds, found.threshold)

    assert len(found.threshold) <= 300
    assert found.false_positive_rate == pytest.approx(false_rate[kept])
    assert found.sensitivity == pytest.approx(sensitivity[kept])
    assert found.ppv == pytest.approx(ppv[np.searchsorted(rising, found.threshold)])
    assert (found.threshold[0], found.threshold[-1]) == (reviews.score.max(), reviews.score.min())
    assert found.auc == pytest.approx(roc_auc_score(**given))
    drawn = np.trapezoid([0, *found.sensitivity], [0, *found.false_positive_rate])
    assert drawn == pytest.approx(found.auc, abs=0.005)


@pytest.mark.parametrize("labels", [[], [1, 1], [0, 0]])
def test_one_class_has_no_curves(labels):
    assert curves(Reviews.of(labels, labels, labels)) is None


@pytest.mark.parametrize(
    ("thresholds", "expected"),
    [
        (Thresholds(flagged=4, borderline=3), Workload(24, 2, 2, 20, 1, 2, 10)),
        (Thresholds(flagged=3, borderline=4), Workload(24, 4, 0, 20, 3, 0, 10)),
    ],
)
def test_workload_counts_the_scans_that_nobody_read(thresholds, expected):
    reviews = Reviews.of("abcde", [1, 2, 3, 4, 5], [0, 1, 1, 0, 1], [0.1, 0.1, 0.5, 1, 1])
    assert workload(reviews, thresholds) == expected
