"""Whether a candidate model is no worse than the active one on the same test patients."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from scoring.assessment import Band
from scoring.thresholds import Estimate, curves, figures
from triage.feedback import reviewed_cases
from triage.feedback.splits import Case

if TYPE_CHECKING:
    from scoring.examination import Opinion

LEAST_TEST_PATIENTS = 5
"""Of each class."""
ROUNDING = 1e-9


@dataclass(frozen=True)
class HeadErrors:
    """Counts of test eyes on which the finding and urgency heads disagree with the graders."""

    missed_urgent: int = 0
    missed_abnormal: int = 0
    falsely_urgent: int = 0

    @classmethod
    def of(
        cls, cases: Sequence[Case], urgent: Sequence[bool | None], opinions: Sequence["Opinion"]
    ) -> Self:
        eyes = list(zip(cases, urgent, opinions, strict=True))
        return cls(
            sum(graded is True and not said.urgent for _, graded, said in eyes),
            sum(case.abnormal and not (said.suspected or said.urgent) for case, _, said in eyes),
            sum(graded is False and said.urgent for _, graded, said in eyes),
        )


@dataclass(frozen=True)
class Performance:
    """A model's accuracy under its own thresholds. Any band but `low` counts as positive."""

    sensitivity: Estimate
    specificity: Estimate
    auc: float
    heads: HeadErrors = HeadErrors()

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
    before, after = active.heads, candidate.heads
    if after.missed_urgent > before.missed_urgent:
        return False, "Not offered: it misses more urgent test eyes."
    if after.missed_abnormal > before.missed_abnormal:
        return False, "Not offered: it names no finding in more abnormal test eyes."
    if after.missed_urgent == before.missed_urgent and after.falsely_urgent > before.falsely_urgent:
        return (
            False,
            "Not offered: it finds no more urgent test eyes, and calls more others urgent.",
        )
    if sensitivity < -ROUNDING:
        return False, "Not offered: it leaves more abnormal test eyes in the low band."
    if candidate.auc < active.auc - ROUNDING:
        return False, "Not offered: it ranks the test eyes less well."
    if sensitivity < ROUNDING and specificity < -ROUNDING:
        return False, "Not offered: it finds no more disease, and raises more normal test eyes."
    return True, "No worse than the active model on the test patients."


def report(active: Performance, candidate: Performance) -> dict[str, Any]:
    return {"active": asdict(active), "candidate": asdict(candidate)}
