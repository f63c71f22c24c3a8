"""Detecting that an eye has changed since it was exported.

Stored digests are compared with the scan's current values, so code that changes a scan does not
have to withdraw exports itself.
"""

import hashlib
from collections.abc import Iterable, Sequence
from operator import attrgetter

from triage.models import Export, ExportedEye, MeasurementEdit, Scan

BATCH_ROWS = 2000
CAUSES = {
    ("withdrawn_at",): "scan {} was withdrawn or restored",
    ("superseded_by_id",): "scan {} was replaced by a fuller one",
    ("patient_id", "patient__identifier", "patient__name", "patient__birth_date"): (
        "the patient of scan {} was corrected"
    ),
    ("patient__held",): "the hold on the identity of scan {} has changed",
    ("eye", "acquired_date"): "the eye or date of scan {} was corrected",
    ("review_id",): "the decision on scan {} has changed",
    ("second_reading",): "the second reading of scan {} has changed",
    # `version` catches any change to the scan. The others give a more specific message.
    ("version",): "scan {} was reopened or otherwise changed",
}
FIELDS = [field for fields in CAUSES for field in fields]
_values_of = attrgetter(*(field.replace("__", ".") for field in FIELDS))


def note(export: Export, scans: Iterable[Scan]) -> None:
    """Record the eyes' current values. For an eye with several files, the first record stays."""
    eyes = (ExportedEye(export=export, scan=scan, facts=_facts(_values_of(scan))) for scan in scans)
    ExportedEye.objects.bulk_create(eyes, ignore_conflicts=True)


def change(export: Export) -> str | None:
    """A description of the first change since the export was made, if any."""
    edits = MeasurementEdit.objects.filter(created_at__gte=export.created_at)
    if edit := edits.filter(scan__in=export.eyes.values("scan")).first():
        return f"the measurements of scan {edit.scan_id} were edited"
    rows = export.eyes.order_by("scan_id").values_list(
        "scan_id", "facts", *(f"scan__{field}" for field in FIELDS)
    )
    last = 0
    while batch := list(rows.filter(scan__gt=last)[:BATCH_ROWS]):
        for last, noted, *values in batch:
            for cause, then, now in zip(CAUSES.values(), noted, _facts(values), strict=False):
                if then != now:
                    return cause.format(last)
    return None


def _facts(values: Sequence[object]) -> list[str]:
    """Digests, so that no name is copied."""
    remaining = iter(values)
    texts = (repr([str(next(remaining)) for _ in fields]) for fields in CAUSES)
    return [hashlib.blake2b(text.encode(), digest_size=6).hexdigest() for text in texts]
