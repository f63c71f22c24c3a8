"""Plotly figures as plain data, which static/frontend/charts.js draws."""

from collections.abc import Sequence
from typing import Any

from django.utils.html import escape

Figure = dict[str, Any]

TEXT, GRID, LINE, FLAG, WARNING = "#9aa7b5", "#232b35", "#6cb6f5", "#ff8a7a", "#c9a7ff"
BORDERLINE = "#ecc662"
DAY_MS = 24 * 3600 * 1000
FONTS = "-apple-system, Segoe UI, Roboto, Liberation Sans, sans-serif"


def layout(**overrides: Any) -> dict[str, Any]:
    """What every chart shares."""
    return {
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"color": TEXT, "size": 11, "family": FONTS},
        "margin": {"l": 48, "r": 12, "t": 8, "b": 22},
        "showlegend": False,
        **overrides,
    }


def titled_layout(xaxis: dict[str, Any], yaxis: dict[str, Any], **overrides: Any) -> dict[str, Any]:
    """With room for a legend and axis titles."""
    return layout(
        margin={"l": 48, "r": 12, "t": 28, "b": 38},
        showlegend=True,
        legend={"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        xaxis=xaxis,
        yaxis=yaxis,
        **overrides,
    )


def axis(**overrides: Any) -> dict[str, Any]:
    return {"gridcolor": GRID, "zeroline": False, "fixedrange": True, **overrides}


def slice_profile(scores: Sequence[float], faults: Sequence[str | None], flagged: float) -> Figure:
    """The threshold is always in view, so that a healthy eye's ripples do not fill the chart."""
    low, high = min(0, flagged, *scores), max(0, flagged, *scores)
    margin = (high - low) * 0.15 or 1
    trace = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": list(range(1, len(scores) + 1)),
        "y": list(scores),
        "line": {"color": LINE, "width": 1.5},
        "marker": {
            "size": [9 if fault else 4 for fault in faults],
            "symbol": ["x" if fault else "circle" for fault in faults],
            "color": [WARNING if fault else LINE for fault in faults],
        },
        "text": [f"<br>{escape(fault)}" if fault else "" for fault in faults],
        "hovertemplate": "Slice %{x}: %{y:.2f}%{text}<extra></extra>",
    }
    threshold = {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": flagged,
        "y1": flagged,
        "line": {"color": FLAG, "width": 1, "dash": "dot"},
        "label": {
            "text": "Flag threshold for the eye",
            "textposition": "end",
            # Above the line there may be no room.
            "yanchor": "top" if flagged > (low + high) / 2 else "bottom",
            "font": {"color": FLAG, "size": 10},
        },
    }
    return {
        "data": [trace],
        "layout": layout(
            xaxis=axis(range=[0.5, len(scores) + 0.5], showgrid=False, dtick=len(scores) // 13 + 1),
            yaxis=axis(range=[low - margin / 2, high + margin], title={"text": "Slice score"}),
            shapes=[threshold],
            hovermode="x",
        ),
    }
