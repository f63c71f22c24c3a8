"""A proposal's charts."""

from itertools import pairwise
from typing import Any

from frontend.charts.base import BORDERLINE, FLAG, LINE, TEXT, Figure, axis, titled_layout
from scoring.assessment import Thresholds
from triage.models import Proposal

UNIT = [-0.02, 1.02]


def charts(proposal: Proposal) -> dict[str, Figure]:
    curves = proposal.report["curves"]
    if curves is None:
        return {}
    marks = _marks(proposal.present.cutoffs, proposal.cutoffs if proposal.has_answer else None)
    roc = ("false_positive_rate", "False positive rate"), ("sensitivity", "Sensitivity")
    pr = ("sensitivity", "Sensitivity"), ("ppv", "PPV")
    return {
        "Scores, by the readers' decision": _distributions(proposal.report["histogram"], marks),
        f"ROC, with an AUC of {curves['auc']:.3f}": _curve(curves, marks, *roc),
        "Precision and recall": _curve(curves, marks, *pr),
    }


Mark = tuple[str, float, str]


def _marks(present: Thresholds, proposed: Thresholds | None) -> list[Mark]:
    marks = [("Flag, before", present.flagged, TEXT)]
    if proposed:
        marks += [("Borderline", proposed.borderline, BORDERLINE), ("Flag", proposed.flagged, FLAG)]
    return marks


def _distributions(histogram: dict[str, list[float]], marks: list[Mark]) -> Figure:
    centres = [(left + right) / 2 for left, right in pairwise(histogram["edges"])]
    bars = [
        {
            "type": "bar",
            "name": name.capitalize(),
            "x": centres,
            "y": histogram[name],
            "marker": {"color": colour, "opacity": 0.6},
            "hovertemplate": "About %{x:.2f}: %{y:.0f} scans",
        }
        for name, colour in (("normal", LINE), ("abnormal", FLAG))
    ]
    lines = [
        {
            "type": "line",
            "yref": "paper",
            "x0": score,
            "x1": score,
            "y0": 0,
            "y1": 1,
            "line": {"color": colour, "width": 1.5, "dash": "dot"},
        }
        for _, score, colour in marks
    ]
    return {
        "data": bars,
        "layout": titled_layout(
            axis(title={"text": "Score"}, showgrid=False),
            axis(title={"text": "Scans"}),
            barmode="overlay",
            bargap=0.05,
            shapes=lines,
        ),
    }


def _curve(
    curves: dict[str, Any], marks: list[Mark], across: tuple[str, str], up: tuple[str, str]
) -> Figure:
    (x, x_title), (y, y_title) = across, up
    hover = f"{x_title} %{{x:.3f}}<br>{y_title} %{{y:.3f}}"
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "x": curves[x],
            "y": curves[y],
            "customdata": curves["threshold"],
            "line": {"color": LINE, "width": 1.5},
            "showlegend": False,
            "hovertemplate": f"From %{{customdata:.2f}}<br>{hover}<extra></extra>",
        }
    ]
    for name, score, colour in marks:
        if reached := sum(threshold >= score for threshold in curves["threshold"]):
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers",
                    "name": name,
                    "x": [curves[x][reached - 1]],
                    "y": [curves[y][reached - 1]],
                    "marker": {"color": colour, "size": 9},
                    "hovertemplate": hover,
                }
            )
    axes = (axis(title={"text": title}, range=UNIT) for title in (x_title, y_title))
    return {"data": traces, "layout": titled_layout(*axes)}
