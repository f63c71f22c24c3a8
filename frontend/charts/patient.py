"""One patient's score and burden over time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from operator import attrgetter
from typing import Any

from django.utils.html import escape

from frontend.charts.base import BORDERLINE, FLAG, LINE, TEXT, Figure, axis, titled_layout
from triage.models import Scan
from triage.patients import history

EYES = {"R": (LINE, "circle"), "L": (BORDERLINE, "diamond"), "": (TEXT, "square")}
Measure = Callable[[Scan], float | None]


def over_time(scans: Sequence[Scan]) -> dict[str, Figure]:
    """Give it the newest first. A scan with no date, or that is ungradable, has no point."""
    charted = [s for s in reversed(scans) if s.acquired_date and s.score and not s.score.reason]
    if not charted:
        return {}
    score = _figure(charted, attrgetter("score.value"), "Score")
    score["data"].append(_thresholds(charted))
    if any(history.burden_mm2(scan) is not None for scan in charted):
        burden = _figure(charted, history.burden_mm2, "Abnormal area, mm²")
    else:
        burden = _figure(charted, attrgetter("score.burden"), "Abnormal area, pixels")
    return {"Score over time": score, "Burden over time": burden}


def _figure(scans: list[Scan], measure: Measure, title: str) -> Figure:
    # A line joins only what compares: one eye, scanned in one way and scored by one model.
    groups = defaultdict(list)
    for scan in scans:
        if scan.score and measure(scan) is not None:
            groups[scan.eye, scan.device, scan.slices, scan.score.model].append(scan)
    traces, named = [], set()
    for (eye, device, slices, model), group in groups.items():
        colour, symbol = EYES[eye]
        detail = escape(" · ".join(filter(None, (device, f"{slices} slices", model.name))))
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers" if eye else "markers",
                "name": f"{group[0].get_eye_display()} eye" if eye else "Eye unknown",
                "legendgroup": eye or "unknown",
                "showlegend": eye not in named,
                "x": [str(scan.acquired_date) for scan in group],
                "y": [measure(scan) for scan in group],
                "text": [detail] * len(group),
                "line": {"color": colour, "width": 1.5},
                "marker": {"color": colour, "symbol": symbol, "size": 9},
                "cliponaxis": False,
                "hovertemplate": "%{x|%e %b %Y}: %{y:.3~f}<br>%{text}<extra></extra>",
            }
        )
        named.add(eye)
    days = [scan.acquired_date for scan in scans if scan.acquired_date]
    xaxis = axis(type="date", range=_span(days), tickformat="%e %b %Y", nticks=6, ticks="outside")
    yaxis = axis(title={"text": title}, rangemode="tozero")
    return {"data": traces, "layout": titled_layout(xaxis, yaxis)}


def _span(days: list[date]) -> list[str]:
    margin = max((max(days) - min(days)) / 12, timedelta(days=14))
    first, last = max(min(days), date.min + margin), min(max(days), date.max - margin)
    return [str(first - margin), str(last + margin)]


def _thresholds(scans: list[Scan]) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": "Flag threshold",
        "x": [str(scan.acquired_date) for scan in scans],
        "y": [scan.threshold and scan.threshold.flagged for scan in scans],
        "marker": {"symbol": "line-ew-open", "color": FLAG, "size": 18},
        "hovertemplate": "Flagged from %{y:.2f}<extra></extra>",
    }
