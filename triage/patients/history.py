"""One patient's scans over time."""

from django.db.models import F, QuerySet

from triage.models import IN_USE, Patient, Scan


def scans_of(patient: Patient) -> QuerySet[Scan]:
    """The newest first, and those with no date last."""
    newest = (F(field).desc(nulls_last=True) for field in ("acquired_date", "acquired_time"))
    return patient.scans.filter(IN_USE).defer("slice_lines").order_by(*newest, "-pk")


def burden_mm2(scan: Scan) -> float | None:
    """The abnormal area summed over slices, where the file gives the size of a pixel."""
    if scan.score and scan.row_mm and scan.column_mm:
        return scan.score.burden * scan.row_mm * scan.column_mm
    return None
