"""Readers' marks on slices: checking, storing and rasterising them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.errors import InputError
from triage.models import Draft, Finding, Mark, Review, Scan, Tool
from triage.models.marks import FormerFinding

MOST_MARKS = 1000
FORMER_NAMES = {
    "detachment": {"finding": Finding.PIGMENT_EPITHELIAL_DETACHMENT.value},
    "membrane": {"finding": Finding.OTHER.value, "former_finding": FormerFinding.MEMBRANE.value},
}
"""API clients may still send these."""

Posted = Mapping[str, Any]
"""`slice`, `finding`, `tool`, and `box` for a box or else `runs`."""


def save(review: Review, marks: Sequence[Posted]) -> None:
    """Call in the decision's transaction. The decision ends its reader's draft."""
    Mark.objects.bulk_create(Mark(review=review, **one) for one in checked(review.scan, marks))
    Draft.objects.filter(scan=review.scan, reader=review.reader).delete()


def checked(scan: Scan, marks: Sequence[Posted]) -> list[dict[str, Any]]:
    if len(marks) > MOST_MARKS:
        raise InputError(f"A decision can have at most {MOST_MARKS:,} marks.")
    return [_checked(scan, mark, f"Mark {number}") for number, mark in enumerate(marks, 1)]


def as_data(review: Review) -> list[dict[str, Any]]:
    """In the shape that `save` takes."""
    rows = review.marks.order_by("pk").values(
        "slice", "finding", "tool", "box", "runs", "former_finding"
    )
    return [{key: value for key, value in row.items() if value != ""} for row in rows]


def diseased_slices(review_id: int | None) -> tuple[int, ...]:
    """An artefact is no sign of disease."""
    lesions = Mark.objects.filter(review=review_id).exclude(finding=Finding.ARTEFACT)
    return tuple(sorted(set(lesions.values_list("slice", flat=True))))


def rasterise(marks: Iterable[Mark], rows: int, columns: int) -> NDArray[np.bool_]:
    """The pixels that any of these marks covers. Give it marks of one slice."""
    mask = np.zeros((rows, columns), bool)
    for mark in marks:
        if mark.tool == Tool.BOX:
            x, y, width, height = mark.box
            mask[y : y + height, x : x + width] = True
        for row, start, length in mark.runs:
            mask[row, start : start + length] = True
    return mask


def _checked(scan: Scan, mark: Posted, name: str) -> dict[str, Any]:
    if not 0 <= mark["slice"] < scan.slices:
        raise InputError(f"{name} is on no slice: they run from 0 to {scan.slices - 1}.")
    box, runs = mark.get("box") or [], mark.get("runs") or []
    if mark["tool"] == Tool.BOX and (runs or not box):
        raise InputError(f"{name} is a box, so it needs `box` and no `runs`.")
    if mark["tool"] != Tool.BOX:
        if not runs or any(length < 1 for _, _, length in runs):
            raise InputError(f"{name} needs `runs`, each at least one pixel long.")
        box = _bounds(runs)
    x, y, width, height = box
    if not (0 <= x < x + width <= scan.columns and 0 <= y < y + height <= scan.rows):
        size = f"{scan.columns} columns and {scan.rows} rows"
        raise InputError(f"{name} is empty or leaves the slice, which has {size}.")
    return {"slice": mark["slice"], "tool": mark["tool"], "box": box, "runs": runs} | _finding(mark)


def _finding(mark: Posted) -> dict[str, str]:
    """A former name stays only until the reader names the finding."""
    former = mark.get("former_finding") if mark["finding"] == Finding.OTHER else None
    return FORMER_NAMES.get(former or mark["finding"], {"finding": mark["finding"]})


def _bounds(runs: list[list[int]]) -> list[int]:
    left, top = min(start for _, start, _ in runs), min(row for row, _, _ in runs)
    right = max(start + length for _, start, length in runs)
    return [left, top, right - left, max(row for row, _, _ in runs) + 1 - top]
