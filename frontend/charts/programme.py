"""The programme dashboard's headline numbers and charts."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from frontend.charts.base import (
    BORDERLINE,
    DAY_MS,
    FLAG,
    LINE,
    TEXT,
    WARNING,
    Figure,
    axis,
    titled_layout,
)
from triage.core.text import duration
from triage.reports import programme
from triage.reports.programme import Agreement, Figures, Spread, Waiting

SECONDS = (5, 10, 20, 40, 60, 120)
HOUR, SECOND = timedelta(hours=1), timedelta(seconds=1)


def headlines(figures: Figures) -> list[tuple[str, str, str]]:
    """A label, a value and a line under it."""
    hours, seconds = figures.turnaround_hours, figures.reading_seconds
    readers, model = figures.between_readers, figures.with_model
    waiting = _sum([one.count for one in figures.backlog])
    overdue = _sum([one.overdue for one in figures.backlog])
    return [
        ("Received", f"{figures.received:,}", f"{figures.states['closed_unread']:,} closed unread"),
        ("Waiting now", waiting, "from any day"),
        ("Overdue now", overdue, f"{figures.first_readings['late']:,} were read late"),
        ("Median turnaround", *_times(hours, HOUR)),
        ("Median reading time", *_times(seconds, SECOND)),
        ("Kappa, readers", _kappa(readers), f"{readers.eyes:,} read twice"),
        ("Kappa, model", _kappa(model), f"{model.eyes:,} graded by both"),
    ]


def charts(figures: Figures) -> dict[str, Figure]:
    """The charts that have data."""
    outcomes = {programme.OUTCOMES[name]: count for name, count in figures.outcomes.items()}
    hours, readers, model = figures.turnaround_hours, figures.between_readers, figures.with_model
    drawn = {
        "Backlog now": _waiting(figures.backlog),
        "Scans by day of arrival": _arrivals(figures),
        "Turnaround": _spread(hours, programme.HOURS, "Hours to the final decision"),
        "Outcomes by eye": _across([_bar("Eyes", outcomes, LINE)]),
        "Failsafe now": _waiting(figures.follow_ups),
        "Reading time": _spread(figures.reading_seconds, SECONDS, "Seconds"),
        "Agreement between readers": _table(readers, "First reader", "Second reader"),
        "Agreement with the model": _table(model, "Model's band", "Final decision"),
    }
    return {title: figure for title, figure in drawn.items() if figure}


def _sum(counts: list[int]) -> str:
    return f"{sum(counts):,}{'+' if programme.BACKLOG_LIMIT in counts else ''}"


def _kappa(agreement: Agreement) -> str:
    return "None yet" if agreement.kappa is None else f"{agreement.kappa:.2f}"


def _times(spread: Spread, unit: timedelta) -> tuple[str, str]:
    if spread.median is None or spread.p90 is None:
        return "None yet", "no readings"
    return duration(spread.median * unit), f"90% within {duration(spread.p90 * unit)}"


def _bar(name: str, counts: dict[Any, int], colour: str) -> dict[str, Any]:
    values = {"x": list(counts), "y": list(counts.values())}
    return {"type": "bar", "name": name, "marker": {"color": colour}, **values}


def _counting(bars: list[dict[str, Any]]) -> dict[str, Any]:
    # Plotly would otherwise mark fractions of an eye.
    most = max(map(sum, zip(*(bar["y"] for bar in bars), strict=True)))
    return axis(tickformat=",d", rangemode="tozero", **({"dtick": 1} if most < 6 else {}))


def _stacked(bars: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any]) -> Figure:
    layout = titled_layout(x, y, barmode="stack", bargap=0.3)
    return {"data": bars, "layout": layout | {"showlegend": len(bars) > 1}}


def _across(bars: list[dict[str, Any]]) -> Figure | None:
    if not any(any(bar["y"]) for bar in bars):
        return None
    turned = [bar | {"x": bar["y"], "y": bar["x"], "orientation": "h"} for bar in bars]
    names = axis(autorange="reversed", automargin=True, showgrid=False, ticklabelstandoff=6)
    return _stacked(turned, _counting(bars), names)


def _waiting(parts: Sequence[Waiting]) -> Figure | None:
    overdue = {one.label: one.overdue for one in parts}
    in_time = {one.label: one.count - one.overdue for one in parts}
    return _across([_bar("Overdue", overdue, FLAG), _bar("In time", in_time, LINE)])


def _arrivals(figures: Figures) -> Figure | None:
    if not (days := figures.days):
        return None
    bars = [
        _bar("Read", {day.date: day.read for day in days}, LINE),
        _bar("Closed unread", {day.date: day.closed_unread for day in days}, WARNING),
        _bar("Still open", {day.date: day.open for day in days}, BORDERLINE),
    ]
    first, last = days[0].date, days[-1].date
    span = [min(first, last - timedelta(7)) - timedelta(1), last + timedelta(1)]
    dates = axis(type="date", range=span, showgrid=False, hoverformat="%-d %b %Y")
    # Plotly would take the width from the gaps between days, and draw a lone day as a hair.
    return _stacked([bar | {"width": 0.7 * DAY_MS} for bar in bars], dates, _counting(bars))


def _spread(spread: Spread, ends: Sequence[int], title: str) -> Figure | None:
    if not spread.count:
        return None
    bars = [_bar("Eyes", spread.binned(ends), LINE)]
    return _stacked(bars, axis(type="category", title={"text": title}), _counting(bars))


def _table(agreement: Agreement, rows: str, columns: str) -> Figure | None:
    if not agreement.eyes:
        return None
    counts = agreement.counts
    cells = {
        "type": "heatmap",
        "x": [name.capitalize() for name in next(iter(counts.values()))],
        "y": [name.capitalize() for name in counts],
        "z": [list(row.values()) for row in counts.values()],
        "texttemplate": "%{z:,}",
        "textfont": {"color": "#ffffff", "size": 13},
        "colorscale": [[0, "#1e2630"], [1, "#2467a0"]],
        "showscale": False,
        "hoverinfo": "skip",
        "xgap": 3,
        "ygap": 3,
    }
    across = axis(title={"text": columns}, showgrid=False, color=TEXT)
    down = axis(title={"text": rows}, showgrid=False, autorange="reversed", automargin=True)
    return {"data": [cells], "layout": titled_layout(across, down)}
