"""The figures of one comparison: some diseased scans or slices against normal ones."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from scoring import metrics

Json = dict[str, Any]
SENSITIVITIES = (0.95, 0.99, 1.0)


class Point(NamedTuple):
    score: float
    patient: int


def separation(diseased: Sequence[Point], normal: Sequence[Point]) -> Json | None:
    """None unless there are both."""
    if not diseased or not normal:
        return None
    scores, patients = zip(*diseased, *normal, strict=True)
    truth = np.arange(len(scores)) < len(diseased)
    curve = metrics.curve(scores, truth)
    auc_interval, ap_interval = metrics.bootstrap(scores, truth, patients) or (None, None)
    return {
        "diseased": len(diseased),
        "normal": len(normal),
        "auc": curve.auc,
        "auc_interval": auc_interval,
        "ap": curve.average_precision,
        "ap_interval": ap_interval,
        "false_positives": [_operating_point(curve, target) for target in SENSITIVITIES],
        "curve": _corners(curve),
    }


def _operating_point(curve: metrics.Curve, sensitivity: float) -> Json:
    index = curve.first_reaching(sensitivity)
    return {
        "sensitivity": sensitivity,
        "threshold": float(curve.thresholds[index]),
        "count": int(curve.false_positives[index]),
        "rate": curve.false_positive_rate_at(sensitivity),
    }


def _corners(curve: metrics.Curve) -> Json:
    """Points inside a run of normal scans change neither curve, and are left out."""
    caught = np.diff(curve.true_positives, prepend=0) > 0
    kept = caught | np.append(caught[1:], True)
    return {
        "threshold": curve.thresholds[kept].tolist(),
        "sensitivity": curve.sensitivity[kept].tolist(),
        "false_positive_rate": curve.false_positive_rate[kept].tolist(),
        "precision": curve.precision[kept].tolist(),
    }
