"""Opening a scan and deciding on it: first, as a blind second reader, or as their arbiter."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.shortcuts import get_object_or_404

from scoring.errors import InputError
from triage import audit
from triage.accounts import permissions
from triage.audit import Actor
from triage.core.locks import lock_scan
from triage.errors import Conflict
from triage.grading import consensus
from triage.grading.marks import save as save_marks
from triage.models import Action, Review, Scan, Stage, User
from triage.worklist import transitions
from triage.worklist.visibility import visibility_for


def view(reader: User, actor: Actor, scan_id: int) -> Scan:
    related = ("patient", "site", "score__model", "threshold", "review__reader", "reserved_by")
    scan = get_object_or_404(
        permissions.scans(reader).select_related(*related, "examination"), pk=scan_id
    )
    audit.record(actor, Action.SCAN_VIEW, scan=scan)
    return scan


@transaction.atomic
def decide(
    reader: User,
    actor: Actor,
    scan_id: int,
    *,
    decision: str,
    outcome: str = "",
    reason: str = "",
    note: str = "",
    marks: Sequence[Any] = (),
    seconds: float | None = None,
    version: int | None = None,
    second_reading: bool = False,
    overrule: bool = False,
) -> Review:
    scan = lock_scan(get_object_or_404(permissions.scans(reader), pk=scan_id).pk)
    mine = visibility_for(reader, scan)
    if overrule and not note.strip():
        raise InputError("Say in the note why the decision is overruled.")
    if overrule and not mine.may_overrule:
        raise Conflict("Only a senior overrules, and only another's final, unarbitrated decision.")
    if mine.blocked_reason and not overrule:
        raise Conflict(mine.blocked_reason)
    # On a closed scan, a reading not meant as a second one is a first that came too late.
    is_meant = second_reading or version == scan.version or scan.reserved_by_id == reader.pk
    if mine.is_blind and not (scan.is_open or is_meant):
        raise Conflict("Another reader has already decided on this scan.")
    if second_reading and mine.stage != Stage.SECOND:
        raise Conflict("This scan is not waiting for a second reading from you.")
    transitions.check_version(scan, version)
    review = Review.objects.create(
        scan=scan,
        reader=reader,
        stage=Stage.ARBITRATION if overrule else mine.stage,
        decision=decision,
        outcome=outcome,
        reason=reason,
        note=note,
        seconds=seconds,
        saw_model=mine.sees_model,
        amends=mine.own,
        score=scan.score,
        threshold=scan.threshold,
        examination_id=scan.examination_id,
        band=scan.band,
        read_probability=scan.read_probability,
    )
    save_marks(review, list(marks))
    consensus.settle(scan)
    audit.record(
        actor,
        Action.REVIEW_AMEND if review.amends else Action.REVIEW,
        scan=scan,
        review=review.pk,
        stage=review.stage,
        decision=decision,
        outcome=outcome,
        score=scan.score.value if scan.score else None,
        band=scan.band,
    )
    return review
