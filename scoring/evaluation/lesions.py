"""Results by lesion size, for scans that have masks."""

from dataclasses import dataclass, fields

import numpy as np

from scoring import metrics
from scoring.assessment import Band
from scoring.detectors.manifest import Manifest
from scoring.evaluation.collect import Scored
from scoring.evaluation.masks import HeatFit
from scoring.evaluation.separation import Json, Point, separation

SIZES = ("small", "medium", "large")


@dataclass(frozen=True)
class _Unit:
    """A scan, or one slice of it."""

    point: Point
    burden: float
    area: int
    flagged: bool
    heat_fits: tuple[HeatFit | None, ...]


def lesion_results(scans: list[Scored], manifest: Manifest) -> Json:
    known = [scan for scan in scans if scan.normal or scan.lesion_areas is not None]
    slices = [unit for scan in known for unit in _slices(scan, manifest)]
    whole = [(scan.normal, _whole(scan)) for scan in known]
    return {
        "without_mask": [s.name for s in scans if not s.normal and s.lesion_areas is None],
        "scans": _by_size(
            [unit for _, unit in whole if unit.area], [unit for normal, unit in whole if normal]
        ),
        "slices": _by_size(
            [unit for unit in slices if unit.area], [unit for unit in slices if not unit.area]
        ),
    }


def _whole(scan: Scored) -> _Unit:
    assessment = scan.assessment
    return _Unit(
        Point(assessment.score, scan.patient),
        assessment.burden,
        sum(scan.lesion_areas or ()),
        scan.band_by_score == Band.FLAGGED,
        scan.heat_fits,
    )


def _slices(scan: Scored, manifest: Manifest) -> list[_Unit]:
    assessment = scan.assessment
    return [
        _Unit(
            Point(score, scan.patient),
            assessment.slice_burdens[index],
            scan.lesion_areas[index] if scan.lesion_areas else 0,
            manifest.bscan_thresholds.band(score, gradable=not assessment.slice_faults[index])
            == Band.FLAGGED,
            scan.heat_fits[index : index + 1],
        )
        for index, score in enumerate(assessment.slice_scores)
    ]


def _by_size(lesions: list[_Unit], clear: list[_Unit]) -> Json | None:
    if not lesions:
        return None
    areas, burdens = [unit.area for unit in lesions], [unit.burden for unit in lesions]
    spearman, pearson = metrics.correlations(burdens, areas) or (None, None)
    groups: dict[str, list[_Unit]] = {size: [] for size in SIZES}
    for unit, tercile in zip(lesions, metrics.terciles(areas), strict=True):
        groups[SIZES[tercile]].append(unit)
    return {
        "spearman": spearman,
        "pearson": pearson,
        "areas": areas,
        "burdens": burdens,
        "sizes": {
            size: _group(units, clear)
            for size, units in (groups | {"all": lesions}).items()
            if units
        },
    }


def _group(lesions: list[_Unit], clear: list[_Unit]) -> Json:
    fits = [fit for unit in lesions for fit in unit.heat_fits if fit]
    return {
        "count": len(lesions),
        "area_range": [min(unit.area for unit in lesions), max(unit.area for unit in lesions)],
        "flagged": sum(unit.flagged for unit in lesions) / len(lesions),
        "separation": separation([unit.point for unit in lesions], [unit.point for unit in clear]),
        "heat": {
            name: float(np.mean([getattr(fit, name) for fit in fits])) if fits else None
            for name in (field.name for field in fields(HeatFit))
        },
    }
