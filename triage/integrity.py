"""Checking each stored file against what the database says of it."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from django.db.models import QuerySet

from triage import bundles, storage
from triage.errors import StoreUnavailable
from triage.models import ReceivedObject, Scan, Score, ScoringModel, Upload
from triage.stores.base import CHUNK_BYTES

BATCH_ROWS = 1000


class Stored(NamedTuple):
    what: str
    name: str
    """A model's is that of its folder, and ends with a slash."""
    is_whole: Callable[[str], bool]
    is_listed: Callable[[], bool]
    """False if the file has rightly gone since it was listed."""

    def names(self) -> list[str]:
        return storage.names(self.name) if self.name.endswith("/") else [self.name]

    def fault(self) -> str | None:
        state = self.state()
        return self.describe(state) if state and self.is_listed() else None

    def describe(self, state: str) -> str:
        return f"{self.what} is {state}: {self.name}"

    def state(self) -> str | None:
        """None if it is whole. Raises StoreUnavailable if there is no telling."""
        state = "damaged"
        try:
            if self.is_whole(self.name):
                return None
        except StoreUnavailable:
            raise
        except FileNotFoundError:
            state = "missing"
        except PermissionError:
            state = "unreadable"
        # Damage makes decoders raise almost anything.
        except Exception:
            pass
        return state


def stored_files() -> Iterator[Stored]:
    """A backup copies these, also before migrating, and needs the short-lived ones first."""
    for row, pk, file in _each(ReceivedObject.objects.filter(upload=None), "file"):
        yield Stored(f"Received DICOM object {pk}", storage.spool_name(file), _has_its_name, row)
    for row, pk, checksum in _each(Upload.objects.filter(is_erased=False), "checksum"):
        name = storage.original_name(checksum)
        yield Stored(f"The original of upload {pk}", name, _has_its_name, row)
    for row, pk, *sums in _each(Scan.objects.all(), "pixels_checksum", "localizer_checksum"):
        for what, checksum in zip(("volume", "localizer"), sums, strict=True):
            if checksum:
                name = storage.pixels_name(checksum)
                yield Stored(f"The {what} of scan {pk}", name, _has_its_pixels, row)
    models = ScoringModel.objects.in_bulk()
    for row, _, scan, model, slices in _each(Score.objects.all(), "scan", "model", "scan__slices"):
        score = Score(scan_id=scan, model=models.get(model) or ScoringModel.objects.get(pk=model))
        is_whole = partial(_has_its_slices, slices=slices)
        yield Stored(f"The heatmap of scan {scan}", storage.maps_name(score), is_whole, row)
    for row, pk, digest in _each(ScoringModel.objects.all(), "digest"):
        yield Stored(f"Model {pk}", bundles.name(digest), _is_that_model, row)


def _each(rows: QuerySet[Any], *fields: str) -> Iterator[tuple[Any, ...]]:
    """In batches, so that memory stays flat and no snapshot stays open."""
    ordered, last = rows.order_by("pk").values_list("pk", *fields), 0
    while batch := list(ordered.filter(pk__gt=last)[:BATCH_ROWS]):
        yield from ((partial(_is_among, rows, values[0]), *values) for values in batch)
        last = batch[-1][0]


def _is_among(rows: QuerySet[Any], pk: int) -> bool:
    return rows.filter(pk=pk).exists()


def _has_its_name(name: str) -> bool:
    digest = hashlib.sha256()
    with storage.open(name) as file:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest() == PurePosixPath(name).stem


def _has_its_pixels(name: str) -> bool:
    return storage.pixels_checksum(storage.load_stack(name)) == PurePosixPath(name).stem


def _has_its_slices(name: str, slices: int) -> bool:
    """Heatmaps have no digest, only the zip's own checksums."""
    with storage.open_zip(name) as stack:
        numbers = [member.partition(".")[0] for member in stack.namelist()]
        return numbers == [str(index) for index in range(slices)] and stack.testzip() is None


def _is_that_model(name: str) -> bool:
    return bundles.is_whole(PurePosixPath(name).name)
