"""Every kind of file that a row names. Backup, `verify` and erasure all walk this table."""

import hashlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from django.db.models import QuerySet

from triage import storage
from triage.models import Examination, ReceivedObject, Scan, Score, ScoringModel, Upload
from triage.storage import bundles, examinations
from triage.storage.backends.base import CHUNK_BYTES


class FileKind(NamedTuple):
    what: str
    """For a message, with a place for the value of `number`."""
    rows: QuerySet[Any]
    """Those that have such a file."""
    fields: tuple[str, ...]
    name: Callable[..., str]
    """From the fields' values."""
    is_whole: Callable[..., bool]
    """From the name and the values of `facts`."""
    facts: tuple[str, ...] = ()
    number: str = "pk"
    pool: str = ""
    """Set if it is stored by content, so that rows share it. Its one field is the checksum."""
    prefix: Callable[[int], str] | None = None
    """Set if the file is written before its row exists: gives a scan's file name prefix."""


def _matches_checksum(name: str) -> bool:
    digest = hashlib.sha256()
    with storage.open(name) as file:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest() == PurePosixPath(name).stem


def _matches_pixels(name: str) -> bool:
    return storage.pixels_checksum(storage.load_stack(name)) == PurePosixPath(name).stem


def _has_all_slices(name: str, slices: int) -> bool:
    """Heatmaps have no digest, only the zip's own checksums."""
    with storage.open_zip(name) as stack:
        numbers = [member.partition(".")[0] for member in stack.namelist()]
        return numbers == [str(index) for index in range(slices)] and stack.testzip() is None


def _matches_digest(name: str) -> bool:
    return bundles.is_whole(PurePosixPath(name).name)


def _pixels(what: str, field: str) -> FileKind:
    rows = Scan.objects.exclude(**{field: ""})
    return FileKind(what, rows, (field,), storage.pixels_name, _matches_pixels, pool="pixels")


# A backup needs the short-lived ones first. It also runs before migrating.
KINDS = (
    FileKind(
        "Received DICOM object {}",
        ReceivedObject.objects.filter(upload=None),
        ("file",),
        storage.spool_name,
        _matches_checksum,
    ),
    FileKind(
        "The original of upload {}",
        Upload.objects.filter(is_erased=False),
        ("checksum",),
        storage.original_name,
        _matches_checksum,
        pool="originals",
    ),
    _pixels("The volume of scan {}", "pixels_checksum"),
    _pixels("The localizer of scan {}", "localizer_checksum"),
    FileKind(
        "The heatmap of scan {}",
        Score.objects.all(),
        ("scan", "model__digest"),
        storage.maps_name_for,
        _has_all_slices,
        facts=("scan__slices",),
        number="scan",
        prefix=storage.maps_prefix,
    ),
    FileKind(
        "The examination of scan {}",
        Examination.objects.all(),
        ("scan", "examiner"),
        examinations.name_for,
        examinations.is_whole,
        facts=("scan__slices",),
        number="scan",
        prefix=examinations.prefix,
    ),
    FileKind("Model {}", ScoringModel.objects.all(), ("digest",), bundles.name, _matches_digest),
)
