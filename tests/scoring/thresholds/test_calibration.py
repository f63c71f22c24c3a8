import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks.thresholds import Population
from scoring.assessment import Band, Thresholds
from scoring.errors import InputError
from scoring.thresholds import Reviews, Rule, calibrate, figures

PRESENT = Thresholds(flagged=100, borderline=-100)


def ranked(labels, eyes=1):
    """One patient for each character, scored from 0 upwards."""
    score = np.repeat(np.arange(len(labels)), eyes)
    return Reviews.of(score.tolist(), score, np.repeat([int(each) for each in labels], eyes))


def test_ppv_takes_the_lowest_score_that_passes_even_below_ones_that_fail():
    # 29 of 29 pass, 29 of 30 fail, 59 of 60 pass, and so does 59 of 61.
    reviews = ranked("0" * 50 + "1" * 30 + "0" + "1" * 29)
    assert binomtest(59, 61, 0.9, alternative="greater").pvalue < 0.05
    assert binomtest(59, 62, 0.9, alternative="greater").pvalue > 0.05
    assert calibrate(reviews).flagged.threshold == 49


@pytest.mark.parametrize("eyes", [2, 7])
def test_copies_of_a_scan_add_no_certainty(eyes):
    labels = "0" * 40 + "01" * 10 + "1" * 80
    once, copied = calibrate(ranked(labels)).flagged, calibrate(ranked(labels, eyes)).flagged
    assert copied.threshold == once.threshold
    for name, estimate in vars(once.leave_one_out).items():
        assert vars(getattr(copied.leave_one_out, name)) == pytest.approx(vars(estimate))


def test_intervals_for_plain_reviews_are_clopper_pearson():
    reviews = ranked("0" * 20 + "1" * 3 + "0" * 5 + "1" * 12)
    found = figures(reviews, reviews.score >= 23)
    counts = {"ppv": (12, 17), "npv": (20, 23), "sensitivity": (12, 15), "specificity": (20, 25)}
    for name, (right, total) in counts.items():
        expected = (right / total, *binomtest(right, total).proportion_ci())
        assert tuple(vars(getattr(found, name)).values()) == pytest.approx(expected)


def test_corner_takes_the_lower_of_two_equally_near_points():
    assert calibrate(ranked("0101"), Rule.CORNER).flagged.threshold == 1


def test_no_miss_misses_the_lowest_patient_once_left_out():
    cut = calibrate(ranked("0010111"), Rule.NO_MISS).flagged
    assert (cut.threshold, cut.leave_one_out.sensitivity.value) == (2, 0.75)


def test_slices_are_left_out_by_volume():
    slices = Reviews.of_slices(
        [("a", [1, 2, 5], [0, 0, 1]), ("b", [1, 6, 7], [0, 1, 1]), ("c", [2, 3, 8], [0, 1, 1])]
    )
    cut = calibrate(slices, Rule.CORNER).flagged
    assert cut.fold_thresholds.tolist() == [3, 3, 5]
    assert cut.leave_one_out.sensitivity.value == 4 / 5


@pytest.mark.parametrize("rule", Rule)
@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ("", "no reviews"),
        ("1" * 99, "every review is abnormal"),
        ("0" * 99, "every review is normal"),
        ("0001", "only one patient has a scan read as abnormal"),
        ("0111", "only one patient has a scan read as normal"),
    ],
)
def test_unusable_reviews_keep_the_present_thresholds(rule, labels, words):
    found = calibrate(ranked(labels), rule)
    assert words in found.explanation
    assert found.flagged is found.borderline is None
    assert found.applied_to(PRESENT) == PRESENT


def test_too_few_cases_says_how_many_are_needed():
    found = calibrate(ranked("0" * 50 + "1" * 19, eyes=2))
    assert "takes 29 patients with an abnormal scan, and there are 19" in found.explanation
    assert "needs 20 patients" in found.explanation
    assert found.applied_to(PRESENT) == PRESENT


def test_borderline_is_set_when_the_ppv_is_out_of_reach():
    reviews = ranked("0" * 10 + "10" * 60)
    found = calibrate(reviews)
    assert found.applied_to(PRESENT) == Thresholds(flagged=100, borderline=10)
    assert (
        "out of reach on these reviews. The highest 95% lower bound is 0.421" in found.explanation
    )
    assert calibrate(reviews, target_ppv=0.421).flagged


def test_when_the_thresholds_cross_low_is_under_both():
    found = calibrate(ranked("0" * 100 + "1" * 100))
    thresholds = found.applied_to(PRESENT)
    assert thresholds.borderline == thresholds.flagged == found.borderline.threshold < 100
    assert thresholds.band(thresholds.flagged - 0.5) is Band.LOW
    assert found.borderline.leave_one_out == found.flagged.leave_one_out


def test_the_borderline_band_catches_what_flagging_misses():
    found = calibrate(Population(3000, 0.3, 0.5).draw(np.random.default_rng(0)))
    assert found.explanation is None
    assert found.flagged.leave_one_out.sensitivity.value < 0.85
    assert found.borderline.leave_one_out.sensitivity.value >= 0.99


@pytest.mark.parametrize("name", ["target_ppv", "target_sensitivity"])
@pytest.mark.parametrize("value", [0, 90, float("nan")])
def test_a_target_out_of_range_is_refused(name, value):
    with pytest.raises(InputError, match="must be above 0"):
        calibrate(ranked("0011"), **{name: value})


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        (([1, 2], [1]), "equal in number"),
        (([float("nan")], [1]), "finite"),
        (([1], [2]), "label"),
        (([1], [1], [0]), "chance"),
    ],
)
def test_bad_arrays_are_refused(columns, words):
    with pytest.raises(InputError, match=words):
        Reviews.of(["a"], *columns)
