"""Received objects wait here, safely stored, until their study can go in as one upload."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import IO
from uuid import UUID, uuid4

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from triage import storage
from triage.audit import Actor
from triage.intake import decoding, pipeline, sandbox, uploads
from triage.intake.dicom.describing import describe
from triage.models import Completeness, Job, Priority, ReceivedObject, Site

LOCALIZER_SECONDS = 3
PATIENCE = 10
"""How many settling times a series waits for an interrupted sender to resume."""


def store(site: Site, sender: str, association: UUID, path: Path) -> bool:
    """When this returns, a crash cannot lose the object. False if it may be a damaged slice."""
    try:
        described = list(sandbox.run(decoding.limits(), describe, path))
    except sandbox.OverLimitError:
        described = []
    storage.check_once()
    with path.open("rb") as file:
        name, _ = storage.save_original(
            file, lambda digest: storage.spool_name(f"{digest}.{uuid4().hex}")
        )
    ReceivedObject.objects.create(
        site=site, sender=sender, association=association, file=name, **next(iter(described), {})
    )
    return bool(described)


def release(association: UUID) -> None:
    ReceivedObject.objects.filter(association=association, upload=None).update(released=True)


def gather(healthy_associations: Collection[UUID], listening_since: datetime) -> None:
    """Upload each study that has stopped arriving. Healthy associations are open and fault-free."""
    studies = defaultdict(list)
    for row in ReceivedObject.objects.filter(upload=None).select_related("site").order_by("pk"):
        # Objects that name no study are known to belong together only by their association.
        studies[row.site_id, row.study_uid or row.association].append(row)
    for rows in studies.values():
        quiet = timezone.now() - max(rows[-1].received_at, listening_since)
        if quiet >= timedelta(seconds=_wait(rows)):
            _hand_over(rows, healthy_associations)


def remove_leftovers() -> None:
    """Delete spooled files that a crash left without a waiting row."""
    storage.check()
    waiting = set(ReceivedObject.objects.filter(upload=None).values_list("file", flat=True))
    for name in storage.names(storage.spool_name(""), older_than=3600):
        if name.rpartition("/")[2] not in waiting:
            storage.delete(name)


def _last_slices(rows: list[ReceivedObject]) -> Collection[ReceivedObject]:
    return {row.series_uid: row for row in rows if row.is_slice}.values()


def _wait(rows: list[ReceivedObject]) -> float:
    settle: float = settings.SETTLE_SECONDS
    if not all(row.released for row in _last_slices(rows)):
        return settle * PATIENCE
    is_whole = rows[-1].released and not _last_slices(rows)
    return min(settle, LOCALIZER_SECONDS) if is_whole else settle


def _hand_over(rows: list[ReceivedObject], healthy_associations: Collection[UUID]) -> None:
    last = rows[-1]
    # The reader refuses a series that is short of its count.
    doubts = {
        row.series_uid: Completeness.INTERRUPTED
        for row in _last_slices(rows)
        if not (row.is_counted or row.released or row.association in healthy_associations)
    }
    members = {
        # A slice that is sent again replaces the earlier one, perhaps in another compression.
        row.slot if row.is_slice else row.file.partition(".")[0]: row
        for row in [*_sent_before(rows), *rows]
    }
    upload = uploads.receive(
        Actor(f"(DICOM {last.sender})"),
        last.site,
        {_member(row): partial(_open, row) for row in members.values()},
        f"DICOM study, {len(members)} object{'s' * (len(members) > 1)}",
        completeness=doubts,
        batch="received" if _is_flooding(last.sender) else "",
    )
    kept = {row.pk for row in members.values()}
    for start in range(0, len(rows), 500):
        ids = {row.pk for row in rows[start : start + 500]}
        ReceivedObject.objects.filter(pk__in=ids & kept).update(upload=upload)
        ReceivedObject.objects.filter(pk__in=ids - kept).delete()
    for row in rows:
        storage.delete(storage.spool_name(row.file))


def _is_flooding(sender: str) -> bool:
    """An archive that pushes a whole study must not hold up the clinic."""
    source = f"DICOM {sender}"
    own = Q(upload__source=source) | Q(scan__sources__upload__source=source)
    return Job.objects.filter(own, priority=Priority.CLINIC).count() >= pipeline.CLINIC_SCANS


def _sent_before(rows: list[ReceivedObject]) -> list[ReceivedObject]:
    """Earlier pieces of the same scans, and the study's fundus images."""
    last, series = rows[-1], {row.series_uid for row in rows if row.series_uid or row.is_slice}
    if not last.study_uid or not series:
        return []
    in_pieces = {row.series_uid for row in rows if row.is_slice}
    study = ReceivedObject.objects.filter(site=last.site, study_uid=last.study_uid)
    earlier = study.exclude(upload=None).select_related("upload").order_by("pk")
    return [
        row for row in earlier if row.series_uid in (series if row.is_slice else {"", *in_pieces})
    ]


def _member(row: ReceivedObject) -> str:
    return f"{row.pk}.dcm"


@contextmanager
def _open(row: ReceivedObject) -> Iterator[IO[bytes]]:
    if row.upload is None:
        with storage.open(storage.spool_name(row.file)) as file:
            yield file
    else:
        original, member = storage.original_name(row.upload.checksum), _member(row)
        with storage.open_zip(original, [member]) as archive, archive.open(member) as file:
            yield file
