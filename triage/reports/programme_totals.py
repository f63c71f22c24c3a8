"""Daily totals for the programme's figures, so that no page has to count scans."""

import time
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from typing import Any

from django.db.models import QuerySet

from scoring.assessment import Band
from triage.grading.consensus import need_of
from triage.models import IN_USE, Decision, ProgrammeDay, Review, Scan, Site, Stage, Tier, Workflow
from triage.worklist import policy

COUNTING_SECONDS = 1
SCANS_AT_ONCE, DAYS_AT_ONCE = 5000, 31
"""The most that a page counts while somebody waits for it."""
SCAN_FIELDS = (
    *("pk", "band", "first_band", "is_open", "received_at", "closed_at", "closed_unread_at"),
    *("read_probability", "second_chance", "review_id"),
)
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
    """Oldest first, and up to date. With `at_once`, any that would take long stay `changed_at`."""
    found = list(
        ProgrammeDay.objects.filter(site=site, date__range=(since, until)).order_by("date")
    )
    left = SCANS_AT_ONCE
    for day in [day for day in reversed(found) if day.changed_at][
        : DAYS_AT_ONCE if at_once else None
    ]:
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
    day.totals = _count(_scans(day), policy.of(day.site_id))
    # A change that came while we counted leaves it stale.
    unchanged = ProgrammeDay.objects.filter(pk=day.pk, changed_at=day.changed_at)
    unchanged.update(totals=day.totals, changed_at=None)
    day.changed_at = None


def _count(scans: QuerySet[Scan], workflow: Workflow) -> Totals:
    rows = list(scans.values_list(*SCAN_FIELDS, named=True))
    reviews = defaultdict(list)
    theirs = Review.objects.filter(scan__in=scans.values("pk"))
    for review in sorted(theirs.values_list(*REVIEW_FIELDS, named=True)):
        reviews[review.scan_id].append(review)
    totals: Totals = defaultdict(Counter)
    for scan in rows:
        _add(totals, scan, reviews[scan.pk], workflow)
    return totals


def _add(totals: Totals, scan: Any, reviews: list[Any], workflow: Workflow) -> None:
    totals["bands"][scan.first_band] += 1
    totals["states"]["open" if scan.is_open else "read" if scan.review_id else "closed_unread"] += 1
    for review in reviews:
        if review.seconds is not None and not review.amends:
            totals["seconds"][_rounded(review.seconds)] += 1
    if reviews:
        is_late = reviews[0].created_at > scan.received_at + workflow.deadline(
            Tier[scan.band.upper()]
        )
        totals["first_readings"]["late" if is_late else "in_time"] += 1
    second = next((review for review in reviews if review.stage == Stage.SECOND), None)
    if second and scan.second_chance:
        # Their words before either saw the other's.
        first = [review for review in reviews if review.pk < second.pk][-1]
        _weigh(totals, "readers", f"{first.decision} {second.decision}", scan.second_chance)
    # Nothing is said of a decision that is not final, since a blind reader may be looking.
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
    """By chance, so that each sampled eye can stand for those that were not."""
    totals[topic][f"{cell} {chance!r}"] += 1


def _rounded(value: float) -> str:
    """To two significant digits, which keeps a day's totals small."""
    return f"{max(round(value, 3), 0):.2g}"
