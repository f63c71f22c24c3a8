"""Daily totals for each stream, so that no page has to count scans."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import groupby

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray

from scoring.assessment import Band
from triage.models import IN_USE, Day, Decision, ScoringModel, Stream

QUANTILES = np.linspace(0, 1, 41)
DAYS_SHOWN = 730
DAILY_UP_TO = timedelta(days=60)
BOX = (0.05, 0.25, 0.5, 0.75, 0.95)


def count(day: Day) -> None:
    # Cleared first, so that a change made while we count marks it again.
    Day.objects.filter(pk=day.pk).update(is_stale=False)
    start, end = (_midnight(day.date + timedelta(days)) for days in (0, 1))
    rows = day.stream.scans.filter(IN_USE, received_at__gte=start, received_at__lt=end).values_list(
        "first_band", "first_score__model", "first_score__value", "is_open", "review__decision"
    )
    totals = dict.fromkeys(("scans", "flagged", "ungradable", "confirmed", "rejected"), 0)
    scores = defaultdict(list)
    for band, model, score, is_open, decision in rows:
        is_settled_flag = band == Band.FLAGGED and not is_open
        totals["scans"] += 1
        totals["flagged"] += band == Band.FLAGGED
        totals["ungradable"] += band == Band.UNGRADABLE
        totals["confirmed"] += is_settled_flag and decision == Decision.ABNORMAL
        totals["rejected"] += is_settled_flag and decision == Decision.NORMAL
        if band != Band.UNGRADABLE:
            scores[model].append(score)
    summaries = {
        str(model): {"count": len(values), "quantiles": np.quantile(values, QUANTILES).tolist()}
        for model, values in scores.items()
    }
    Day.objects.filter(pk=day.pk).update(scores=summaries, **totals)


def pooled_scores(days: Iterable[Day], model_id: int) -> NDArray[np.float64]:
    """A stand-in for each of these days' scores, spread along its day's quantiles."""
    summaries = [day.scores[str(model_id)] for day in days if str(model_id) in day.scores]
    spread = (
        np.interp(np.linspace(0, 1, one["count"]), QUANTILES, one["quantiles"]) for one in summaries
    )
    return np.concatenate([np.empty(0), *spread])


@dataclass(frozen=True)
class Spread:
    model: str
    percentiles: list[float]
    """The 5th, 25th, 50th, 75th and 95th."""


@dataclass(frozen=True)
class Period:
    start: date
    scans: int
    flagged: int
    ungradable: int
    confirmed: int
    rejected: int
    scores: list[Spread]

    @property
    def flag_rate(self) -> float | None:
        return _share(self.flagged, self.scans)

    @property
    def ungradable_rate(self) -> float | None:
        return _share(self.ungradable, self.scans)

    @property
    def ppv(self) -> float | None:
        return _share(self.confirmed, self.confirmed + self.rejected)


def periods(stream: Stream) -> list[Period]:
    """Oldest first: by day while the history is short, then by week from Monday."""
    days = list(stream.days.exclude(scans=0).order_by("-date")[:DAYS_SHOWN])[::-1]
    is_weekly = bool(days) and days[-1].date - days[0].date > DAILY_UP_TO
    models = ScoringModel.objects.filter(pk__in={pk for day in days for pk in day.scores})
    names = dict(models.order_by("pk").values_list("pk", "name"))
    grouped = groupby(days, lambda day: day.date - timedelta(day.date.weekday() * is_weekly))
    return [_period(start, list(group), names) for start, group in grouped]


def _period(start: date, days: Sequence[Day], names: dict[int, str]) -> Period:
    pooled = ((name, pooled_scores(days, pk)) for pk, name in names.items())
    return Period(
        start=start,
        scans=sum(day.scans for day in days),
        flagged=sum(day.flagged for day in days),
        ungradable=sum(day.ungradable for day in days),
        confirmed=sum(day.confirmed for day in days),
        rejected=sum(day.rejected for day in days),
        scores=[Spread(name, np.quantile(one, BOX).tolist()) for name, one in pooled if len(one)],
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, timezone.get_current_timezone())
