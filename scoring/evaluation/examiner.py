"""Results for findings, urgency and measurements, which were learned with disease labels."""

import re
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from scoring import metrics
from scoring.evaluation.collect import Scored
from scoring.evaluation.masks import UNNAMED
from scoring.evaluation.separation import Json, Point, separation
from scoring.examiner.release import examiner_digest
from scoring.findings import Finding, Outline
from scoring.volume import ZONES

WET_WORDS = {"cnv", "dme", "dmo", "wet", "namd"}
"""A class is wet if its folder's name has one of these."""

Classes = dict[str, list[Scored]]


def examiner_results(scans: list[Scored]) -> Json:
    classes: Classes = defaultdict(list)
    for scan in sorted(scans, key=lambda scan: scan.label):
        classes[scan.label].append(scan)
    return {
        "digest": examiner_digest(),
        "urgency": _urgency(classes),
        "findings": {finding: _finding(classes, finding) for finding in Finding},
        "measurements": {label: _measurements(members) for label, members in classes.items()},
        "thickness_against_device": _against_device(scans),
        "outlines": _outlines([scan.confusion for scan in scans if scan.confusion is not None]),
    }


def _shares(classes: Classes, holds: Callable[[Json], bool]) -> dict[str, float]:
    return {
        label: sum(holds(scan.examined) for scan in members) / len(members)
        for label, members in classes.items()
    }


def _urgency(classes: Classes) -> Json:
    words = {label: set(re.findall("[a-z]+", label.lower())) for label in classes}
    wet = [label for label in classes if words[label] & WET_WORDS]
    drusen = [label for label in classes if "drusen" in words[label] and label not in wet]

    def points(labels: list[str]) -> list[Point]:
        scans = (scan for label in labels for scan in classes[label])
        return [Point(scan.examined["urgency"], scan.patient) for scan in scans]

    return {
        "urgent": _shares(classes, lambda examined: examined["urgent"]),
        "wet_classes": wet,
        "wet_against_drusen": separation(points(wet), points(drusen)),
    }


def _finding(classes: Classes, finding: Finding) -> Json:
    normal = [scan for members in classes.values() for scan in members if scan.normal]

    def auc(diseased: list[Scored]) -> float:
        scans = diseased + normal
        confidences = [scan.examined["findings"][finding] for scan in scans]
        return metrics.curve(confidences, [not scan.normal for scan in scans]).auc

    return {
        "suspected": _shares(classes, lambda examined: finding in examined["suspected"]),
        "auc": {label: auc(own) for label, own in classes.items() if normal and not own[0].normal},
    }


def _measurements(scans: list[Scored]) -> Json:
    return {
        "fovea_found": sum(scan.examined["fovea"] is not None for scan in scans) / len(scans),
        "thickness": _ranges([scan.examined["thickness"] for scan in scans]),
        "volumes_nl": _ranges([scan.examined["volumes_nl"] for scan in scans]),
    }


def _ranges(measured: list[dict[str, float | None] | None]) -> Json:
    """Of each figure, over the scans that have it."""
    values = defaultdict(list)
    for figures in filter(None, measured):
        for name, value in figures.items():
            if value is not None:
                values[name].append(value)
    return {
        name: {"count": len(own), "median": float(np.median(own)), "range": [min(own), max(own)]}
        for name, own in values.items()
    }


def _against_device(scans: list[Scored]) -> Json:
    """Ours less the device's, in micrometres."""
    errors: dict[str, list[float]] = {zone: [] for zone in ZONES}
    for scan in scans:
        ours, theirs = (scan.examined[name] or {} for name in ("thickness", "device_thickness"))
        for zone in ZONES:
            if ours.get(zone) is not None and theirs.get(zone) is not None:
                errors[zone].append(ours[zone] - theirs[zone])
    errors["all"] = [error for own in errors.values() for error in own]
    return {
        zone: {
            "count": len(own),
            "bias": float(np.mean(own)),
            "mean_error": float(np.abs(own).mean()),
            "worst_error": float(np.abs(own).max()),
        }
        for zone, own in errors.items()
        if own
    }


def _outlines(confusions: list[NDArray[np.intp]]) -> Json:
    """Over all masked pixels together."""
    if not confusions:
        return {}
    counts = np.sum(confusions, axis=0)
    kinds: dict[str, list[int]] = {"any": [*Outline, UNNAMED]}
    # Masks of 0 and 1, or of 0 and 255, do not say what kind of lesion they mark.
    if counts[2:UNNAMED].any() and not counts[UNNAMED].any():
        kinds["fluid"] = [Outline.INTRARETINAL_FLUID, Outline.SUBRETINAL_FLUID]
        kinds |= {outline.name.lower(): [outline] for outline in Outline}
    results = {}
    for name, values in kinds.items():
        masked, outlined = int(counts[values].sum()), int(counts[:, values].sum())
        if masked or outlined:
            dice = 2 * int(counts[np.ix_(values, values)].sum()) / (masked + outlined)
            results[name] = {"masked": masked, "outlined": outlined, "dice": dice}
    return results
