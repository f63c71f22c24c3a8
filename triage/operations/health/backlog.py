"""The work that waits on each queue, and what lately failed. `sites` is None for all of them."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Exists, OuterRef, QuerySet
from django.utils import timezone

from triage.accounts import permissions
from triage.core import heartbeats, jobs, leases, metrics
from triage.models import (
    Action,
    AuditEntry,
    Export,
    Job,
    LearningRun,
    Measurement,
    Priority,
    RunState,
    Scan,
    Stream,
    Upload,
    User,
)

DEPTH_LIMIT = 100_000
STALLED_AFTER = timedelta(minutes=1)
RECENT = timedelta(hours=metrics.RECENT_HOURS)

Sites = list[int] | None


@dataclass(frozen=True)
class Line:
    priority: str | None
    waiting: int
    """Up to DEPTH_LIMIT."""
    oldest_seconds: int | None


def lines(queue: str, sites: Sites = None) -> list[Line]:
    if queue != "scoring":
        runs, since = _runs(queue, sites)
        return [_line(None, runs.filter(state=RunState.WAITING), since)]
    due = _jobs(sites).filter(due_at__lte=leases.now())
    return [_line(one.name.lower(), due.filter(priority=one), "due_at") for one in Priority]


def is_stalled(queue: str, waiting: list[Line]) -> bool:
    """Age alone does not tell, since a big study waits for hours while all is well."""
    is_old = any((line.oldest_seconds or 0) >= STALLED_AFTER.total_seconds() for line in waiting)
    if queue != "scoring":
        return is_old and not _runs(queue, None)[0].filter(state=RunState.RUNNING).exists()
    lately = Measurement.objects.filter(
        hour=metrics.ALL_TIME,
        name__in=(metrics.SCORING.name, metrics.OUTAGES.name),
        changed_at__gt=timezone.now() - STALLED_AFTER,
    )
    last = lately.order_by("changed_at", "name").values_list("name", flat=True).last()
    if last == metrics.OUTAGES.name:
        # A job that an outage keeps putting off never grows old.
        put_off = jobs.not_yet_due().filter(holder=jobs.NOBODY)
        return put_off.exists() or any(one.waiting for one in waiting)
    return is_old and not last and not jobs.in_progress().exists()


def is_unattended(user: User) -> bool:
    """Whether this user's scans wait with no worker alive. One small query while one is."""
    if heartbeats.is_served("scoring"):
        return False
    sites = permissions.site_ids(user)
    rebanding = Stream.objects.filter(site__in=sites, rebanded_to__isnull=False)
    return _jobs(sites).exists() or rebanding.exists()


def recent_failures(sites: Sites) -> dict[str, int]:
    since = timezone.now() - RECENT
    kinds = {Action.UPLOAD_FAIL: "uploads", Action.SCAN_FAIL: "scans"}
    entries = _of(sites, AuditEntry.objects.filter(action__in=kinds, created_at__gt=since))
    counts = Counter(dict(entries.values_list("action").annotate(Count("pk"))))
    found = {name: counts[action] for action, name in kinds.items()}
    for queue in ("learning", "exports"):
        runs, field = _runs(queue, sites)
        found[queue] = runs.filter(state=RunState.FAILED, **{f"{field}__gt": since}).count()
    return found


def _line(priority: str | None, waiting: QuerySet[Any], field: str) -> Line:
    oldest: datetime | None = waiting.order_by(field).values_list(field, flat=True).first()
    if oldest is None:
        return Line(priority, 0, None)
    seconds = max(0, round((timezone.now() - oldest).total_seconds()))
    return Line(priority, waiting.values(field)[:DEPTH_LIMIT].count(), seconds)


def _jobs(sites: Sites) -> QuerySet[Job]:
    if sites is None:
        return Job.objects.all()
    scan = Scan.objects.filter(pk=OuterRef("scan"), site__in=sites)
    upload = Upload.objects.filter(pk=OuterRef("upload"), site__in=sites)
    return Job.objects.filter(Exists(scan) | Exists(upload))


def _runs(queue: str, sites: Sites) -> tuple[QuerySet[Any], str]:
    """With the field that says when each was asked for."""
    if queue == "learning":
        return _of(sites, LearningRun.objects.all()), "started_at"
    return _of(sites, Export.objects.all()), "created_at"


def _of(sites: Sites, rows: QuerySet[Any]) -> QuerySet[Any]:
    return rows if sites is None else rows.filter(site__in=sites)
