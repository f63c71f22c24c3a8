"""Checking each stored file against what the database says of it."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from django.conf import settings
from django.db.models import QuerySet

from triage import bundles, storage
from triage.models import ReceivedObject, Scan, Score, ScoringModel, Upload

BATCH_ROWS = 1000


class Stored(NamedTuple):
    what: str
    path: Path
    is_whole: Callable[[Path], bool]
    row: QuerySet[Any]
    """Empty if the file has rightly gone since it was listed."""

    def fault(self) -> str | None:
        try:
            if self.is_whole(self.path):
                return None
        # Damage makes decoders raise almost anything.
        except Exception as error:
            state = "unreadable" if isinstance(error, PermissionError) else "damaged"
        else:
            state = "damaged"
        if not self.row.exists():
            return None
        state = state if self.path.exists() else "missing"
        return f"{self.what} is {state}: {self.path.relative_to(settings.HOME)}"


def stored_files() -> Iterator[Stored]:
    for row, pk, checksum in _each(Upload.objects.filter(is_erased=False), "checksum"):
        path = storage.original_path(checksum)
        yield Stored(f"The original of upload {pk}", path, _has_its_name, row)
    for row, pk, *sums in _each(Scan.objects.all(), "pixels_checksum", "localizer_checksum"):
        for what, checksum in zip(("volume", "localizer"), sums, strict=True):
            if checksum:
                path = storage.pixels_path(checksum)
                yield Stored(f"The {what} of scan {pk}", path, _has_its_pixels, row)
    models = ScoringModel.objects.in_bulk()
    for row, _, scan, model, slices in _each(Score.objects.all(), "scan", "model", "scan__slices"):
        score = Score(scan_id=scan, model=models.get(model) or ScoringModel.objects.get(pk=model))
        is_whole = partial(_has_its_slices, slices=slices)
        yield Stored(f"The heatmap of scan {scan}", storage.maps_path(score), is_whole, row)
    for row, pk, name in _each(ReceivedObject.objects.filter(upload=None), "file"):
        yield Stored(f"Received DICOM object {pk}", storage.spool_path(name), _has_its_name, row)
    for row, pk, digest in _each(ScoringModel.objects.all(), "digest"):
        yield Stored(f"Model {pk}", bundles.path(digest), _is_that_model, row)


def _each(rows: QuerySet[Any], *fields: str) -> Iterator[tuple[Any, ...]]:
    """In batches, so that memory stays flat and no snapshot stays open."""
    ordered, last = rows.order_by("pk").values_list("pk", *fields), 0
    while batch := list(ordered.filter(pk__gt=last)[:BATCH_ROWS]):
        yield from ((rows.filter(pk=values[0]), *values) for values in batch)
        last = batch[-1][0]


def _has_its_name(path: Path) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == path.stem


def _has_its_pixels(path: Path) -> bool:
    return storage.pixels_checksum(storage.load_stack(path)) == path.stem


def _has_its_slices(path: Path, slices: int) -> bool:
    """Heatmaps have no digest, only the zip's own checksums."""
    with ZipFile(path) as stack:
        numbers = [name.partition(".")[0] for name in stack.namelist()]
        return numbers == [str(index) for index in range(slices)] and stack.testzip() is None


def _is_that_model(path: Path) -> bool:
    # Imported late, because it loads torch.
    from scoring.detectors.bundle import open_bundle

    return open_bundle(path).digest == path.name
