import pytest

from benchmarks.thresholds import FLAT, POPULATIONS, sampled_sensitivity, true_ppvs

COHORTS = 300
BARELY_ENOUGH = {"100 patients", "1,000, prevalence 0.05"}


@pytest.mark.parametrize("name", POPULATIONS)
def test_the_true_ppv_meets_the_target_in_nine_cohorts_of_ten(name):
    met = true_ppvs(POPULATIONS[name], COHORTS) >= 0.9
    assert (~met).sum() <= 0.1 * COHORTS
    if name not in BARELY_ENOUGH:
        assert len(met) >= 0.85 * COHORTS
        assert met.mean() >= 0.9


def test_searching_every_threshold_seldom_finds_a_ppv_that_is_not_there():
    assert len(true_ppvs(FLAT["1,000, PPV 0.88 at every threshold"], COHORTS)) <= 0.1 * COHORTS


def test_sensitivity_is_unbiased_when_a_tenth_of_low_scans_are_read():
    means = sampled_sensitivity(150, weighted=True)
    assert abs(means["bias"]) < 0.008
    assert abs(means["leave-one-out bias"]) < 0.008
    assert means["interval holds truth"] >= 0.93
    assert means["true borderline sensitivity"] >= 0.99


def test_sensitivity_is_flattered_without_the_weights():
    means = sampled_sensitivity(20, weighted=False)
    assert min(means["bias"], means["leave-one-out bias"]) > 0.08
    assert means["true borderline sensitivity"] < 0.95
