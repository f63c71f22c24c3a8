"""The rules that give a scan its band and tier. `transitions` applies them."""

from scoring.assessment import Band, Fault
from triage.accounts import permissions
from triage.models import Scan, Score, SecondReading, Tier, UploadState, User

COUNT_LIMIT = 1000
BAND_ORDER = (Band.LOW, Band.BORDERLINE, Band.FLAGGED, Band.UNGRADABLE)
"""Lowest first. Ungradable is last because no score overrides it."""


def lowest_band_for(score: Score) -> Band:
    """Every reason why no threshold may make an eye low belongs here."""
    if score.reason:
        return Band.UNGRADABLE
    # Disease may be why the retina could not be flattened.
    return Band.BORDERLINE if Fault.NOT_FLATTENED.name in score.slice_faults else Band.LOW


def band_for(scan: Scan) -> Band:
    return max(scan.score_band or Band.UNGRADABLE, Band(scan.lowest_band), key=BAND_ORDER.index)


def tier_for(scan: Scan) -> Tier:
    """What readers have said outranks what the model says."""
    if scan.second_reading == SecondReading.DISPUTED:
        return Tier.DISPUTED
    if scan.second_reading == SecondReading.WANTED and scan.is_open:
        return Tier.SECOND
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
