"""Withdrawing a scan that was sent in error, and undoing that. Nothing is deleted."""

from django.db import transaction

from triage import audit
from triage.accounts import permissions
from triage.audit import Actor
from triage.core import paging, queue
from triage.errors import Conflict
from triage.grading import consensus
from triage.intake import deduplication
from triage.models import IN_USE, Action, Job, JobKind, Scan, User
from triage.patients import matching
from triage.worklist import transitions


def listed(user: User, before: str | None) -> tuple[list[Scan], int | None]:
    withdrawn = permissions.scans(user).filter(withdrawn_at__isnull=False)
    return paging.newest(withdrawn.prefetch_related("site"), before)


@transaction.atomic
def withdraw(
    user: User, actor: Actor, scan_id: int, *, reason: str, version: int | None = None
) -> Scan:
    """What its decision asked for stays on the failsafe list, until a person closes that too."""
    scan = transitions.lock_as_seen(user, scan_id, version)
    if scan.set_aside:
        raise Conflict(scan.set_aside)
    _record(user, actor, scan, reason, is_undoing=False)
    if scan.patient.scans.filter(IN_USE).exclude(pk=scan.pk).exists():
        matching.forget(scan)
    transitions.withdrawn(scan)
    scan.refresh_from_db()
    return scan


@transaction.atomic
def reinstate(
    user: User, actor: Actor, scan_id: int, *, reason: str, version: int | None = None
) -> Scan:
    """Its decisions apply again. Without any, it goes on the worklist."""
    scan = transitions.lock_as_seen(user, scan_id, version)
    if not scan.withdrawn_at:
        raise Conflict("This scan is not withdrawn.")
    if copy := deduplication.sent_again(scan):
        raise Conflict(f"It was sent again, as scan {copy.pk}. Withdraw that one first.")
    before = scan.withdrawals.latest("pk")
    _rejoin_patient(scan)
    transitions.restored(scan, before.second_reading)
    # The site's workflow, model and thresholds may have changed meanwhile.
    if scan.review_id and before.was_open:
        consensus.settle(scan)
    if scan.score:
        transitions.scored(scan.site, [(scan, scan.score)])
    else:
        Job.objects.get_or_create(scan=scan, kind=JobKind.SCORE)
        queue.wake()
    scan.refresh_from_db()
    _record(user, actor, scan, reason, is_undoing=True)
    return scan


def _rejoin_patient(scan: Scan) -> None:
    """Match it again: withdrawal took its name and birth date off the patient's record."""
    patient, claimed = scan.patient, matching.stated(scan)
    is_told = matching.could_be_same(patient, claimed) and matching.knows_as_much(patient, claimed)
    if claimed.identifier == patient.identifier and patient.key and not is_told:
        scan.patient = deduplication.patient_for(claimed)


def _record(user: User, actor: Actor, scan: Scan, reason: str, *, is_undoing: bool) -> None:
    withdrawal = scan.withdrawals.create(
        made_by=user,
        reason=reason,
        is_undoing=is_undoing,
        was_open=scan.is_open,
        second_reading=scan.second_reading,
    )
    audit.record(
        actor, Action.SCAN_WITHDRAW, scan=scan, withdrawal=withdrawal.pk, undone=is_undoing
    )
