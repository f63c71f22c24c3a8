"""A stream's charts over time."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.utils.html import escape

from frontend.charts.base import (
    BORDERLINE,
    DAY_MS,
    FLAG,
    LINE,
    WARNING,
    Figure,
    axis,
    titled_layout,
)
from triage.feedback.monitoring import Period

BOX_PARTS = ("lowerfence", "q1", "median", "q3", "upperfence")


def charts(periods: Sequence[Period]) -> dict[str, Figure]:
    flags = [(one.flag_rate, one.scans) for one in periods]
    confirmed = [(one.ppv, one.confirmed + one.rejected) for one in periods]
    ungradable = [(one.ungradable_rate, one.scans) for one in periods]
    return {
        "Flag rate": _rate(periods, flags, "scans", FLAG),
        "Confirmed PPV": _rate(periods, confirmed, "flags read", LINE),
        "Ungradable rate": _rate(periods, ungradable, "scans", WARNING),
        "Scores: 5th, 25th, 50th, 75th and 95th percentiles": _scores(periods),
    }


def _rate(
    periods: Sequence[Period], shares: list[tuple[float | None, int]], noun: str, colour: str
) -> Figure:
    trace = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": [period.start for period in periods],
        "y": [share for share, _ in shares],
        "customdata": [whole for _, whole in shares],
        "line": {"color": colour, "width": 1.5},
        "marker": {"size": 5},
        "cliponaxis": False,
        "showlegend": False,
        "hovertemplate": f"%{{x|%-d %b %Y}}: %{{y:.1%}} of %{{customdata:,}} {noun}<extra></extra>",
    }
    top = max(0.1, *((share or 0) * 1.15 for share, _ in shares))
    rates = axis(tickformat=".0%", range=[0, min(top, 1.02)])
    return {"data": [trace], "layout": titled_layout(_dates(periods), rates)}


def _scores(periods: Sequence[Period]) -> Figure:
    """Each model has a scale, and so a trace, of its own."""
    by_model: dict[str, dict[str, list[object]]] = defaultdict(lambda: defaultdict(list))
    for period in periods:
        for spread in period.scores:
            by_model[spread.model]["x"].append(period.start)
            for part, value in zip(BOX_PARTS, spread.percentiles, strict=True):
                by_model[spread.model][part].append(value)
    traces = [
        {"type": "box", "name": escape(name), "line": {"width": 1}, "showlegend": True, **boxes}
        for name, boxes in by_model.items()
    ]
    if len(periods) == 1:
        # Plotly takes a box's width from the gap between dates, and one date has none.
        traces = [trace | {"width": DAY_MS / 4} for trace in traces]
    scores = axis(title={"text": "Score"}, hoverformat=".2f")
    colours = [LINE, BORDERLINE, WARNING, FLAG]
    return {"data": traces, "layout": titled_layout(_dates(periods), scores, colorway=colours)}


def _dates(periods: Sequence[Period]) -> dict[str, Any]:
    first, last = periods[0].start, periods[-1].start
    margin = timedelta(days=1 + (last - first).days // 40)
    # Plotly would otherwise mark the hours of a short history.
    ticks = {"dtick": DAY_MS, "tickformat": "%-d %b"} if (last - first).days < 7 else {}
    return axis(type="date", range=[first - margin, last + margin], showgrid=False, **ticks)
