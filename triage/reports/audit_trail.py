"""The audit trail as CSV, XLSX or FHIR AuditEvents."""

import json
from dataclasses import asdict
from datetime import tzinfo

from django.db.models import QuerySet

from triage import audit
from triage.audit import Actor
from triage.models import Action, AuditEntry, Site, User
from triage.reports import audit_search, fhir, tables
from triage.reports.download import Download
from triage.reports.period import Period

FORMATS = ("csv", "xlsx", "ndjson")
COLUMNS = (
    *("id", "time", "site", "actor", "action", "address", "patient_ref", "scan", "upload"),
    *("model", "threshold", "details", "position", "digest"),
)
_JSON = json.JSONEncoder(ensure_ascii=False)


def for_user(user: User, actor: Actor, filters: audit_search.Filters, form: str) -> Download:
    entries = audit_search.entries(user, filters)
    return _export(actor, entries, filters, audit_search.zone(user, filters), form)


def for_period(actor: Actor, period: Period, form: str) -> Download:
    return _export(actor, entries_in(period), period.filters, period.site.zone, form)


def entries_in(period: Period) -> QuerySet[AuditEntry]:
    days = audit_search.days_of(period.filters, period.site.zone)
    return AuditEntry.objects.filter(days, site=period.site)


def _export(
    actor: Actor,
    entries: QuerySet[AuditEntry],
    filters: audit_search.Filters,
    zone: tzinfo,
    form: str,
) -> Download:
    """Oldest first, up to and including the entry for this export."""
    sites = Site.objects.in_bulk()
    chosen = {key: str(value) for key, value in asdict(filters).items() if value}
    own = audit.record(
        actor,
        Action.AUDIT_EXPORT,
        site=sites.get(filters.site),
        format=form,
        filters=json.dumps(chosen) if chosen else None,
    )
    batches = audit_search.batches(actor.user, entries.filter(pk__lte=own.pk))
    names = {pk: site.name for pk, site in sites.items()}

    def row(entry: AuditEntry) -> tables.Row:
        return (
            entry.pk,
            entry.created_at.astimezone(zone).isoformat(timespec="milliseconds"),
            names.get(entry.site_id),
            entry.actor,
            entry.action,
            entry.address,
            entry.patient_ref,
            entry.scan_ref,
            entry.upload_ref,
            entry.model_digest,
            entry.threshold_ref,
            _JSON.encode(entry.details) if entry.details else "",
            entry.position,
            entry.digest,
        )

    def line(entry: AuditEntry) -> bytes:
        return f"{json.dumps(fhir.audit_event(entry, names.get(entry.site_id), zone))}\n".encode()

    if form == "ndjson":
        return Download("audit.ndjson", (b"".join(map(line, batch)) for batch in batches))
    write = tables.as_csv if form == "csv" else tables.as_xlsx
    return Download(f"audit.{form}", write(COLUMNS, (map(row, batch) for batch in batches)))
