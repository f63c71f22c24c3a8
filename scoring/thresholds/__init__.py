"""Thresholds from readers' decisions, with figures from leaving one patient out."""

from scoring.thresholds.calibration import Calibration, Cut, calibrate
from scoring.thresholds.curves import Curves, Workload, curves, workload
from scoring.thresholds.figures import Estimate, Figures, figures
from scoring.thresholds.reviews import Reviews
from scoring.thresholds.rules import Rule
from scoring.thresholds.table import read_reviews

__all__ = [
    "Calibration",
    "Curves",
    "Cut",
    "Estimate",
    "Figures",
    "Reviews",
    "Rule",
    "Workload",
    "calibrate",
    "curves",
    "figures",
    "read_reviews",
    "workload",
]
