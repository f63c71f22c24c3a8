"""Writing the audit trail. Call `record` inside the transaction that makes the change."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone

from triage.audit import hash_chain
from triage.models import (
    Action,
    AuditEntry,
    Patient,
    Scan,
    ScoringModel,
    Site,
    Threshold,
    Upload,
    User,
)

REPEAT_VIEW_WINDOW = timedelta(minutes=5)

Listener = Callable[[Action, Scan | None, Patient | None], None]
_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


@dataclass(frozen=True)
class Actor:
    name: str
    user: User | None = None
    address: str = ""


# User names cannot hold brackets, so no user can be mistaken for these.
WORKER = Actor("(worker)")
COMMAND_LINE = Actor("(command line)")


def actor_of(request: HttpRequest, user: User | None = None) -> Actor:
    if user is None and isinstance(request.user, User):
        user = request.user
    return claimed_actor(request, user)


def claimed_actor(request: HttpRequest, user: User | None) -> Actor:
    """The request's address with the given user, who need not be signed in."""
    address = request.META.get("REMOTE_ADDR", "")
    if settings.BEHIND_TLS_PROXY:
        # Only the last hop was written by our own proxy.
        address = request.headers.get("X-Forwarded-For", address).split(",")[-1].strip()[:64]
    return Actor(user.username if user else "(unknown)", user, address)


def record(
    actor: Actor,
    action: Action,
    *,
    site: Site | None = None,
    scan: Scan | None = None,
    upload: Upload | None = None,
    patient: Patient | None = None,
    model: ScoringModel | None = None,
    threshold: Threshold | None = None,
    **details: str | float | None,
) -> AuditEntry:
    """`details` must hold nothing that tells who a patient is: no id, file name or free text."""
    entry = AuditEntry(
        actor=actor.name,
        user=actor.user,
        address=actor.address,
        action=action,
        site=site,
        model_digest=model.digest if model else "",
        threshold_ref=threshold.pk if threshold else None,
        details=details,
    )
    if upload:
        entry.site_id, entry.upload_ref = upload.site_id, upload.pk
    if patient:
        entry.site_id, entry.patient_ref = patient.site_id, patient.pk
    if scan:
        entry.site_id, entry.scan_ref, entry.patient_ref = scan.site_id, scan.pk, scan.patient_id
        entry.threshold_ref = scan.threshold_id
        entry.model_digest = scan.score.model.digest if scan.score else ""
    site_ids = [entry.site_id]
    if entry.site_id is None and actor.user:
        # A sign-in, say, stays in a site's trail even after its user has left.
        site_ids = [*actor.user.sites.values_list("pk", flat=True)] or site_ids
    *_, entry = _add(_copy(entry, one) for one in site_ids)
    _notify(action, scan, patient)
    return entry


def record_at_sites(
    actor: Actor, action: Action, details: Iterable[tuple[int, dict[str, str]]]
) -> list[AuditEntry]:
    """An entry for each site id and its details, in as few queries as one."""
    who = {"actor": actor.name, "user": actor.user, "address": actor.address}
    return _add(AuditEntry(**who, action=action, site_id=pk, details=own) for pk, own in details)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener` for each entry this thread records, and each repeat view that it skips."""
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


def _notify(action: Action, scan: Scan | None, patient: Patient | None) -> None:
    for listener in _listeners.get():
        listener(action, scan, patient)


@transaction.atomic(savepoint=False)
def _add(entries: Iterable[AuditEntry]) -> list[AuditEntry]:
    added = AuditEntry.objects.bulk_create(entries)
    hash_chain.link_soon()
    return added


def _copy(entry: AuditEntry, site_id: int | None) -> AuditEntry:
    copied = copy(entry)
    copied.site_id = site_id
    return copied


@transaction.atomic
def record_search(actor: Actor, found: Iterable[Patient], where: str) -> None:
    """What was typed may be a name, so the entries say only whom it found."""
    patients: list[Patient | None] = [*dict.fromkeys(found)]
    for patient in patients or [None]:
        record(actor, Action.PATIENT_SEARCH, patient=patient, where=where)


def record_view_once(
    actor: Actor,
    action: Action,
    *,
    scan: Scan | None = None,
    patient: Patient | None = None,
    upload: Upload | None = None,
) -> None:
    """Record a view unless it was recorded recently, as for a scan's images or a polled list."""
    recent = AuditEntry.objects.filter(
        user=actor.user,
        action=action,
        scan_ref=scan.pk if scan else None,
        patient_ref=scan.patient_id if scan else patient.pk if patient else None,
        upload_ref=upload.pk if upload else None,
        address=actor.address,
        created_at__gt=timezone.now() - REPEAT_VIEW_WINDOW,
    )
    if recent.exists():
        _notify(action, scan, patient)
    else:
        record(actor, action, scan=scan, patient=patient, upload=upload)
