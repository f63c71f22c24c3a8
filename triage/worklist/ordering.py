"""The order in which open scans are read. It is merged from ranges of the scans' indexes."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import Q
from django.utils import timezone

from triage.accounts import permissions
from triage.models import Scan, Tier, User, Workflow
from triage.worklist import policy
from triage.worklist.cursor import Cursor, microseconds, moment
from triage.worklist.filters import BANDED, EVERYTHING, HIDDEN, WorklistFilter, names_of
from triage.worklist.ordering_sql import IndexRange, OpenScans, as_time
from triage.worklist.ranking import COUNT_LIMIT
from triage.worklist.visibility import Visibility, visibility_by_scan


class Age(Enum):
    ANY = auto()
    OVERDUE = auto()
    IN_TIME = auto()


UNFLAGGED = (Tier.UNGRADABLE, Tier.BORDERLINE, Tier.LOW, Tier.UNSCORED)
SECTIONS = (
    (Age.OVERDUE, (Tier.URGENT,)),
    (Age.IN_TIME, (Tier.URGENT,)),
    (Age.ANY, (Tier.DISPUTED,)),
    (Age.OVERDUE, (Tier.FLAGGED,)),
    (Age.IN_TIME, (Tier.FLAGGED,)),
    # One section for all second readings, so that position does not reveal the first decision.
    (Age.ANY, (Tier.SECOND,)),
    # No backlog of other scans, however late, holds up a flagged one.
    (Age.OVERDUE, UNFLAGGED),
    *((Age.IN_TIME, (tier,)) for tier in UNFLAGGED),
)
"""In order. IN_TIME sections are sorted by urgency or score, and the others by deadline."""
TIERS = tuple(dict.fromkeys(tier for _, tiers in SECTIONS for tier in tiers))
CANDIDATES = 8
LISTED = (
    *("site", "received_at", "eye", "acquired_date", "device", "slices", "pixels_checksum"),
    *("band", "failure", "tier", "threshold", "is_open", "closed_unread_at", "is_outdated"),
    *("review", "second_reading", "superseded_by", "withdrawn_at", "version", "reserved_until"),
    *("patient__identifier", "patient__name", "patient__held", "score__value", "score__reason"),
    *("reserved_by__username", "urgent_rank", "examination_state"),
    *(f"examination__{name}" for name in ("findings", "suspected", "urgency", "urgent", "fovea")),
    *(f"examination__{name}" for name in ("right_eye_thickness", "volumes_nl", "shows_centre")),
    *("examination__scan", "device_thickness"),
)
"""The columns that the list shows. Loading the others would only cost time."""


@dataclass(frozen=True)
class Page:
    scans: list[Scan]
    next_after: str | None
    counts: dict[str, int]
    visibilities: dict[int, Visibility]
    deadlines: dict[int, datetime]


class _Scope(NamedTuple):
    by_site: dict[int, Workflow]
    narrowed: Q


def page(
    user: User, size: int, after: str | None = None, filters: WorklistFilter = EVERYTHING
) -> Page:
    start, scope = Cursor.parse(after) if after else None, _scope(user, filters)
    cursors = list(islice(_in_order(user, filters, scope, Q(), size + 1, start), size + 1))
    scans, by_site = _load(user, cursors[:size]), scope.by_site
    return Page(
        scans,
        str(cursors[size - 1]) if cursors[size:] else None,
        _counts(user, filters, scope),
        visibility_by_scan(user, scans, by_site),
        {one.pk: one.received_at + by_site[one.site_id].deadline(one.tier) for one in scans},
    )


def candidates(user: User, filters: WorklistFilter, wanted: Q) -> Iterator[int]:
    """The first few, since other readers may be reaching for the same ones."""
    cursors = _in_order(user, filters, _scope(user, filters), wanted, CANDIDATES, None)
    return (cursor.id for cursor in islice(cursors, CANDIDATES))


def counts(user: User, filters: WorklistFilter = EVERYTHING) -> dict[str, int]:
    """By tier name, and `overdue`. Each stops at COUNT_LIMIT, however many scans there are."""
    return _counts(user, filters, _scope(user, filters))


def _counts(user: User, filters: WorklistFilter, scope: _Scope) -> dict[str, int]:
    now, alike = _now(), defaultdict(list)
    for workflow in scope.by_site.values():
        for tier in Tier:
            is_hidden = workflow.hide_model and tier in BANDED
            alike[tier, is_hidden, workflow.deadline(tier)].append(workflow.site_id)
    names, ranges = [], []
    for (tier, is_hidden, deadline), sites in alike.items():
        names.append((HIDDEN,) if is_hidden else names_of(tier))
        ranges.append(whole := _index_range(user, filters, sites, tier))
        if not is_hidden:
            names.append(("overdue",))
            ranges.append(whole.where("received_at <= %s", now - deadline))
    source = "site_id" if filters.stream is None else "stream_id"
    found = dict.fromkeys([*(tier.name.lower() for tier in Tier), HIDDEN, "overdue"], 0)
    each = OpenScans(scope.narrowed).counts(ranges, source, COUNT_LIMIT)
    for counted_under, count in zip(names, each, strict=True):
        for name in counted_under:
            found[name] = min(found[name] + count, COUNT_LIMIT)
    return found


def _now() -> datetime:
    """To the minute, so that a page that refreshes itself stays the same."""
    return timezone.now().replace(second=0, microsecond=0)


def _scope(user: User, filters: WorklistFilter) -> _Scope:
    sites = [pk for pk in permissions.site_ids(user) if filters.site in (None, pk)]
    if filters.stream is not None:
        stream = permissions.streams(user).filter(pk=filters.stream).first()
        sites = [pk for pk in sites if stream and stream.site_id == pk]
    narrowed = Q()
    if filters.patients:
        # Their own few scans are looked up first, or a database may walk the whole order for them.
        theirs = Scan.objects.filter(patient__in=filters.patients).values_list("pk", "is_open")
        waiting = [pk for pk, is_open in theirs if is_open]
        sites, narrowed = sites if waiting else [], Q(pk__in=waiting)
    return _Scope(policy.of_sites(sites), narrowed)


def _index_range(user: User, filters: WorklistFilter, sites: list[int], tier: Tier) -> IndexRange:
    source = ("site_id", sites) if filters.stream is None else ("stream_id", [filters.stream])
    span = IndexRange().among(*source).where("tier = %s", tier.value)
    return span.not_decided_by(user.pk) if tier == Tier.SECOND else span


def _in_order(
    user: User,
    filters: WorklistFilter,
    scope: _Scope,
    wanted: Q,
    count: int,
    after: Cursor | None,
) -> Iterator[Cursor]:
    # Later pages use the first page's time, or a scan that fell overdue could skip every page.
    now = moment(after.clock) if after else _now()
    scans = OpenScans(wanted & scope.narrowed)
    for section, (age, tiers) in enumerate(SECTIONS):
        if (after and section < after.section) or (filters.overdue and age is Age.IN_TIME):
            continue
        start = after if after and after.section == section else None
        parts = []
        # One range for each site and tier, because the index is sorted only within those.
        for workflow in scope.by_site.values():
            for tier in _at_site(tiers, workflow):
                if not filters.admits(tier, hide_model=workflow.hide_model):
                    continue
                span = _index_range(user, filters, [workflow.site_id], tier)
                deadline = workflow.deadline(tier)
                if age is Age.IN_TIME:
                    span = span.where("NOT received_at <= %s", now - deadline)
                elif age is Age.OVERDUE or filters.overdue:
                    span = span.where("received_at <= %s", now - deadline)
                parts.append((span, deadline))
        if age is Age.IN_TIME:
            column = "urgent_rank" if tiers == (Tier.URGENT,) else "rank"
            ordered = _by_rank(scans, [span for span, _ in parts], column, count, start)
        else:
            ordered = _by_deadline(scans, parts, count, start)
        for key, pk in ordered:
            yield Cursor(section, key, pk, microseconds(now))


def _at_site(tiers: tuple[Tier, ...], workflow: Workflow) -> tuple[Tier, ...]:
    """Where the model is hidden, urgent eyes go among the flagged, or their place would tell."""
    if workflow.hide_model and Tier.FLAGGED in tiers:
        return (Tier.URGENT, *tiers)
    return () if workflow.hide_model and Tier.URGENT in tiers else tiers


def _by_rank(
    scans: OpenScans, spans: list[IndexRange], column: str, count: int, after: Cursor | None
) -> Iterable[tuple[float, int]]:
    start = (after.key, after.id) if after else None
    if column == "urgent_rank":
        spans = [span.where("urgent_rank IS NOT NULL") for span in spans]  # As its index has it.
    ranges = [one for span in spans for one in _past(span, column, start)]
    return heapq.merge(*scans.first_rows(ranges, column, count))


def _by_deadline(
    scans: OpenScans, parts: list[tuple[IndexRange, timedelta]], count: int, after: Cursor | None
) -> Iterable[tuple[float, int]]:
    def due(head: list[Any], deadline: timedelta) -> Iterator[tuple[float, int]]:
        return ((microseconds(as_time(received) + deadline), pk) for received, pk in head)

    ranges, allowed = [], []
    for span, deadline in parts:
        start = (moment(after.key) - deadline, after.id) if after else None
        for one in _past(span, "received_at", start):
            ranges.append(one)
            allowed.append(deadline)
    return heapq.merge(*map(due, scans.first_rows(ranges, "received_at", count), allowed))


def _past(span: IndexRange, column: str, start: tuple[object, int] | None) -> list[IndexRange]:
    if start is None:
        return [span]
    # Two seeks rather than one OR, which would walk the index from its start.
    ties = span.where(f"{column} = %s AND id > %s", *start)
    return [ties, span.where(f"{column} > %s", start[0])]


def _load(user: User, cursors: list[Cursor]) -> list[Scan]:
    ids = list(dict.fromkeys(cursor.id for cursor in cursors))
    listed = Scan.objects.select_related("patient", "score", "examination", "reserved_by").only(
        *LISTED
    )
    scans, sites = listed.in_bulk(ids), {site.pk: site for site in user.sites.all()}
    for scan in scans.values():
        scan.site = sites[scan.site_id]
    return [scans[pk] for pk in ids if pk in scans]
