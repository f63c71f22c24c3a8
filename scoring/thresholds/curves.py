"""Data for charts: ROC and precision-recall points, and the workload from two thresholds."""

from dataclasses import dataclass

import numpy as np

from scoring.assessment import Thresholds
from scoring.thresholds.reviews import Reviews
from scoring.thresholds.sweep import sweep


@dataclass(frozen=True)
class Curves:
    """Weighted points, highest threshold first. ROC starts from (0, 0), which is not among them."""

    threshold: list[float]
    sensitivity: list[float]
    false_positive_rate: list[float]
    ppv: list[float]
    auc: float
    """Of the whole ROC curve, before thinning."""


def curves(reviews: Reviews, points: int = 300) -> Curves | None:
    """At most `points` points, evenly spread along both curves. None without both classes."""
    if reviews.abnormal.all() or not reviews.abnormal.any():
        return None
    candidates, sums = sweep(reviews)
    sensitivity = sums["caught"] / sums["abnormal"]
    false_positive_rate = sums["false_flags"] / sums["normal"]
    ppv = sums["caught"] / (sums["caught"] + sums["false_flags"])
    kept = np.arange(len(candidates))
    if len(kept) > points:
        # PPV jitters, so its steps count for at most one unit of length in all.
        ppv_travel = np.abs(np.diff(ppv, prepend=ppv[0])).cumsum()
        travel = sensitivity + false_positive_rate + ppv_travel / max(ppv_travel[-1], 1)
        kept = np.unique(np.searchsorted(travel, np.linspace(travel[0], travel[-1], points)))
    return Curves(
        threshold=candidates[kept].tolist(),
        sensitivity=sensitivity[kept].tolist(),
        false_positive_rate=false_positive_rate[kept].tolist(),
        ppv=ppv[kept].tolist(),
        auc=float(np.trapezoid(np.append(0, sensitivity), np.append(0, false_positive_rate))),
    )


@dataclass(frozen=True)
class Workload:
    """Estimated numbers of scans, read or not, among all that the reviews stand for."""

    scans: float
    flagged: float
    borderline: float
    low: float
    abnormal_flagged: float
    abnormal_borderline: float
    missed: float
    """Abnormal, and `low`."""


def workload(reviews: Reviews, thresholds: Thresholds) -> Workload:
    flagged = reviews.score >= thresholds.flagged
    low = ~flagged & (reviews.score < thresholds.borderline)
    bands = flagged, ~flagged & ~low, low
    return Workload(
        float(reviews.weight.sum()),
        *(float(reviews.weight[band].sum()) for band in bands),
        *(float(reviews.weight[band & reviews.abnormal].sum()) for band in bands),
    )
