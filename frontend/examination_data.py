"""What the viewer shows of an examination: findings, figures, lines and outlines."""

from base64 import b64encode
from typing import Any

import numpy as np
from django.template.loader import render_to_string
from numpy.typing import NDArray

from scoring.assessment import Band
from scoring.findings import Finding, Outline
from triage.grading.edits import Measurements
from triage.models import Examination, Scan
from triage.storage import images
from triage.worklist.visibility import Visibility, examination_for

THRESHOLD = 0.5
"""That of `scoring.examination`, whose import would make the first slice wait for SciPy."""
ZONES = {
    "C0": "Centre",
    **{
        f"{side[0].upper()}{number}": f"{ring} {side}"
        for number, ring in enumerate(("Inner", "Outer"), 1)
        for side in ("superior", "nasal", "inferior", "temporal")
    },
}


def opening_slice(scan: Scan, seen: Visibility) -> int:
    """The most telling slice, or else the fovea's. Neither may give a hidden opinion away."""
    middle = scan.slices // 2
    if not seen.sees_model:
        return middle
    score, examination = scan.score, examination_for(scan, seen)
    if examination and (telling := _telling_slices(examination)):
        # Confidences saturate across a lesion, so the score finds its heart.
        return max(telling, key=lambda index: score.slice_scores[index] if score else 0)
    if score and (score.reason or not scan.threshold or score.value >= scan.threshold.borderline):
        return score.worst_slice
    return int(examination.fovea[0]) if examination and examination.fovea else middle


def suspected_slices(examination: Examination | None) -> set[int]:
    if not examination or not (examination.suspected or examination.urgent):
        return set()
    return _passing(np.column_stack([examination.slice_findings, examination.slice_urgencies]))


def _telling_slices(examination: Examination) -> list[int]:
    """Those that make the eye urgent, or else those with its likeliest finding."""
    if examination.urgent:
        return sorted(_passing(np.array(examination.slice_urgencies)[:, None]))
    columns = [list(Finding).index(name) for name in examination.suspected[:1]]
    return sorted(_passing(np.array(examination.slice_findings)[:, columns]))


def _passing(confidences: NDArray[np.float64]) -> set[int]:
    return set(np.flatnonzero((confidences >= THRESHOLD).any(1)).tolist())


def findings(scan: Scan, examination: Examination | None) -> dict[str, object]:
    """For `summary.html`."""
    if not examination:
        return {}
    named = [(Finding(name).label, examination.findings[name]) for name in examination.suspected]
    return {
        "examination": examination,
        "suspected": named,
        "is_unclassified": not named and (scan.band == Band.FLAGGED or examination.urgent),
    }


def figures(scan: Scan, found: Measurements | None) -> dict[str, object]:
    """For `measurements.html`. The device's own figures are no part of the model's opinion."""
    edit = found.edit if found and found.is_edited else None
    sources = {
        "Edited": edit and edit.thickness,
        "Model": found and found.examination.thickness,
        "Device": scan.device_thickness,
    }
    shown = edit or (found and found.examination)
    volumes = (shown and shown.volumes_nl) or {}
    return {
        "figures": shown,
        "edit": edit,
        "zones": ZONES,
        "thickness_rows": {
            name: [zones.get(zone) for zone in ZONES]
            for name, zones in sources.items()
            if zones and any(value is not None for value in zones.values())
        },
        "volumes": [(one.label, volumes[one]) for one in Finding if volumes.get(one)],
    }


def drawn(scan: Scan, seen: Visibility, found: Measurements) -> dict[str, Any]:
    """Lines, outlines and figures in one answer, so that they are always of the same edit."""
    # Imported here so that the web server starts without SciPy.
    from scoring.measurements import thickness_map

    layers = found.layers()
    thickness = thickness_map(layers, scan.spacing)
    context = {"scan": scan, "visibility": seen, **figures(scan, found)}
    return {
        **found.ids,
        "fovea": found.figures.fovea,
        "thickness": found.figures.thickness,
        "edited": sorted(map(int, found.lines)),
        "layers": _base64(layers.astype("<f4")),
        "map": None if thickness is None else _base64(images.thickness_levels(thickness)),
        "outlines": [_outlines(labels) for labels in found.labels()],
        "html": render_to_string("frontend/scan/measurements.html", context),
    }


def _base64(array: NDArray[Any]) -> str:
    return b64encode(array.tobytes()).decode()


def _outlines(labels: NDArray[np.uint8]) -> dict[int, list[list[int]]]:
    """Each outline's runs: row, first column and length."""
    outlined = np.flatnonzero(labels.max(1))
    found = {}
    for outline in Outline if outlined.size else ():
        edges = np.diff(labels[outlined] == outline.value, prepend=False, append=False)
        rows, columns = np.nonzero(edges)
        if rows.size:
            runs = outlined[rows[::2]], columns[::2], columns[1::2] - columns[::2]
            found[outline.value] = np.column_stack(runs).tolist()
    return found
