"""How well the bands that scans were given agreed with their final decisions."""

from dataclasses import dataclass

import numpy as np

from scoring.assessment import Band
from scoring.thresholds.figures import Estimate, figures
from triage.feedback import reviewed_cases
from triage.models import Stream
from triage.reports.period import Period

LEVELS = {Band.LOW.value: 0, Band.BORDERLINE.value: 1, Band.FLAGGED.value: 2}


@dataclass(frozen=True)
class Performance:
    stream: Stream
    eyes: int
    ppv: Estimate | None
    sensitivity: Estimate | None
    """Of flags alone."""
    sensitivity_above_low: Estimate | None


def measure(period: Period, stream: Stream) -> Performance:
    """Uses the same decisions, weights and intervals as threshold proposals."""
    scans = (
        period.received(reviewed_cases.read_in_full(stream)).filter(band__in=LEVELS).order_by("-pk")
    )
    rows = list(
        scans.values_list(*reviewed_cases.CASE_FIELDS, "band")[: reviewed_cases.MOST_REVIEWS]
    )
    if not rows:
        return Performance(stream, 0, None, None, None)
    levels = [LEVELS[row[-1]] for row in rows]
    reviews = reviewed_cases.reviews_of([reviewed_cases.case_of(*row[:-1]) for row in rows], levels)
    flags, above_low = (
        figures(reviews, np.asarray(reviews.score >= LEVELS[band]))
        for band in (Band.FLAGGED, Band.BORDERLINE)
    )
    return Performance(stream, len(rows), flags.ppv, flags.sensitivity, above_low.sensitivity)
