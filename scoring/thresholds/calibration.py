"""Both thresholds from a set of reviews."""

from dataclasses import dataclass, field

import numpy as np

from scoring.assessment import Thresholds
from scoring.errors import InputError
from scoring.thresholds import explanations
from scoring.thresholds.figures import Figures, figures
from scoring.thresholds.folds import fold_thresholds
from scoring.thresholds.reviews import Floats, Reviews
from scoring.thresholds.rules import (
    KeepsSensitivity,
    NearestCorner,
    Objective,
    ReachesPpv,
    Rule,
    choose,
)
from scoring.thresholds.sweep import patient_spans, sweep


@dataclass(frozen=True)
class Cut:
    """A threshold, with its leave-one-patient-out accuracy."""

    threshold: float
    leave_one_out: Figures
    fold_thresholds: Floats = field(repr=False, compare=False)
    """The threshold chosen without each `Reviews.patient`; infinity if the rule found none."""

    @property
    def folds_without_threshold(self) -> int:
        return int(np.isinf(self.fold_thresholds).sum())


@dataclass(frozen=True)
class Calibration:
    flagged: Cut | None
    borderline: Cut | None
    """Never above `flagged`. Its figures take every scan that is not `low` as a positive."""
    explanation: str | None
    """Why either is None, worded for the user."""

    def applied_to(self, present: Thresholds) -> Thresholds:
        """The new pair, which keeps the present threshold where none was found."""
        cuts = self.flagged, self.borderline
        return present.updated(*(cut.threshold if cut else None for cut in cuts))


def calibrate(
    reviews: Reviews,
    rule: Rule = Rule.PPV,
    *,
    target_ppv: float = 0.90,
    target_sensitivity: float = 0.99,
) -> Calibration:
    if not 0 < target_ppv < 1:
        raise InputError(f"The target PPV must be above 0 and under 1, not {target_ppv:g}.")
    if not 0 < target_sensitivity <= 1:
        raise InputError(
            f"The target sensitivity must be above 0 and at most 1, not {target_sensitivity:g}."
        )
    if explanation := explanations.why_no_thresholds(reviews):
        return Calibration(None, None, explanation)

    candidates, sums = sweep(reviews)
    spans = patient_spans(reviews)

    def cut(objective: Objective, at_most: Cut | None = None) -> Cut | None:
        threshold = choose(objective, candidates, sums)
        if threshold is None:
            return None
        folds = fold_thresholds(objective, candidates, sums, spans)
        if at_most:
            threshold = min(threshold, at_most.threshold)
            folds = np.minimum(folds, at_most.fold_thresholds)
        return Cut(threshold, figures(reviews, reviews.score >= folds[reviews.patient]), folds)

    objectives: dict[Rule, Objective] = {
        Rule.PPV: ReachesPpv(target_ppv),
        Rule.CORNER: NearestCorner(),
        Rule.NO_MISS: KeepsSensitivity(1),
    }
    flagged = cut(objectives[rule])
    no_flagged = None if flagged else explanations.why_no_ppv(reviews, candidates, sums, target_ppv)
    no_borderline = explanations.why_no_borderline(reviews)
    borderline = None if no_borderline else cut(KeepsSensitivity(target_sensitivity), flagged)
    explanation = " ".join(filter(None, [no_flagged, no_borderline]))
    return Calibration(flagged, borderline, explanation or None)
