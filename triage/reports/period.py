"""The site and days that a report covers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

from django.db.models import QuerySet

from scoring.errors import InputError
from triage import audit
from triage.audit import Actor
from triage.core import paging
from triage.models import IN_USE, Action, Scan, Site
from triage.reports import audit_search

BATCH_SCANS = 200

T = TypeVar("T")


@dataclass(frozen=True)
class Period:
    """Both days are included, in the site's time zone. Without one, that end is open."""

    site: Site
    since: date | None = None
    until: date | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise InputError("The first day is after the last.")

    @property
    def filters(self) -> audit_search.Filters:
        return audit_search.Filters(site=self.site.pk, since=self.since, until=self.until)

    def received(self, scans: QuerySet[Scan], *, replaced: bool = False) -> QuerySet[Scan]:
        """`replaced` keeps those that were withdrawn, or replaced by a fuller scan."""
        scans = scans if replaced else scans.filter(IN_USE)
        days = audit_search.days_of(self.filters, self.site.zone, "received_at")
        return scans.filter(days, site=self.site)

    def record(self, actor: Actor, action: Action, **details: str) -> None:
        days = {"since": self.since, "until": self.until}
        details |= {end: day.isoformat() for end, day in days.items() if day}
        audit.record(actor, action, site=self.site, **details)  # type: ignore[arg-type]


def one_by_one(scans: QuerySet[Scan]) -> Iterator[Scan]:
    """Each is loaded at its turn, so a long download misses no correction or erasure."""
    for listed in in_batches(scans.select_related(None).prefetch_related(None).only("pk")):
        yield from scans.filter(pk=listed.pk)


def unless_erased(scan: Scan, load: Callable[[Scan], T]) -> T | None:
    """An erasure can take rows and files from under `load`, which may then raise any error."""
    row = Scan.objects.filter(pk=scan.pk)
    try:
        loaded = load(scan)
    except Exception:
        if row.exists():
            raise
        return None
    return loaded if row.exists() else None


def in_batches(scans: QuerySet[Scan]) -> Iterator[Scan]:
    for batch in paging.batches(scans, BATCH_SCANS):
        yield from batch
