"""Scans, labels and marks for research, with nothing that names or dates a patient.

Every file is written afresh from pixels and a fixed list of values. No original, header or free
text is copied, so there is nothing to scrub.
"""

import hmac
import io
import secrets
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from django.conf import settings
from django.db.models import Min

from scoring.heyex_writer import write_export
from scoring.volume import Eye, Identity, Volume
from triage import audit, storage
from triage.audit import Actor
from triage.grading import marks
from triage.grading.edits import Measurements
from triage.models import IN_USE, Action, Decision, Finding, Mark, Scan, SecondReading
from triage.reports import figures, tables
from triage.reports.coco import Coco
from triage.reports.download import Download, Member, tar
from triage.reports.period import Period, one_by_one, unless_erased
from triage.storage import examinations, images

FOLDERS = {
    Decision.NORMAL.value: "scans/NORMAL",
    Decision.ABNORMAL.value: "scans/ABNORMAL",
    # `evaluate` takes every class but NORMAL for a disease.
    Decision.UNGRADABLE.value: "ungradable",
}
COLUMNS = (
    *("path", "patient", "eye", "day", "device", "slices", "decision", "outcome", "reason"),
    *("read_probability", "marks"),
    *figures.COLUMNS,
)


@dataclass(frozen=True)
class Pseudonyms:
    """Under a key that is thrown away, so that nobody can reverse them or join two exports."""

    key: bytes = field(default_factory=secrets.token_bytes)

    def of(self, kind: str, value: object) -> str:
        return f"{kind}-{hmac.digest(self.key, f'{kind} {value}'.encode(), 'sha256')[:8].hex()}"


def for_period(actor: Actor, period: Period) -> Download:
    period.record(actor, Action.RESEARCH_EXPORT)
    members = ((f"research/{name}", file) for name, file in _members(actor, period))
    return Download("research.tar", tar(members))


def _members(actor: Actor, period: Period) -> Iterator[Member]:
    # A decision that awaits a second reading is no label yet, and a blind reader may be asking.
    final = Scan.objects.filter(IN_USE, is_open=False, review__isnull=False)
    scans = period.received(final.exclude(second_reading=SecondReading.WANTED))
    names, spare = Pseudonyms(), settings.HOME / "tmp"
    with (
        tempfile.TemporaryFile(dir=spare) as labels,
        tempfile.TemporaryFile(dir=spare) as images,
        tempfile.TemporaryFile(dir=spare) as annotations,
    ):
        coco = Coco(images, annotations)
        labels.write(tables.csv_lines([COLUMNS]))
        for scan in one_by_one(scans.select_related("review", "score__model")):
            assert scan.review
            place = f"{FOLDERS[scan.review.decision]}/{names.of('scan', scan.pk)}"
            if not (loaded := unless_erased(scan, partial(_load, place, names))):
                continue
            files, traced, drawn, label = loaded
            audit.record(actor, Action.RESEARCH_EXPORT, scan=scan)
            yield from ((f"{place}/{name}", io.BytesIO(data)) for name, data in files.items())
            if traced:
                yield f"measurements/{names.of('scan', scan.pk)}.npz", io.BytesIO(traced)
            if scan.review.decision == Decision.ABNORMAL:
                yield from _masks(scan, drawn, place.replace("scans/", "masks/"))
            coco.add(scan, [f"{place}/{name}" for name in files if name.endswith(".tif")], drawn)
            labels.write(tables.csv_lines([label]))
        yield "coco.json", coco.finish()
        yield "labels.csv", labels


def _load(
    place: str, names: Pseudonyms, scan: Scan
) -> tuple[dict[str, bytes], bytes | None, list[Mark], tables.Row]:
    """All that is stored of a scan, read before any of it is sent."""
    assert scan.review
    drawn = list(scan.review.marks.order_by("pk"))
    measured = figures.of_scan(scan)
    label = (*_label(scan, place, names, len(drawn)), *figures.row(measured))
    return _export(scan, names), _traced(measured) if measured else None, drawn, label


def _traced(measured: figures.Figures) -> bytes:
    """The model's lines, outlines and fovea, and beside them any grader's edit."""
    examination, edit = measured.examination, measured.edit
    arrays: dict[str, Any] = {
        "model_layers": examinations.load_layers(examination),
        "model_labels": examinations.load_labels(examination),
        "model_fovea": examination.fovea,
        "grader_layers": edit and Measurements(examination, edit).layers(),
        "grader_labels": edit and Measurements(examination, edit).labels(),
        "grader_fovea": edit and edit.fovea,
    }
    file = io.BytesIO()
    np.savez_compressed(file, **{name: one for name, one in arrays.items() if one is not None})
    return file.getvalue()


def _export(scan: Scan, names: Pseudonyms) -> dict[str, bytes]:
    """In slice order. The fundus image is left out, since its vessels identify a person."""
    volume = Volume(
        storage.load_stack(storage.pixels_name(scan.pixels_checksum)),
        spacing=scan.spacing,
        identity=Identity(names.of("patient", scan.patient_id)),
        eye=cast(Eye, scan.eye) or None,
        device=names.of("device", scan.device),
        non_macular=scan.non_macular,
    )
    with tempfile.TemporaryDirectory(dir=settings.HOME / "tmp") as folder:
        write_export(volume, Path(folder))
        return {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}


def _masks(scan: Scan, drawn: list[Mark], place: str) -> Iterator[Member]:
    """An eye with no lesion marked gets none: an empty mask would say that it has no lesion."""
    if lesions := [mark for mark in drawn if mark.finding != Finding.ARTEFACT]:
        for index in range(scan.slices):
            own = (mark for mark in lesions if mark.slice == index)
            mask = marks.rasterise(own, scan.rows, scan.columns).astype(np.uint8) * np.uint8(255)
            yield f"{place}/{index:04}.png", io.BytesIO(images.grey_png(mask))


def _label(scan: Scan, place: str, names: Pseudonyms, drawn: int) -> tables.Row:
    assert scan.review
    theirs = Scan.objects.filter(IN_USE, patient=scan.patient_id)
    first = theirs.aggregate(day=Min("acquired_date"))["day"]
    return (
        place,
        names.of("patient", scan.patient_id),
        scan.eye,
        (scan.acquired_date - first).days if scan.acquired_date and first else None,
        names.of("device", scan.device),
        scan.slices,
        scan.review.decision,
        scan.review.outcome,
        scan.review.reason,
        scan.review.read_probability,
        drawn,
    )
