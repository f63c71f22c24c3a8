"""The order in which open scans are read. Each stretch of it comes straight from an index."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from itertools import chain, islice
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from triage import access, workflows
from triage.models import Scan, Tier, User, Workflow
from triage.positions import Position, microseconds, moment
from triage.selection import BANDED, EVERYTHING, HIDDEN, Selection
from triage.worklist import COUNT_LIMIT


class Age(Enum):
    ANY = auto()
    OVERDUE = auto()
    IN_TIME = auto()


UNFLAGGED = (Tier.UNGRADABLE, Tier.BORDERLINE, Tier.LOW, Tier.UNSCORED)
SECTIONS = (
    (Age.ANY, (Tier.DISPUTED,)),
    (Age.ANY, (Tier.SECOND,)),
    (Age.OVERDUE, (Tier.FLAGGED,)),
    (Age.IN_TIME, (Tier.FLAGGED,)),
    # No backlog of other scans, however late, holds up a flagged one.
    (Age.OVERDUE, UNFLAGGED),
    *((Age.IN_TIME, (tier,)) for tier in UNFLAGGED),
)
"""Scans that are in time go by score, and the rest by deadline."""


@dataclass(frozen=True)
class Page:
    scans: list[Scan]
    next_after: str | None


def page(
    user: User, size: int, after: str | None = None, selection: Selection = EVERYTHING
) -> Page:
    start = Position.parse(after) if after else None
    positions = list(islice(_in_order(user, selection, Q(), size + 1, start), size + 1))
    return Page(_load(positions[:size]), str(positions[size - 1]) if positions[size:] else None)


def first(user: User, selection: Selection, wanted: Q) -> Scan | None:
    return next(iter(_load(list(islice(_in_order(user, selection, wanted, 1, None), 1)))), None)


def counts(user: User, selection: Selection = EVERYTHING) -> dict[str, int]:
    """By tier name, and `overdue`. Each stops at COUNT_LIMIT, however many scans there are."""
    selection, now = replace(selection, tier="", overdue=False), _now()
    by_site, narrowed = _scope(user, selection)
    alike = defaultdict(list)
    for workflow in by_site:
        for tier in Tier:
            alike[tier, workflow.hide_model, workflow.deadline(tier)].append(workflow.site_id)
    found = Counter(dict.fromkeys([*(tier.name.lower() for tier in Tier), HIDDEN, "overdue"], 0))
    for (tier, hide_model, deadline), sites in alike.items():
        scans = _open(user, selection, sites, tier).filter(narrowed)
        is_hidden = hide_model and tier in BANDED
        found[HIDDEN if is_hidden else tier.name.lower()] += (count := scans[:COUNT_LIMIT].count())
        if count and not is_hidden:
            found["overdue"] += scans.filter(received_at__lte=now - deadline)[:COUNT_LIMIT].count()
    return {name: min(count, COUNT_LIMIT) for name, count in found.items()}


def deadlines(scans: list[Scan]) -> dict[int, datetime]:
    by_site = workflows.of_sites(scan.site_id for scan in scans)
    return {one.pk: one.received_at + by_site[one.site_id].deadline(one.tier) for one in scans}


def _now() -> datetime:
    """To the minute, so that a page that refreshes itself stays the same."""
    return timezone.now().replace(second=0, microsecond=0)


def _scope(user: User, selection: Selection) -> tuple[list[Workflow], Q]:
    sites = [pk for pk in access.site_ids(user) if selection.site in (None, pk)]
    if selection.stream is not None:
        stream = access.streams(user).filter(pk=selection.stream).first()
        sites = [pk for pk in sites if stream and stream.site_id == pk]
    narrowed = Q()
    if selection.patients:
        # Their own few scans are looked up first, or a database may walk the whole order for them.
        theirs = Scan.objects.filter(patient__in=selection.patients).values_list("pk", "is_open")
        narrowed = Q(pk__in=[pk for pk, is_open in theirs if is_open])
    return list(workflows.of_sites(sites).values()), narrowed


def _open(user: User, selection: Selection, sites: list[int], tier: Tier) -> QuerySet[Scan]:
    source = Q(site__in=sites) if selection.stream is None else Q(stream=selection.stream)
    scans = Scan.objects.filter(source, is_open=True, tier=tier)
    return scans.exclude(review__reader=user) if tier == Tier.SECOND else scans


def _in_order(
    user: User, selection: Selection, wanted: Q, count: int, after: Position | None
) -> Iterator[Position]:
    # Later pages keep the first one's clock, so that no scan is lifted past a reader who is paging.
    now = moment(after.clock) if after else _now()
    by_site, narrowed = _scope(user, selection)
    for section, (age, tiers) in enumerate(SECTIONS):
        if (after and section < after.section) or (selection.overdue and age is Age.IN_TIME):
            continue
        start = after if after and after.section == section else None
        stretches = []
        # A query for each site and tier, because an index is in order only within one.
        for workflow in by_site:
            for tier in tiers:
                if not selection.admits(tier, hide_model=workflow.hide_model):
                    continue
                scans = _open(user, selection, [workflow.site_id], tier).filter(wanted, narrowed)
                deadline = workflow.deadline(tier)
                late = Q(received_at__lte=now - deadline)
                if age is Age.IN_TIME:
                    stretches.append(_by_score(scans.exclude(late), count, start))
                else:
                    scans = scans.filter(late) if age is Age.OVERDUE or selection.overdue else scans
                    stretches.append(_by_deadline(scans, deadline, count, start))
        for key, pk in heapq.merge(*stretches):
            yield Position(section, key, pk, microseconds(now))


def _by_score(
    scans: QuerySet[Scan], count: int, after: Position | None
) -> Iterator[tuple[float, int]]:
    return _seek(scans, "rank", count, (after.key, after.id) if after else None)


def _by_deadline(
    scans: QuerySet[Scan], deadline: timedelta, count: int, after: Position | None
) -> Iterator[tuple[float, int]]:
    start = (moment(after.key) - deadline, after.id) if after else None
    for received_at, pk in _seek(scans, "received_at", count, start):
        yield microseconds(received_at + deadline), pk


def _seek(
    scans: QuerySet[Scan], field: str, count: int, after: tuple[object, int] | None
) -> Iterator[tuple[Any, int]]:
    # Two seeks rather than one OR, which would walk the index from its start.
    parts = [scans]
    if after:
        key, pk = after
        parts = [scans.filter(**{field: key}, pk__gt=pk), scans.filter(**{f"{field}__gt": key})]
    return chain.from_iterable(
        part.order_by(field, "pk").values_list(field, "pk")[:count] for part in parts
    )


def _load(positions: list[Position]) -> list[Scan]:
    ids = list(dict.fromkeys(position.id for position in positions))
    related = ("patient", "site", "score__model", "threshold", "reserved_by")
    scans = Scan.objects.select_related(*related).in_bulk(ids)
    return [scans[pk] for pk in ids if pk in scans]
