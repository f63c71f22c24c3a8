"""Searching the audit trail, within what a user may see."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, tzinfo
from itertools import islice
from typing import Any

from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet
from django.http import QueryDict
from django.shortcuts import get_object_or_404
from django.utils import timezone
from rest_framework import serializers

from scoring.errors import InputError
from triage import audit
from triage.accounts import permissions
from triage.audit import Actor
from triage.core import paging
from triage.models import Action, AuditEntry, Patient, Scan, Sighting, Site, UploadItem, User
from triage.worklist import visibility

BATCH_ROWS = 2000
NEWEST = ("-created_at", "-pk")
SEEN = "seen"
VIEW_ACTIONS = (
    Action.LIST_VIEW,
    Action.SCAN_VIEW,
    Action.SCAN_RESERVE,
    Action.PATIENT_VIEW,
    Action.PATIENT_SEARCH,
    Action.UPLOAD_VIEW,
    Action.REVIEW,
    Action.REVIEW_AMEND,
    Action.SCAN_CORRECT,
    Action.SCAN_WITHDRAW,
    Action.FOLLOW_UP,
    Action.RESULT_EXPORT,
    Action.RESEARCH_EXPORT,
)
"""Actions in which a person is shown one patient's data. Add any export of a patient."""
ACTION_GROUPS = sorted({action.partition(".")[0] for action in Action})
ACTION_FILTERS = [SEEN, *ACTION_GROUPS, *Action.values]


@dataclass(frozen=True)
class Filters:
    site: int | None = None
    since: date | None = None
    until: date | None = None
    """Inclusive. Days are the site's, if one is chosen or the user has only one."""
    action: str = ""
    """One of ACTION_FILTERS."""
    actor: str = ""
    patient: Sequence[int] = ()
    """Record numbers."""
    scan: int | None = None


def entries(user: User, filters: Filters, *, skip: str = "") -> QuerySet[AuditEntry]:
    """Show them only through `screened`, as `batches` does."""
    found = permissions.audit_entries(user).filter(days_of(filters, zone(user, filters)))
    if filters.site and skip != "site":
        found = found.filter(site=filters.site)
    if filters.action and skip != "action":
        found = found.filter(action__in=_actions(filters.action))
    if filters.actor and skip != "actor":
        found = found.filter(actor=filters.actor)
    if filters.scan:
        listed = _lists(Q(scan_ref=filters.scan))
        found = found.filter(Q(scan_ref=filters.scan) | Q(pk__in=listed))
    if filters.patient:
        found = found.filter(pk__in=_about(user, filters.patient))
    return found


def page(user: User, filters: Filters, before: str | None) -> tuple[list[AuditEntry], int | None]:
    """Newest first, unscreened, and the `before` of the next page if there is one."""
    older, most = Q(), paging.PAGE_ROWS + 1
    if before:
        last = get_object_or_404(permissions.audit_entries(user), pk=paging.place(before))
        older = Q(created_at__lte=last.created_at) & ~Q(created_at=last.created_at, pk__gte=last.pk)
    parts = _in_order(user, filters)
    heads = (part.filter(older).values_list("created_at", "pk")[:most] for part in parts)
    newest = [pk for _, pk in islice(heapq.merge(*heads, reverse=True), most)]
    listed = AuditEntry.objects.filter(pk__in=newest).select_related("site")
    return paging.first_page(list(listed.order_by(*NEWEST)))


def _in_order(user: User, filters: Filters) -> list[QuerySet[AuditEntry]]:
    """The entries as several querysets, each of which an index can return newest first."""
    if filters.scan or filters.patient:
        return [entries(user, filters).order_by(*NEWEST)]
    # The worker has far more entries than any one action.
    if filters.actor and not (filters.action and filters.actor == audit.WORKER.name):
        found = entries(user, filters, skip="actor")
        return [paging.filter_using_index(found, "actor", filters.actor, *NEWEST)]
    sites = [filters.site] if filters.site else permissions.site_ids(user)
    if filters.action:
        found = entries(user, filters, skip="action")
        return [
            paging.filter_using_index(found.filter(site=site), "action", action, "-site", *NEWEST)
            for site in [None, *sites]
            for action in _actions(filters.action)
        ]
    found = entries(user, filters, skip="site")
    siteless = [] if filters.site else [found.filter(site=None).order_by("-site", *NEWEST)]
    return [*siteless, *(paging.filter_using_index(found, "site", site, *NEWEST) for site in sites)]


def days_of(filters: Filters, days: tzinfo, field: str = "created_at") -> Q:
    ends = {"gte": (filters.since, time.min), "lte": (filters.until, time.max)}
    return Q(*((f"{field}__{op}", _local(day, at, days)) for op, (day, at) in ends.items() if day))


def batches(user: User | None, found: QuerySet[AuditEntry]) -> Iterator[list[AuditEntry]]:
    for batch in paging.batches(found, BATCH_ROWS):
        yield screened(user, batch) if user else batch


def screened(user: User, found: list[AuditEntry]) -> list[AuditEntry]:
    """Hide details that would unblind the user, such as that a scan was listed on Failsafe."""
    lists = {entry.pk: entry for entry in found if entry.action == Action.LIST_VIEW}
    if lists and permissions.may(user, permissions.Permission.READ):
        blind = Scan.objects.filter(visibility.blind_to(user), pk=OuterRef("scan_ref"))
        revealing = Sighting.objects.filter(Exists(blind), entry__in=lists)
        for pk in set(revealing.values_list("entry", flat=True)):
            lists[pk].details = lists[pk].details | {"page": None, "withheld": "until read"}
    return visibility.screen_audit(user, found)


def zone(user: User, filters: Filters) -> tzinfo:
    if filters.site:
        return get_object_or_404(user.sites, pk=filters.site).zone
    sites: list[Site] = list(user.sites.all())
    return sites[0].zone if len(sites) == 1 else timezone.get_default_timezone()


def viewers(user: User, filters: Filters) -> list[dict[str, object]]:
    """Everyone who saw the filter's patient: `actor`, `times`, `first` and `last`."""
    seen = entries(user, replace(filters, action=SEEN)).exclude(user=None).values("actor")
    totals = seen.annotate(times=Count("pk"), first=Min("created_at"), last=Max("created_at"))
    return [dict(row) for row in totals.order_by("-last")]


def find_patients(user: User, actor: Actor, identifier: str) -> list[Patient]:
    found = list(permissions.patients(user).filter(identifier=identifier))
    audit.record_search(actor, found, "audit")
    return found


def _about(user: User, records: Sequence[int]) -> QuerySet[AuditEntry]:
    """Entries about these patients, including those made before a merge or correction."""
    aliases = (
        permissions.patients(user).filter(merged_into__in=records).values_list("pk", flat=True)
    )
    scans = list(permissions.scans(user).filter(patient__in=records).values_list("pk", flat=True))
    uploads = list(UploadItem.objects.filter(scan__in=scans).values_list("upload", flat=True))
    theirs = Q(patient_ref__in=[*records, *aliases]) | Q(scan_ref__in=scans)
    return AuditEntry.objects.filter(
        theirs
        | Q(pk__in=_lists(theirs))
        | Q(upload_ref__in=uploads, action__in=[Action.UPLOAD, Action.UPLOAD_VIEW])
    )


def _lists(showing: Q) -> list[int]:
    """A list, since PostgreSQL would scan the whole trail for a subquery inside an OR."""
    return list(Sighting.objects.filter(showing).values_list("entry", flat=True).distinct())


def _actions(chosen: str) -> Sequence[str]:
    if chosen == SEEN:
        return VIEW_ACTIONS
    return [one for one in Action.values if chosen in (one, one.partition(".")[0])]


def _local(day: date, moment: time, days: tzinfo) -> datetime:
    # The very first and last days cannot be moved into UTC.
    return datetime.combine(min(max(day, date(1, 1, 2)), date(9999, 12, 30)), moment, days)


class RowNumber(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=1, max_value=2**63 - 1, **options)


class TrailQuery(serializers.Serializer[None]):
    site = RowNumber(required=False)
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False, help_text="Inclusive")
    action = serializers.ChoiceField(ACTION_FILTERS, required=False)
    actor = serializers.CharField(required=False)
    patient = serializers.ListField(
        child=RowNumber(), required=False, max_length=100, help_text="Record numbers"
    )
    scan = RowNumber(required=False)

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.get("since") and fields.get("until") and fields["since"] > fields["until"]:
            raise serializers.ValidationError("`since` is after `until`.")
        return fields


def parse(query: QueryDict) -> Filters:
    given = TrailQuery(data=query)
    if given.is_valid():
        return Filters(**given.validated_data)
    name, errors = next(iter(given.errors.items()))
    # A list field's errors are keyed by index.
    error = next(iter(errors.values()))[0] if isinstance(errors, dict) else errors[0]
    raise InputError(error if name == "non_field_errors" else f"{name}: {error}")
