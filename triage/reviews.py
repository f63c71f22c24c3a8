"""Opening a scan and deciding on it."""

from django.db import transaction
from django.shortcuts import get_object_or_404

from triage import access, audit, worklist
from triage.audit import Actor
from triage.errors import Conflict
from triage.models import Action, Review, Scan, User


def view(reader: User, actor: Actor, scan_id: int) -> Scan:
    related = ("patient", "site", "score__model", "threshold", "review__reader", "reserved_by")
    scan = get_object_or_404(access.scans(reader).select_related(*related), pk=scan_id)
    audit.record(actor, Action.SCAN_VIEW, scan=scan)
    return scan


def obstacle(reader: User, scan: Scan) -> str | None:
    """Why this reader may not decide on the scan now, if anything is in the way."""
    if scan.review and scan.review.reader_id != reader.pk:
        return f"{scan.review.reader} has already decided on this scan."
    if scan.is_reserved and scan.reserved_by_id != reader.pk:
        return f"{scan.reserved_by} is reading this scan."
    return None


@transaction.atomic
def decide(
    reader: User,
    actor: Actor,
    scan_id: int,
    *,
    decision: str,
    outcome: str = "",
    note: str = "",
    version: int | None = None,
) -> Review:
    """Close a scan with a decision, or amend the reader's own."""
    scan = worklist.locked(get_object_or_404(access.scans(reader), pk=scan_id).pk)
    if reason := obstacle(reader, scan):
        raise Conflict(reason)
    if version is not None and version != scan.version:
        raise Conflict("This scan has changed since you opened it. Look at it again.")
    review = Review.objects.create(
        scan=scan,
        reader=reader,
        decision=decision,
        outcome=outcome,
        note=note,
        amends=scan.review,
        score=scan.score,
        threshold=scan.threshold,
        band=scan.band,
        read_probability=scan.read_probability,
    )
    scan.review, scan.is_open = review, False
    scan.reserved_by = scan.reserved_until = None
    scan.version += 1
    scan.save()
    audit.record(
        actor,
        Action.REVIEW_AMEND if review.amends else Action.REVIEW,
        scan=scan,
        review=review.pk,
        decision=decision,
        outcome=outcome,
        score=scan.score.value if scan.score else None,
        band=scan.band,
    )
    return review
