"""Letting `low` scans close unread, stopping that, and reopening them."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from triage import audit
from triage.accounts import permissions
from triage.audit import Actor
from triage.core import paging, queue, versions
from triage.core.locks import lock_site
from triage.errors import Conflict
from triage.feedback import auto_close_check
from triage.feedback.auto_close_check import SensitivityCheck
from triage.grading import policy_changes
from triage.inference import registry
from triage.models import IN_USE, Action, Scan, Site, User, Workflow
from triage.worklist import policy, rebanding, streams, transitions

CLOSED_UNREAD = IN_USE & Q(closed_unread_at__isnull=False, is_open=False, review=None)


def clearances(site: Site) -> list[SensitivityCheck]:
    return [auto_close_check.measure(stream) for stream in site.streams.order_by("pk")]


def allow(actor: Actor, site: Site, version: str | None = None) -> Workflow:
    """For each stream that qualifies now. Any change while we measure suspends it at once."""
    measured = clearances(site)
    passed = [one for one in measured if not one.obstacle]
    with transaction.atomic():
        workflow = _lock_as_seen(site, version)
        if not passed:
            raise Conflict(
                "No device qualifies. Measure sensitivity to see why, and go on reading every scan."
            )
        workflow.closes_low, workflow.suspension, workflow.misses_checked = True, "", 0
        workflow.closing_since, workflow.newest_stream_ref = timezone.now(), measured[-1].stream.pk
        workflow.cleared = {str(one.stream.pk): one.threshold.pk for one in passed}
        workflow.save()
        for one in passed:
            audit.record(
                actor,
                Action.CLOSING_ALLOW,
                site=site,
                model=one.threshold.model,
                threshold=one.threshold,
                lower_bound=one.lower_bound,
                target=one.target,
            )
    return workflow


@transaction.atomic
def stop(actor: Actor, site: Site, version: str | None = None) -> Workflow:
    workflow = _lock_as_seen(site, version)
    if workflow.closes_low:
        workflow.closes_low, workflow.suspension, workflow.cleared = False, "", {}
        workflow.save()
        audit.record(actor, Action.CLOSING_STOP, site=site)
    return workflow


def suspended(user: User) -> QuerySet[Workflow]:
    own = Workflow.objects.filter(site__in=permissions.site_ids(user)).select_related("site")
    return own.exclude(suspension="")


def closed_unread(actor: Actor, site: Site, before: str | None) -> tuple[list[Scan], int | None]:
    audit.record_view_once(actor, Action.CLOSING_VIEW)
    related = ("patient", "site", "score", "examination")
    return paging.newest(site.scans.filter(CLOSED_UNREAD).prefetch_related(*related), before)


@transaction.atomic
def reopen(actor: Actor, site: Site, scans: Sequence[int] | None) -> int:
    """These scans, or with None all of them. They still count as outside the sample."""
    lock_site(site.pk)
    closed = site.scans.filter(CLOSED_UNREAD)
    closed = closed if scans is None else closed.filter(pk__in=scans)
    named = [] if scans is None else list(closed)
    days = [day.date() for day in closed.datetimes("received_at", "day", tzinfo=site.zone)]
    count = transitions.reopened(closed)
    if not count:
        raise Conflict("No such scan is closed unread. It may have been reopened already.")
    if scans is None:
        rebanding.begin(site.streams.all())
    for stream in site.streams.filter(scans__in=named).distinct():
        own = stream.scans.filter(pk__in=[scan.pk for scan in named])
        transitions.rebanded(own, registry.threshold_in_force(stream))
    streams.note_days(site, days)
    for scan in named:
        audit.record(actor, Action.SCAN_REOPEN, scan=scan)
    if not named:
        audit.record(actor, Action.SCAN_REOPEN, site=site, scans=count)
    queue.wake()
    return count


def _lock_as_seen(site: Site, version: str | None) -> Workflow:
    lock_site(site.pk)
    workflow = policy.of(site.pk)
    versions.check(version, policy_changes.closing_of(workflow))
    return workflow
