"""A small scan with an examination whose lines and outlines the test knows."""

from types import SimpleNamespace

import numpy as np

from scoring import measurements
from scoring.findings import Outline
from tests.support.factories import make_scan
from triage.storage import examinations

SLICES, ROWS, COLUMNS = 25, 100, 60
FOVEA = [12, 30]
LAYERS = np.broadcast_to(np.float32([[10], [68], [70]]), (SLICES, 3, COLUMNS)).copy()
LAYERS[0, :, :5] = np.nan
LABELS = np.zeros((SLICES, ROWS, COLUMNS), np.uint8)
LABELS[3, 20:22, 50:] = Outline.INTRARETINAL_FLUID
GEOMETRY = {
    **{"slices": SLICES, "rows": ROWS, "columns": COLUMNS, "eye": "R"},
    **{"row_mm": 0.005, "column_mm": 0.1, "slice_mm": 0.25},
}


def save_file(examination):
    """As much of LAYERS and LABELS as its scan has room for."""
    scan = examination.scan
    evidence = SimpleNamespace(features=np.zeros((scan.slices, 1), np.float16), gap_mm=0.25)
    result = {
        "digest": examination.examiner,
        "layers": LAYERS[: scan.slices, :, : scan.columns],
        "labels": LABELS[: scan.slices, : scan.rows, : scan.columns],
    }
    examinations.save(examination.scan_id, SimpleNamespace(evidence=evidence, **result))


def measured_scan(site, score=1, found=None, **fields):
    scan = make_scan(site, score, found={"fovea": FOVEA, **(found or {})}, **GEOMETRY | fields)
    scan.examinations.update(
        right_eye_thickness=measurements.etdrs_thickness(LAYERS, scan.spacing, FOVEA, "R"),
        volumes_nl=measurements.volumes_nl(LABELS, scan.spacing),
    )
    scan.refresh_from_db()
    save_file(scan.examination)
    return scan
