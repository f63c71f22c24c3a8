"""The rules that give a scan its band and tier. `transitions` applies them."""

import math

from scoring.assessment import Band, Concern, Fault, Thresholds
from triage.accounts import permissions
from triage.models import ExaminationState, Scan, SecondReading, Tier, UploadState, User

COUNT_LIMIT = 1000
BAND_ORDER = (Band.LOW, Band.BORDERLINE, Band.FLAGGED, Band.UNGRADABLE)
"""Lowest first. Ungradable is last because no score overrides it."""
UNREACHABLE = Thresholds(flagged=math.inf, borderline=math.inf)


def lowest_band_for(scan: Scan) -> Band:
    """Every reason why no threshold may make an eye low belongs here."""
    if scan.score is None or scan.score.reason:
        return Band.UNGRADABLE
    concerns = scan.examination.concerns if scan.examination else []
    # Disease may be why the retina could not be flattened, or why examining it failed.
    if Fault.NOT_FLATTENED.name in scan.score.slice_faults:
        concerns.append(Concern.NOT_FLATTENED)
    if scan.examination_state == ExaminationState.FAILED:
        return Band.BORDERLINE
    return UNREACHABLE.band(scan.score.value, concerns=concerns)


def urgent_rank_for(scan: Scan) -> float | None:
    """By urgency, which is stored to four places, and then by score."""
    if not (scan.examination and scan.examination.urgent):
        return None
    score = scan.score.value if scan.score else 0
    return -(round(scan.examination.urgency * 10_000) + score / (1 + abs(score)) / 2)


def band_for(scan: Scan) -> Band:
    return max(scan.score_band or Band.UNGRADABLE, Band(scan.lowest_band), key=BAND_ORDER.index)


def tier_for(scan: Scan) -> Tier:
    """What readers have said outranks what the model says."""
    if scan.second_reading == SecondReading.DISPUTED:
        return Tier.DISPUTED
    if scan.second_reading == SecondReading.WANTED and scan.is_open:
        return Tier.SECOND
    if scan.is_urgent:
        return Tier.URGENT
    # Severe disease can spoil an image, so a high score ranks high whatever the quality.
    if scan.score_band is Band.FLAGGED:
        return Tier.FLAGGED
    return Tier[Band(scan.band).name] if scan.band else Tier.UNSCORED


def upload_counts(user: User) -> dict[str, int]:
    """Uploads that may hold an eye which the worklist does not show."""
    uploads = permissions.uploads(user)
    return {
        "waiting": uploads.filter(state=UploadState.WAITING)[:COUNT_LIMIT].count(),
        "needing_attention": uploads.filter(needs_attention=True)[:COUNT_LIMIT].count(),
    }
