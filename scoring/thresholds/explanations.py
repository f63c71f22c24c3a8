"""Why the reviews give no threshold, in plain words."""

import math

from scoring.thresholds.confidence_limits import WeightSums, lower_limit
from scoring.thresholds.reviews import Floats, Reviews
from scoring.thresholds.rules import PPV_TAIL
from scoring.thresholds.sweep import Sums

# The lowest of n abnormal patients has about 1 in n + 1 new ones under it.
LEAST_ABNORMAL_FOR_BORDERLINE = 20


def why_no_thresholds(reviews: Reviews) -> str | None:
    if not len(reviews):
        return "Too few cases: there are no reviews."
    if reviews.abnormal.all() or not reviews.abnormal.any():
        only = "abnormal" if reviews.abnormal.all() else "normal"
        return f"One class only: every review is {only}. A threshold needs both kinds."
    for name, chosen in ("abnormal", reviews.abnormal), ("normal", ~reviews.abnormal):
        if reviews.patients_with(chosen) < 2:
            return (
                f"Too few cases: only one patient has a scan read as {name}, "
                "so that patient cannot be left out."
            )
    return None


def why_no_borderline(reviews: Reviews) -> str | None:
    abnormal = reviews.patients_with(reviews.abnormal)
    if abnormal >= LEAST_ABNORMAL_FOR_BORDERLINE:
        return None
    return (
        f"Too few cases for the borderline threshold: it needs {LEAST_ABNORMAL_FOR_BORDERLINE} "
        f"patients with an abnormal scan, and there are {abnormal}."
    )


def why_no_ppv(reviews: Reviews, candidates: Floats, sums: Sums, target: float) -> str:
    abnormal = reviews.patients_with(reviews.abnormal)
    needed = math.ceil(math.log(PPV_TAIL) / math.log(target))
    if abnormal < needed:
        return (
            f"Too few cases to show a PPV of {target:g}: even with no false flag that takes "
            f"{needed:,} patients with an abnormal scan, and there are {abnormal:,}."
        )
    caught = WeightSums(sums["caught"], sums["caught_squares"])
    false_flags = WeightSums(sums["false_flags"], sums["false_flag_squares"])
    flagged = caught.plus(false_flags)
    limits = lower_limit(caught, false_flags, flagged.typical_weight, PPV_TAIL)
    best = limits.argmax()
    ppv = caught.total[best] / flagged.total[best]
    # Rounded down, so that it can be given as the target.
    reachable = math.floor(limits[best] * 1000) / 1000
    remedy = "More reviews may be enough." if ppv > target else "Consider a lower target."
    return (
        f"A PPV of {target:g} is out of reach on these reviews. The highest 95% lower bound is "
        f"{reachable:g}, at a score of {candidates[best]:g}, where PPV is {ppv:.3f}. {remedy}"
    )
