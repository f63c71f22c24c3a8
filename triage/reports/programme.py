"""A site's figures for the scans that it received in a range of its own days."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Self

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from scoring.assessment import Band
from scoring.errors import InputError
from triage.models import Decision, FollowUp, Need, Scan, Site, Tier
from triage.reports import daily_totals
from triage.worklist import policy

USUAL_DAYS = 30
HOURS = (1, 4, 12, 24, 72, 168)
OUTCOMES = {need.name.lower(): str(need.label) for need in Need} | {"none": "Nothing needed"}
BACKLOG_LIMIT = 10_000
"""Counts of what waits now stop here, so that they take no longer with a million scans."""


@dataclass(frozen=True)
class Spread:
    counts: dict[float, int]
    """By value, to two significant digits."""
    count: int
    median: float | None
    p90: float | None

    @classmethod
    def of(cls, tally: Counter[str]) -> Self:
        counts = dict(sorted((float(value), count) for value, count in tally.items()))
        if not counts:
            return cls({}, 0, None, None)
        values, weights = list(counts), list(counts.values())
        middle, high = np.quantile(values, (0.5, 0.9), weights=weights, method="inverted_cdf")
        return cls(counts, sum(weights), float(middle), float(high))

    def binned(self, ends: Sequence[int]) -> dict[str, int]:
        between = (f"{low}\N{EN DASH}{high}" for low, high in pairwise((0, *ends)))
        names = [*between, f"{ends[-1]}+"]
        counts = dict.fromkeys(names, 0)
        for value, count in self.counts.items():
            counts[names[bisect_right(ends, value)]] += count
        return counts


@dataclass(frozen=True)
class Agreement:
    eyes: int
    counts: dict[str, dict[str, int]]
    """By the first reader's decision or the model's band, and then by the other's decision."""
    kappa: float | None
    """Cohen's, with each eye weighted by 1 over its chance of being in the table."""

    @classmethod
    def of(cls, tally: Counter[str], meanings: dict[str, str]) -> Self:
        """`meanings` gives the decision that each row stands for."""
        counts = {row: dict.fromkeys(meanings.values(), 0) for row in meanings}
        weights = np.zeros((len(Decision), len(Decision)))
        for key, count in tally.items():
            row, column, chance = key.split()
            counts[row][column] += count
            cell = Decision.values.index(meanings[row]), Decision.values.index(column)
            weights[cell] += count / float(chance)
        shares = weights / (weights.sum() or 1)
        by_chance = shares.sum(0) @ shares.sum(1)
        is_defined = bool(tally) and not np.isclose(by_chance, 1)
        kappa = float((shares.trace() - by_chance) / (1 - by_chance)) if is_defined else None
        return cls(tally.total(), counts, kappa)


@dataclass(frozen=True)
class Waiting:
    name: str
    label: str
    count: int
    overdue: int


@dataclass(frozen=True)
class Daily:
    date: date
    read: int
    closed_unread: int
    open: int
    late: int
    median_hours: float | None


@dataclass(frozen=True)
class Figures:
    since: date
    until: date
    time_zone: str
    received: int
    bands: dict[str, int]
    """As on arrival."""
    states: dict[str, int]
    decisions: dict[str, int]
    """Final ones, as are outcomes, turnaround and agreement with the model."""
    outcomes: dict[str, int]
    first_readings: dict[str, int]
    turnaround_hours: Spread
    reading_seconds: Spread
    between_readers: Agreement
    with_model: Agreement
    sample: dict[str, int]
    """Decisions on the random sample of low scans. The abnormal ones are misses."""
    reopened: dict[str, int]
    days: list[Daily]
    days_behind: int
    """Days whose latest changes a worker has yet to count."""
    backlog: list[Waiting]
    """As of now, whatever the range, as are follow-ups."""
    follow_ups: list[Waiting]


def usual_days(
    site: Site, since: date | None = None, until: date | None = None
) -> tuple[date, date]:
    until = until or timezone.localdate(timezone=site.zone)
    return since or date.fromordinal(max(1, until.toordinal() - USUAL_DAYS + 1)), until


def figures(
    site: Site, since: date | None = None, until: date | None = None, *, at_once: bool = False
) -> Figures:
    """Both days are included. The default is the last 30."""
    since, until = usual_days(site, since, until)
    if since > until:
        raise InputError("The first day is after the last.")
    totals: daily_totals.Totals = defaultdict(Counter)
    days, counted = [], daily_totals.days(site, since, until, at_once=at_once)
    for day in counted:
        for topic, counts in day.totals.items():
            totals[topic].update(counts)
        if day.totals:
            days.append(_daily(day.date, day.totals))

    def each(topic: str, *values: str) -> dict[str, int]:
        return {value: totals[topic][value] for value in values}

    bands = {Band.FLAGGED.value: "abnormal", Band.BORDERLINE.value: "normal", "low": "normal"}
    return Figures(
        since=since,
        until=until,
        time_zone=site.zone.key,
        received=totals["bands"].total(),
        bands=each("bands", *(band.value for band in Band)),
        states=each("states", "read", "closed_unread", "open"),
        decisions=each("decisions", *Decision.values),
        outcomes=each("outcomes", *(need.name.lower() for need in Need), "none"),
        first_readings=each("first_readings", "in_time", "late"),
        turnaround_hours=Spread.of(totals["hours"]),
        reading_seconds=Spread.of(totals["seconds"]),
        between_readers=Agreement.of(totals["readers"], {one: one for one in Decision.values}),
        with_model=Agreement.of(totals["model"], bands),
        sample=each("sample", *Decision.values),
        reopened=each("reopened", *Decision.values),
        days=days,
        days_behind=sum(day.changed_at is not None for day in counted),
        backlog=_backlog(site),
        follow_ups=_follow_ups(site),
    )


def _daily(day: date, totals: dict[str, dict[str, int]]) -> Daily:
    states = Counter(totals["states"])
    return Daily(
        date=day,
        read=states["read"],
        closed_unread=states["closed_unread"],
        open=states["open"],
        late=totals.get("first_readings", {}).get("late", 0),
        median_hours=Spread.of(Counter(totals.get("hours", {}))).median,
    )


def _backlog(site: Site) -> list[Waiting]:
    workflow, now = policy.of(site.pk), timezone.now()
    scans = Scan.objects.filter(site=site, is_open=True).order_by("received_at")
    return [
        _waiting(tier, scans.filter(tier=tier), Q(received_at__lte=now - workflow.deadline(tier)))
        for tier in Tier
    ]


def _follow_ups(site: Site) -> list[Waiting]:
    unsettled = Scan.objects.filter(site=site, is_open=True, tier=Tier.SECOND, pk=OuterRef("scan"))
    owed = FollowUp.objects.filter(~Exists(unsettled), site=site, acted_at=None).order_by("due")
    late = Q(due__lt=timezone.localdate(timezone=site.zone))
    return [_waiting(need, owed.filter(need=need), late) for need in Need]


def _waiting(kind: Tier | Need, rows: QuerySet[Scan] | QuerySet[FollowUp], late: Q) -> Waiting:
    count, overdue = (part[:BACKLOG_LIMIT].count() for part in (rows, rows.filter(late)))
    return Waiting(kind.name.lower(), str(kind.label), count, overdue)
