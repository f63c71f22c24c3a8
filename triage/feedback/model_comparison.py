"""Whether a candidate model is no worse than the active one on the same test patients."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from scoring.assessment import Band
from scoring.thresholds import Estimate, curves, figures
from triage.feedback import reviewed_cases
from triage.feedback.splits import Case

LEAST_TEST_PATIENTS = 5
"""Of each class."""
ROUNDING = 1e-9


@dataclass(frozen=True)
class Performance:
    """A model's accuracy under its own thresholds. Any band but `low` counts as positive."""

    sensitivity: Estimate
    specificity: Estimate
    auc: float

    @classmethod
    def of(cls, cases: Sequence[Case], scores: Sequence[float], bands: Sequence[Band]) -> Self:
        """The cases must be of both classes."""
        reviews = reviewed_cases.reviews_of(cases, scores)
        found = figures(reviews, np.array([band != Band.LOW for band in bands]))
        points = curves(reviews)
        assert found.sensitivity
        assert found.specificity
        assert points
        return cls(found.sensitivity, found.specificity, points.auc)


def verdict(active: Performance, candidate: Performance) -> tuple[bool, str]:
    """Specificity may be given up for sensitivity, but never the other way."""
    sensitivity = candidate.sensitivity.value - active.sensitivity.value
    specificity = candidate.specificity.value - active.specificity.value
    if sensitivity < -ROUNDING:
        return False, "Not offered: it leaves more abnormal test eyes in the low band."
    if candidate.auc < active.auc - ROUNDING:
        return False, "Not offered: it ranks the test eyes less well."
    if sensitivity < ROUNDING and specificity < -ROUNDING:
        return False, "Not offered: it finds no more disease, and raises more normal test eyes."
    return True, "No worse than the active model on the test patients."


def report(active: Performance, candidate: Performance) -> dict[str, Any]:
    return {"active": asdict(active), "candidate": asdict(candidate)}
