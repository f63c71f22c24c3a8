"""Graders' edits to a scan's layer lines and fovea, and the measurements that follow from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from django.db import transaction
from django.utils import timezone

from scoring.errors import InputError
from scoring.volume import USUAL_ROW_MM
from triage import audit
from triage.audit import Actor
from triage.core.locks import lock_scan
from triage.errors import Conflict
from triage.models import Action, Examination, MeasurementEdit, Scan, User
from triage.storage import examinations
from triage.worklist.visibility import Visibility, edit_for, examination_for, visibility_for

# Functions import `scoring.measurements` themselves, so that the web server starts without SciPy.
if TYPE_CHECKING:
    from scoring.measurements import Floats, Labels

DECIMALS = 2
RAISED_MM = 0.021
"""An epithelium this far above Bruch's membrane has something under it, as for the examiner."""
Lines = Sequence[Sequence[float | None]]
"""One slice's three lines, with None where they are not traced."""


@dataclass(frozen=True)
class Measurements:
    """The model's, with the newest edit that one user may see."""

    examination: Examination
    edit: MeasurementEdit | None

    @property
    def figures(self) -> Examination | MeasurementEdit:
        return self.edit or self.examination

    @property
    def lines(self) -> dict[str, Any]:
        return dict(self.edit.lines) if self.edit else {}

    @property
    def is_edited(self) -> bool:
        return bool(self.lines) or self.figures.fovea != self.examination.fovea

    @property
    def ids(self) -> dict[str, int | None]:
        return {"examination": self.examination.pk, "edit": self.edit.pk if self.edit else None}

    def layers(self) -> "Floats":
        return examinations.load_layers(self.examination, self.edit)

    def labels(self) -> "Labels":
        """What lies under the epithelium is outlined afresh wherever its two lines were moved."""
        labels = examinations.load_labels(self.examination)
        if not self.lines:
            return labels
        from scoring.measurements import Line, outline_under_epithelium

        least_rows = RAISED_MM / (self.examination.scan.row_mm or USUAL_ROW_MM)
        traced, edited = examinations.load_layers(self.examination), self.layers()
        for index in map(int, self.lines):
            moved = _moved(traced[index], edited[index])[Line.PIGMENT_EPITHELIUM :].any(0)
            redrawn = labels[index].copy()
            outline_under_epithelium(redrawn, edited[index], least_rows)
            labels[index][:, moved] = redrawn[:, moved]
        return labels


def measurements_for(user: User, scan: Scan, seen: Visibility) -> Measurements | None:
    examination = examination_for(scan, seen)
    return Measurements(examination, edit_for(user, scan, seen)) if examination else None


def add(
    grader: User,
    actor: Actor,
    scan: Scan,
    *,
    examination: int,
    follows: int | None = None,
    **changes: Any,
) -> Measurements:
    """`changes` has `lines` by slice, a `fovea`, or both. None restores the model's own."""
    from scoring import measurements

    if not (changes.get("lines") or "fovea" in changes):
        raise InputError("An edit needs `lines` or `fovea`.")
    ids = {"examination": examination, "edit": follows}
    before = _editable(grader, scan, ids)
    fovea = changes.get("fovea", before.figures.fovea) or before.examination.fovea
    if fovea and not (fovea[0] < scan.slices and fovea[1] < scan.columns):
        size = f"{scan.slices} slices of {scan.columns} columns"
        raise InputError(f"The fovea lies outside the scan, which has {size}.")
    edit = MeasurementEdit(scan=scan, examination=before.examination, grader=grader, fovea=fovea)
    edit.lines = _merged(before, changes.get("lines", {}))
    after = Measurements(before.examination, edit)
    edit.right_eye_thickness = measurements.etdrs_thickness(
        after.layers(), scan.spacing, fovea, "R", scan.slice_lines
    )
    edit.volumes_nl = before.examination.volumes_nl
    if edit.lines and edit.volumes_nl is not None:
        edit.volumes_nl = measurements.volumes_nl(after.labels(), scan.spacing)
    # Measuring takes too long to hold a lock, so the scan is checked again.
    with transaction.atomic():
        edit.scan = lock_scan(scan.pk)
        _editable(grader, edit.scan, ids)
        edit.created_at = timezone.now()  # Later than any result that was issued meanwhile.
        edit.save()
        audit.record(actor, Action.SCAN_EDIT, scan=edit.scan, edit=edit.pk)
    return after


def _editable(grader: User, scan: Scan, ids: Mapping[str, int | None]) -> Measurements:
    seen = visibility_for(grader, scan)
    if seen.blocked_reason:
        raise Conflict(seen.blocked_reason)
    if not seen.sees_model:
        raise Conflict("The model's lines are hidden until you have decided.")
    found = measurements_for(grader, scan, seen)
    if not found:
        raise Conflict("This scan has not been measured.")
    if found.ids != ids:
        raise Conflict("This scan was edited or measured again since you opened it. Check it.")
    return found


def _merged(before: Measurements, changes: Mapping[str, Lines | None]) -> dict[str, Any]:
    """The earlier edit's lines and these, without slices that are as the model traced them."""
    scan, merged = before.examination.scan, before.lines
    traced = examinations.load_layers(before.examination)
    for index, lines in changes.items():
        if index not in map(str, range(scan.slices)):
            raise InputError(f"Lines are on no slice: they run from 0 to {scan.slices - 1}.")
        merged.pop(index, None)
        if lines is None:
            continue
        if [len(line) for line in lines] != [scan.columns] * 3:
            raise InputError(f"Slice {index} needs 3 lines of {scan.columns} rows each.")
        rows = np.array(lines, float)
        moved = _moved(traced[int(index)], rows)
        if ((rows < 0) | (rows > scan.rows - 1))[moved].any():
            raise InputError(f"A line leaves slice {index}: rows run from 0 to {scan.rows - 1}.")
        if (np.fmax.accumulate(rows) - rows > 10**-DECIMALS)[:, moved.any(0)].any():
            raise InputError(f"Lines cross on slice {index}. Give them from the top down.")
        if moved.any():
            merged[index] = np.where(np.isnan(rows), np.array(None), rows.round(DECIMALS)).tolist()
    return merged


def _moved(before: "Floats", after: Any) -> Any:
    return ~np.isclose(before, after, rtol=0, atol=10**-DECIMALS, equal_nan=True)
