"""What Heidelberg's raw formats share: linear intensities and Windows dates."""

from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from scoring.volume import Pixels

DEVICE = "Heidelberg Spectralis"
NO_DATA = 1e38
# The curve that gives the grey levels of HEYEX's own exports, which models are fitted on.
FLOOR, LOG_BLACK, LOG_RANGE = 2.44e-4, -8.3, 8.285


def to_grey(intensities: NDArray[np.float32]) -> Pixels:
    values = np.where(intensities < NO_DATA, intensities, np.float32(0))  # also drops NaN
    np.clip(values, 0, 1, out=values)
    values += FLOOR
    np.log(values, out=values)
    values *= 255 / LOG_RANGE
    values += 0.5 - LOG_BLACK * 255 / LOG_RANGE
    return np.clip(values, 0, 255, out=values).astype(np.uint8)


def from_days(days: float) -> datetime | None:
    """Local time. Below 2 it is the zero of an unset field, or a stray bit."""
    return datetime(1899, 12, 30) + timedelta(days) if 2 <= days < 100_000 else None


def from_ticks(ticks: int) -> datetime | None:
    """UTC."""
    seconds = ticks // 10**7
    return datetime(1601, 1, 1) + timedelta(seconds=seconds) if 1e10 < seconds < 2e10 else None


def wall_clock(visit_days: float, scan_ticks: int) -> datetime | None:
    """The visit has local time and the scan only UTC, whose date may be another."""
    visit, scan = from_days(visit_days), from_ticks(scan_ticks)
    if visit and (not scan or abs(scan - visit) < timedelta(days=2)):
        return visit.replace(microsecond=0)
    return scan
