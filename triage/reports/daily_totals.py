"""Daily totals, so that no page has to count scans.

A change to a scan marks its site's day as stale (`streams.note_change`). One pass over that day's
scans then gives the site's totals for the programme, and each stream's for monitoring.
"""

import time
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from scoring.assessment import Band
from triage.feedback.monitoring import QUANTILES
from triage.grading.consensus import need_of
from triage.models import (
    IN_USE,
    Day,
    Decision,
    ProgrammeDay,
    Review,
    Scan,
    Site,
    Stage,
    Tier,
    Workflow,
)
from triage.worklist import policy

COUNTING_SECONDS = 1
SCANS_AT_ONCE, DAYS_AT_ONCE = 5000, 31
"""The most that a page counts while somebody waits for it."""
SCAN_FIELDS = (
    *("pk", "band", "first_band", "is_open", "received_at", "closed_at", "closed_unread_at"),
    *("read_probability", "second_chance", "review_id", "review__decision", "stream_id"),
    *("first_score__model", "first_score__value"),
)
STREAM_COUNTS = ("scans", "flagged", "ungradable", "confirmed", "rejected")
REVIEW_FIELDS = ("pk", "scan_id", "stage", "decision", "outcome", "seconds", "created_at", "amends")

Totals = defaultdict[str, Counter[str]]
"""Counts by topic and then by value."""


def catch_up() -> None:
    ends = time.monotonic() + COUNTING_SECONDS
    stale = ProgrammeDay.objects.filter(changed_at__isnull=False).select_related("site")
    for day in stale.defer("totals").order_by("-date"):
        _recount(day)
        if time.monotonic() > ends:
            return


def days(site: Site, since: date, until: date, *, at_once: bool = False) -> list[ProgrammeDay]:
    """Oldest first, and up to date. With `at_once`, any that would take long are left stale."""
    in_range = ProgrammeDay.objects.filter(site=site, date__range=(since, until))
    found = list(in_range.order_by("date"))
    left = SCANS_AT_ONCE
    stale = [day for day in reversed(found) if day.changed_at]
    for day in stale[:DAYS_AT_ONCE] if at_once else stale:
        day.site = site
        size = _scans(day).order_by("stream", "received_at")[: left + 1].count() if at_once else 0
        if size <= left:
            left -= size
            _recount(day)
    return found


def _scans(day: ProgrammeDay) -> QuerySet[Scan]:
    start, end = (
        datetime.combine(day.date + timedelta(shift), datetime.min.time(), day.site.zone)
        for shift in (0, 1)
    )
    return Scan.objects.filter(
        IN_USE,
        stream__in=list(day.site.streams.values_list("pk", flat=True)),
        received_at__gte=start,
        received_at__lt=end,
    )


def _recount(day: ProgrammeDay) -> None:
    scans = _scans(day)
    rows = list(scans.values_list(*SCAN_FIELDS, named=True))
    reviews = defaultdict(list)
    theirs = Review.objects.filter(scan__in=scans.values("pk"))
    for review in sorted(theirs.values_list(*REVIEW_FIELDS, named=True)):
        reviews[review.scan_id].append(review)
    # A stream that has lost its only scan of the day must go back to zero.
    earlier = Day.objects.filter(stream__site=day.site_id, date=day.date)
    by_stream: dict[int, list[Any]] = {pk: [] for pk in earlier.values_list("stream", flat=True)}
    workflow, day.totals = policy.of(day.site_id), defaultdict(Counter)
    for scan in rows:
        _add(day.totals, scan, reviews[scan.pk], workflow)
        by_stream.setdefault(scan.stream_id, []).append(scan)
    _save(day, [_stream_day(pk, day.date, own) for pk, own in by_stream.items()])
    day.changed_at = None


@transaction.atomic
def _save(day: ProgrammeDay, stream_days: list[Day]) -> None:
    # If it is no longer stale, another process has saved a count that is at least as new.
    stale = ProgrammeDay.objects.filter(pk=day.pk, changed_at__isnull=False)
    if stale.update(totals=day.totals):
        Day.objects.bulk_create(
            stream_days,
            update_conflicts=True,
            unique_fields=["stream", "date"],
            update_fields=[*STREAM_COUNTS, "scores", "needs_check"],
        )
        # A change that came while we counted leaves it stale.
        stale.filter(changed_at=day.changed_at).update(changed_at=None)


def _stream_day(stream_id: int, day: date, scans: list[Any]) -> Day:
    counted, scores = Day(stream_id=stream_id, date=day, scans=len(scans)), defaultdict(list)
    for scan in scans:
        if scan.first_band == Band.UNGRADABLE:
            counted.ungradable += 1
        else:
            scores[str(scan.first_score__model)].append(scan.first_score__value)
        if scan.first_band == Band.FLAGGED:
            final = None if scan.is_open else scan.review__decision
            counted.flagged += 1
            counted.confirmed += final == Decision.ABNORMAL
            counted.rejected += final == Decision.NORMAL
    counted.scores = {
        model: {"count": len(values), "quantiles": np.quantile(values, QUANTILES).tolist()}
        for model, values in scores.items()
    }
    return counted


def _add(totals: Totals, scan: Any, reviews: list[Any], workflow: Workflow) -> None:
    totals["bands"][scan.first_band] += 1
    totals["states"]["open" if scan.is_open else "read" if scan.review_id else "closed_unread"] += 1
    for review in reviews:
        if review.seconds is not None and not review.amends:
            totals["seconds"][_rounded(review.seconds)] += 1
    if reviews:
        due = scan.received_at + workflow.deadline(Tier[scan.band.upper()])
        totals["first_readings"]["late" if reviews[0].created_at > due else "in_time"] += 1
    second = next((review for review in reviews if review.stage == Stage.SECOND), None)
    if second and scan.second_chance:
        # Each reader's decision from before they could see the other's.
        first = [review for review in reviews if review.pk < second.pk][-1]
        _weigh(totals, "readers", f"{first.decision} {second.decision}", scan.second_chance)
    # Only final decisions are counted, since a blind reader may be looking.
    if scan.is_open or not scan.review_id:
        return
    final = next(review for review in reviews if review.pk == scan.review_id)
    need = need_of(final)
    totals["decisions"][final.decision] += 1
    totals["outcomes"][need.name.lower() if need else "none"] += 1
    waited = (scan.closed_at or final.created_at) - scan.received_at
    totals["hours"][_rounded(waited / timedelta(hours=1))] += 1
    if scan.read_probability < 1:
        totals["reopened" if scan.closed_unread_at else "sample"][final.decision] += 1
    is_graded = scan.band != Band.UNGRADABLE and final.decision != Decision.UNGRADABLE
    if is_graded and not scan.closed_unread_at:
        _weigh(totals, "model", f"{scan.band} {final.decision}", scan.read_probability)


def _weigh(totals: Totals, topic: str, cell: str, chance: float) -> None:
    """Keyed by its chance of being sampled too, so that it can be weighted by the inverse."""
    totals[topic][f"{cell} {chance!r}"] += 1


def _rounded(value: float) -> str:
    """To two significant digits, which keeps a day's totals small."""
    return f"{max(round(value, 3), 0):.2g}"
