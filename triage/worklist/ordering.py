"""The order in which open scans are read. Each stretch of it comes straight from an index."""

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
from triage.worklist.filters import BANDED, EVERYTHING, HIDDEN, WorklistFilter
from triage.worklist.ordering_sql import IndexRange, OpenScans, as_time
from triage.worklist.ranking import COUNT_LIMIT
from triage.worklist.visibility import Visibility, visibility_by_scan


class Age(Enum):
    ANY = auto()
    OVERDUE = auto()
    IN_TIME = auto()


UNFLAGGED = (Tier.UNGRADABLE, Tier.BORDERLINE, Tier.LOW, Tier.UNSCORED)
SECTIONS = (
    (Age.ANY, (Tier.DISPUTED,)),
    (Age.OVERDUE, (Tier.FLAGGED,)),
    (Age.IN_TIME, (Tier.FLAGGED,)),
    # All in one place, whatever their first reader said, or their place would give that away.
    (Age.ANY, (Tier.SECOND,)),
    # No backlog of other scans, however late, holds up a flagged one.
    (Age.OVERDUE, UNFLAGGED),
    *((Age.IN_TIME, (tier,)) for tier in UNFLAGGED),
)
"""Scans that are in time go by score, and the rest by deadline."""
TIERS = tuple(dict.fromkeys(tier for _, tiers in SECTIONS for tier in tiers))
CANDIDATES = 8
LISTED = (
    *("site", "received_at", "eye", "acquired_date", "device", "slices", "pixels_checksum"),
    *("band", "failure", "tier", "threshold", "is_open", "closed_unread_at", "is_outdated"),
    *("review", "second_reading", "superseded_by", "withdrawn_at", "version", "reserved_until"),
    *("patient__identifier", "patient__name", "patient__held", "score__value", "score__reason"),
    "reserved_by__username",
)
"""All that a list shows. The other columns would only take time to decode."""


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
    user: User, size: int, after: str | None = None, selection: WorklistFilter = EVERYTHING
) -> Page:
    start, scope = Cursor.parse(after) if after else None, _scope(user, selection)
    positions = list(islice(_in_order(user, selection, scope, Q(), size + 1, start), size + 1))
    scans, by_site = _load(user, positions[:size]), scope.by_site
    return Page(
        scans,
        str(positions[size - 1]) if positions[size:] else None,
        _counts(user, selection, scope),
        visibility_by_scan(user, scans, by_site),
        {one.pk: one.received_at + by_site[one.site_id].deadline(one.tier) for one in scans},
    )


def candidates(user: User, selection: WorklistFilter, wanted: Q) -> Iterator[int]:
    """The first few, since other readers may be reaching for the same ones."""
    positions = _in_order(user, selection, _scope(user, selection), wanted, CANDIDATES, None)
    return (position.id for position in islice(positions, CANDIDATES))


def counts(user: User, selection: WorklistFilter = EVERYTHING) -> dict[str, int]:
    """By tier name, and `overdue`. Each stops at COUNT_LIMIT, however many scans there are."""
    return _counts(user, selection, _scope(user, selection))


def _counts(user: User, selection: WorklistFilter, scope: _Scope) -> dict[str, int]:
    now, alike = _now(), defaultdict(list)
    for workflow in scope.by_site.values():
        for tier in Tier:
            is_hidden = workflow.hide_model and tier in BANDED
            alike[tier, is_hidden, workflow.deadline(tier)].append(workflow.site_id)
    names, stretches = [], []
    for (tier, is_hidden, deadline), sites in alike.items():
        names.append(HIDDEN if is_hidden else tier.name.lower())
        stretches.append(whole := _stretch(user, selection, sites, tier))
        if not is_hidden:
            names.append("overdue")
            stretches.append(whole.where("received_at <= %s", now - deadline))
    source = "site_id" if selection.stream is None else "stream_id"
    found = dict.fromkeys([*(tier.name.lower() for tier in Tier), HIDDEN, "overdue"], 0)
    each = OpenScans(scope.narrowed).counts(stretches, source, COUNT_LIMIT)
    for name, count in zip(names, each, strict=True):
        found[name] = min(found[name] + count, COUNT_LIMIT)
    return found


def _now() -> datetime:
    """To the minute, so that a page that refreshes itself stays the same."""
    return timezone.now().replace(second=0, microsecond=0)


def _scope(user: User, selection: WorklistFilter) -> _Scope:
    sites = [pk for pk in permissions.site_ids(user) if selection.site in (None, pk)]
    if selection.stream is not None:
        stream = permissions.streams(user).filter(pk=selection.stream).first()
        sites = [pk for pk in sites if stream and stream.site_id == pk]
    narrowed = Q()
    if selection.patients:
        # Their own few scans are looked up first, or a database may walk the whole order for them.
        theirs = Scan.objects.filter(patient__in=selection.patients).values_list("pk", "is_open")
        waiting = [pk for pk, is_open in theirs if is_open]
        sites, narrowed = sites if waiting else [], Q(pk__in=waiting)
    return _Scope(policy.of_sites(sites), narrowed)


def _stretch(user: User, selection: WorklistFilter, sites: list[int], tier: Tier) -> IndexRange:
    source = ("site_id", sites) if selection.stream is None else ("stream_id", [selection.stream])
    stretch = IndexRange().among(*source).where("tier = %s", tier.value)
    return stretch.not_decided_by(user.pk) if tier == Tier.SECOND else stretch


def _in_order(
    user: User,
    selection: WorklistFilter,
    scope: _Scope,
    wanted: Q,
    count: int,
    after: Cursor | None,
) -> Iterator[Cursor]:
    # Later pages keep the first one's clock, so that no scan is lifted past a reader who is paging.
    now = moment(after.clock) if after else _now()
    scans = OpenScans(wanted & scope.narrowed)
    for section, (age, tiers) in enumerate(SECTIONS):
        if (after and section < after.section) or (selection.overdue and age is Age.IN_TIME):
            continue
        start = after if after and after.section == section else None
        parts = []
        # A stretch for each site and tier, because an index is in order only within one.
        for workflow in scope.by_site.values():
            for tier in tiers:
                if not selection.admits(tier, hide_model=workflow.hide_model):
                    continue
                stretch = _stretch(user, selection, [workflow.site_id], tier)
                deadline = workflow.deadline(tier)
                if age is Age.IN_TIME:
                    stretch = stretch.where("NOT received_at <= %s", now - deadline)
                elif age is Age.OVERDUE or selection.overdue:
                    stretch = stretch.where("received_at <= %s", now - deadline)
                parts.append((stretch, deadline))
        ordered = _by_score if age is Age.IN_TIME else _by_deadline
        for key, pk in ordered(scans, parts, count, start):
            yield Cursor(section, key, pk, microseconds(now))


def _by_score(
    scans: OpenScans, parts: list[tuple[IndexRange, timedelta]], count: int, after: Cursor | None
) -> Iterable[tuple[float, int]]:
    start = (after.key, after.id) if after else None
    stretches = [one for stretch, _ in parts for one in _past(stretch, "rank", start)]
    return heapq.merge(*scans.heads(stretches, "rank", count))


def _by_deadline(
    scans: OpenScans, parts: list[tuple[IndexRange, timedelta]], count: int, after: Cursor | None
) -> Iterable[tuple[float, int]]:
    def due(head: list[Any], deadline: timedelta) -> Iterator[tuple[float, int]]:
        return ((microseconds(as_time(received) + deadline), pk) for received, pk in head)

    stretches, allowed = [], []
    for stretch, deadline in parts:
        start = (moment(after.key) - deadline, after.id) if after else None
        for one in _past(stretch, "received_at", start):
            stretches.append(one)
            allowed.append(deadline)
    return heapq.merge(*map(due, scans.heads(stretches, "received_at", count), allowed))


def _past(stretch: IndexRange, column: str, start: tuple[object, int] | None) -> list[IndexRange]:
    if start is None:
        return [stretch]
    # Two seeks rather than one OR, which would walk the index from its start.
    ties = stretch.where(f"{column} = %s AND id > %s", *start)
    return [ties, stretch.where(f"{column} > %s", start[0])]


def _load(user: User, positions: list[Cursor]) -> list[Scan]:
    ids = list(dict.fromkeys(position.id for position in positions))
    listed = Scan.objects.select_related("patient", "score", "reserved_by").only(*LISTED)
    scans, sites = listed.in_bulk(ids), {site.pk: site for site in user.sites.all()}
    for scan in scans.values():
        scan.site = sites[scan.site_id]
    return [scans[pk] for pk in ids if pk in scans]
