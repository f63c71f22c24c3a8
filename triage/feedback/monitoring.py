"""A stream's figures over time, from its daily totals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from triage.models import Day, ScoringModel, Stream

QUANTILES = np.linspace(0, 1, 41)
DAYS_SHOWN = 730
DAILY_UP_TO = timedelta(days=60)
BOX = (0.05, 0.25, 0.5, 0.75, 0.95)


def pooled_scores(days: Iterable[Day], model_id: int) -> NDArray[np.float64]:
    """An estimate of all these days' scores, rebuilt from each day's quantiles."""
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
