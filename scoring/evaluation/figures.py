"""The report's Plotly figures, as pure functions of the results."""

from html import escape

from scoring.evaluation.separation import Json
from scoring.evaluation.tables import comparisons, lesion_levels
from scoring.labelled import is_normal

COLOURS = ("#d55e00", "#0072b2", "#cc79a7", "#e69f00", "#56b4e9", "#7b4fa3")
NORMAL_COLOUR, OVERALL_COLOUR = "#009e73", "#212b32"
UNIT_RANGE = {"range": [-0.02, 1.02]}


def figures(results: Json) -> list[Json]:
    found = [roc(results), precision_recall(results)] if results["overall"] else []
    if results["scans"]:
        found.append(scores(results))
    if results["profiles"]:
        found.append(profiles(results))
    return found + [burden(results, level) for level in lesion_levels(results)]


def roc(results: Json) -> Json:
    traces = [
        _line(results, label, [0, *c["false_positive_rate"]], [0, *c["sensitivity"]])
        for label, each in comparisons(results)
        if (c := each["curve"])
    ]
    return _figure("ROC", traces, "False-positive rate", "Sensitivity", UNIT_RANGE)


def precision_recall(results: Json) -> Json:
    traces = [
        _line(results, label, [0, *c["sensitivity"]], [c["precision"][0], *c["precision"]], "vh")
        for label, each in comparisons(results)
        if (c := each["curve"])
    ]
    return _figure("Precision and recall", traces, "Sensitivity", "Precision", UNIT_RANGE)


def scores(results: Json) -> Json:
    traces = []
    for label in results["classes"]:
        scans = [scan for scan in results["scans"] if scan["class"] == label]
        traces.append(
            {
                "type": "box",
                "name": _plain(label),
                "y": [scan["score"] for scan in scans],
                "text": [_plain(scan["name"]) for scan in scans],
                "boxpoints": "all" if len(results["scans"]) <= 5000 else "outliers",
                "pointpos": 0,
                "jitter": 0.7,
                "marker": {"color": _colour(results, label), "size": 4},
                "line": {"width": 1},
                "showlegend": False,
            }
        )
    figure = _figure("Scores", traces, "Class", "Score")
    figure["layout"]["xaxis"]["type"] = "category"
    return figure


def profiles(results: Json) -> Json:
    traces = [
        _line(results, label, [index / (len(means) - 1) for index in range(len(means))], means)
        for label, means in results["profiles"].items()
    ]
    return _figure("Mean profile across slices", traces, "First to last slice", "Slice score")


def burden(results: Json, level: str) -> Json:
    lesions = results["lesions"][level]
    trace = {
        "mode": "markers",
        "x": lesions["areas"],
        "y": lesions["burdens"],
        "marker": {"color": COLOURS[1], "size": 6, "opacity": 0.7},
        "showlegend": False,
    }
    return _figure(f"Burden and lesion area of {level}", [trace], "Area (px)", "Burden (px)")


def _line(results: Json, label: str, x: list[float], y: list[float], shape: str = "linear") -> Json:
    line = {"color": _colour(results, label), "shape": shape}
    return {"mode": "lines", "name": _plain(label), "x": x, "y": y, "line": line}


def _colour(results: Json, label: str) -> str:
    if label in results["diseases"]:
        return COLOURS[list(results["diseases"]).index(label) % len(COLOURS)]
    return NORMAL_COLOUR if is_normal(label) else OVERALL_COLOUR


def _plain(text: str) -> str:
    """Plotly reads tags in its labels."""
    return escape(text, quote=False)


def _figure(title: str, traces: list[Json], x: str, y: str, axes: Json | None = None) -> Json:
    layout = {
        "xaxis": {"title": {"text": x}, "zeroline": False, **(axes or {})},
        "yaxis": {"title": {"text": y}, "zeroline": False, **(axes or {})},
        "showlegend": True,
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
        "margin": {"l": 60, "r": 15, "t": 50, "b": 50},
        "font": {"family": "system-ui, sans-serif"},
    }
    return {"title": title, "data": traces, "layout": layout}
