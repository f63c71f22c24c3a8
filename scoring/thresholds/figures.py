"""PPV, NPV, sensitivity and specificity, with 95% intervals."""

from dataclasses import dataclass

from scoring.thresholds.confidence_limits import WeightSums, lower_limit
from scoring.thresholds.reviews import Floats, Mask, Reviews

TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Figures:
    """Each is None where it has no scans to go on, such as a PPV with nothing flagged."""

    ppv: Estimate | None
    npv: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None


def figures(reviews: Reviews, flagged: Mask) -> Figures:
    """`flagged` must have been chosen without these decisions, or the figures are optimistic."""
    caught, false_flags, missed, cleared = (
        WeightSums.of(reviews.weight_by_patient(side & truth))
        for side in (flagged, ~flagged)
        for truth in (reviews.abnormal, ~reviews.abnormal)
    )
    # Each limit allows for one more error, weighted like a typical patient on its side of the
    # threshold: if 10% of low scans are read, one more miss counts as about ten.
    above, below = caught.plus(false_flags).typical_weight, missed.plus(cleared).typical_weight
    return Figures(
        ppv=_share(caught, above, false_flags, above),
        npv=_share(cleared, below, missed, below),
        sensitivity=_share(caught, above, missed, below),
        specificity=_share(cleared, below, false_flags, above),
    )


def least_sensitivity(reviews: Reviews, flagged: Mask) -> float:
    """The one-sided 95% lower bound, which is 0 with nothing caught."""
    caught, missed, cleared = (
        WeightSums.of(reviews.weight_by_patient(chosen))
        for chosen in (
            flagged & reviews.abnormal,
            ~flagged & reviews.abnormal,
            ~flagged & ~reviews.abnormal,
        )
    )
    return float(lower_limit(caught, missed, missed.plus(cleared).typical_weight, 2 * TAIL))


def _share(
    right: WeightSums, unseen_right: Floats, wrong: WeightSums, unseen_wrong: Floats
) -> Estimate | None:
    if right.total + wrong.total == 0:
        return None
    return Estimate(
        value=float(right.total / (right.total + wrong.total)),
        low=float(lower_limit(right, wrong, unseen_wrong, TAIL)),
        high=float(1 - lower_limit(wrong, right, unseen_right, TAIL)),
    )
