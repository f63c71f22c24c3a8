"""Middleware that audits which patients a page or API response showed.

Showing a patient means reading one of the WATCHED fields, so each request tracks the rows on which
it reads one. Any that the view did not audit itself go into one `list.view` entry for each site,
with a `Sighting` row for each so that they can be searched.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Model
from django.db.models.query_utils import DeferredAttribute
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from triage import audit
from triage.audit import Actor
from triage.core import paging
from triage.models import Action, AuditEntry, Patient, Result, Scan, Sighting, UploadItem
from triage.reports.audit_search import VIEW_ACTIONS

WATCHED: dict[type[Model], tuple[str, ...]] = {
    Patient: ("identifier", "name", "birth_date"),
    Result: ("identifier", "name", "birth_date"),
    Scan: ("eye", "pixels_checksum"),
    UploadItem: ("name",),
}
REPEAT_WINDOW = timedelta(hours=1)
MAX_PER_ENTRY = 500
MAX_RECENT_ENTRIES = 100
"""How many recent entries are checked for a repeat. Beyond them, a view is recorded again."""

_read: ContextVar[dict[int, Model] | None] = ContextVar("read", default=None)


class Seen(NamedTuple):
    site: int
    patient: int
    scan: int | None = None

    def __str__(self) -> str:
        return f"{self.patient}:{self.scan}" if self.scan else str(self.patient)


class _Watched(DeferredAttribute):
    def __get__(self, row: Model | None, cls: type[Model] | None = None) -> Any:
        if row is not None and (read := _read.get()) is not None:
            read[id(row)] = row
        return super().__get__(row, cls)

    def __set__(self, row: Model, value: object) -> None:
        """Makes this a data descriptor. Otherwise Python would skip `__get__` once it is loaded."""
        vars(row)[self.field.attname] = value


def record_list_views(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware. If the entry cannot be written, the answer is not sent."""
    for model, names in WATCHED.items():
        for name in names:
            setattr(model, name, _Watched(getattr(model, name).field))

    def middleware(request: HttpRequest) -> HttpResponse:
        recorded: list[Scan | Patient] = []

        def note(action: Action, scan: Scan | None, patient: Patient | None) -> None:
            if action in VIEW_ACTIONS and (subject := scan or patient):
                recorded.append(subject)

        with _reading() as read, audit.listening(note):
            response = get_response(request)
        if read and _has_content(response) and (actor := audit.actor_of(request)).user:
            seen = _shown(list(read.values()), actor.user.pk, recorded)
            page = request.resolver_match.view_name if request.resolver_match else ""
            _record(actor, page, _unrecorded(actor, seen) if seen else [])
        return response

    return middleware


def faults() -> Iterator[str]:
    """Check the `Sighting` rows against their entries' details, which the hash chain covers."""
    entries = AuditEntry.objects.filter(action=Action.LIST_VIEW).prefetch_related("sightings")
    for batch in paging.batches(entries, MAX_RECENT_ENTRIES):
        for entry in batch:
            found = {str(Seen(0, one.patient_ref, one.scan_ref)) for one in entry.sightings.all()}
            if found != set(str(entry.details.get("shown")).split()):
                yield f"The index of whom audit entry {entry.pk} names was altered."


@contextmanager
def _reading() -> Iterator[dict[int, Model]]:
    read: dict[int, Model] = {}
    token = _read.set(read)
    try:
        yield read
    finally:
        _read.reset(token)


def _has_content(response: HttpResponse) -> bool:
    """A refusal counts, since its message or form may name someone."""
    return response.status_code not in (204, 302, 403, 404) and response.status_code < 500


def _shown(rows: list[Model], user_id: int, recorded: list[Scan | Patient]) -> list[Seen]:
    """Names the scan too, so that the view is still found after the scan changes patient."""
    scans = [row for row in rows if isinstance(row, Scan) and row.pk]
    scans += [row.scan for row in rows if isinstance(row, UploadItem) and row.scan]
    named = [row for row in rows if isinstance(row, Patient) and row.pk]
    named += [row.patient for row in rows if isinstance(row, Result)]
    opened = {one.patient_id for one in recorded if isinstance(one, Scan)}
    # The viewer fetches a reserved scan ahead, and the trail has the reservation.
    opened |= {one.patient_id for one in scans if one.reserved_by_id == user_id and one.is_reserved}
    seen = {
        Seen(one.site_id, one.patient_id, one.pk) for one in scans if one.patient_id not in opened
    }
    known = opened | {one.patient for one in seen}
    known |= {one.pk for one in recorded if isinstance(one, Patient)}
    seen |= {Seen(one.site_id, one.pk) for one in named if one.pk not in known}
    return sorted(seen, key=lambda one: (one.patient, one.scan or 0))


def _unrecorded(actor: Actor, seen: list[Seen]) -> list[Seen]:
    recent = AuditEntry.objects.filter(
        user=actor.user,
        action=Action.LIST_VIEW,
        scan_ref=None,
        address=actor.address,
        created_at__gt=timezone.now() - REPEAT_WINDOW,
    )
    details = recent.order_by("-created_at").values_list("details", flat=True)[:MAX_RECENT_ENTRIES]
    known = {name for one in details for name in one["shown"].split()}
    return [one for one in seen if str(one) not in known]


def _record(actor: Actor, page: str, seen: list[Seen]) -> None:
    by_site = defaultdict(list)
    for one in seen:
        by_site[one.site].append(one)
    parts = [
        own[start : start + MAX_PER_ENTRY]
        for own in by_site.values()
        for start in range(0, len(own), MAX_PER_ENTRY)
    ]
    if not parts:
        return
    with transaction.atomic():
        details = [
            (part[0].site, {"page": page, "shown": " ".join(map(str, part))}) for part in parts
        ]
        entries = audit.record_at_sites(actor, Action.LIST_VIEW, details)
        Sighting.objects.bulk_create(
            Sighting(entry_id=entry.pk, patient_ref=one.patient, scan_ref=one.scan)
            for entry, part in zip(entries, parts, strict=True)
            for one in part
        )
