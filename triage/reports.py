"""The audit trail as CSV."""

import csv
import io
import json
from collections.abc import Iterator
from datetime import date, datetime, time

from django.db.models import QuerySet
from django.utils import timezone

from triage import access, audit
from triage.audit import Actor
from triage.models import Action, AuditEntry, User

BATCH_ROWS = 2000
COLUMNS = {
    "id": "pk",
    "time": "created_at",
    "site": "site__name",
    "actor": "actor",
    "action": "action",
    "address": "address",
    "patient_ref": "patient_ref",
    "scan": "scan_ref",
    "upload": "upload_ref",
    "model": "model_digest",
    "threshold": "threshold_ref",
    "details": "details",
}


def export_audit(
    user: User,
    actor: Actor,
    *,
    since: date | None = None,
    until: date | None = None,
    action: str = "",
) -> Iterator[str]:
    """The trail up to and including the entry for this export, oldest first."""
    own = audit.record(
        actor,
        Action.AUDIT_EXPORT,
        since=since.isoformat() if since else None,
        until=until.isoformat() if until else None,
        actions=action,
    )
    entries = access.audit_entries(user).filter(pk__lte=own.pk)
    if since:
        entries = entries.filter(created_at__gte=_local(since, time.min))
    if until:
        entries = entries.filter(created_at__lte=_local(until, time.max))
    if action:
        entries = entries.filter(action__startswith=action)
    return _csv_chunks(entries)


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _local(day: date, moment: time) -> datetime:
    # The very first and last days cannot be moved into UTC.
    day = min(max(day, date(1, 1, 2)), date(9999, 12, 30))
    return datetime.combine(day, moment, timezone.get_current_timezone())


def _csv_chunks(entries: QuerySet[AuditEntry]) -> Iterator[str]:
    # The byte order mark tells Excel that this is UTF-8.
    yield "\ufeff" + ",".join(COLUMNS) + "\r\n"
    zone = timezone.get_current_timezone()
    rows = entries.order_by("pk").values_list(*COLUMNS.values())
    last = 0
    # Batches, so that a slow download holds no cursor or snapshot open.
    while batch := list(rows.filter(pk__gt=last)[:BATCH_ROWS]):
        chunk = io.StringIO()
        csv.writer(chunk).writerows(
            (
                pk,
                moment.astimezone(zone).isoformat(timespec="milliseconds"),
                *(as_text(cell) if isinstance(cell, str) else cell for cell in cells),
                json.dumps(details, ensure_ascii=False) if details else "",
            )
            for pk, moment, *cells, details in batch
        )
        yield chunk.getvalue()
        last = batch[-1][0]
