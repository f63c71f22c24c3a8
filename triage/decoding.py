"""From a stored upload to scans, with an item that accounts for each series."""

from django.db import transaction

from scoring.readers import Refusal, Result, Skipped, read
from scoring.volume import Volume
from triage import audit, jobs, patients, storage
from triage.audit import WORKER
from triage.models import (
    Action,
    ItemResult,
    Job,
    Patient,
    Scan,
    Site,
    Upload,
    UploadItem,
    UploadState,
)
from triage.text import storable


def decode(job: Job, upload: Upload) -> None:
    """Each series is committed as it is read, and an attempt skips what an earlier one filed."""
    filed = upload.items.count()
    path = storage.original_path(upload.checksum)
    for position, found in enumerate(read(path, each_image=upload.each_image)):
        if position >= filed:
            _file(UploadItem(upload=upload, position=position, name=storable(found.name)), found)
    with transaction.atomic():
        if jobs.finish(job):
            Upload.objects.filter(pk=upload.pk).update(state=UploadState.DONE)
            if not upload.items.exclude(result=ItemResult.SKIPPED).exists():
                Upload.objects.filter(pk=upload.pk).update(needs_attention=True)


def fail(upload: Upload, cause: str) -> None:
    Upload.objects.filter(pk=upload.pk).update(
        state=UploadState.FAILED,
        error=f"The file could not be read to its end: {cause}. Send it again, or in parts.",
        needs_attention=True,
    )
    audit.record(WORKER, Action.UPLOAD_FAIL, upload=upload)


def _file(item: UploadItem, found: Result) -> None:
    upload = item.upload
    if isinstance(found, Skipped):
        item.result, item.message = ItemResult.SKIPPED, storable(found.reason)
        item.save()
        return
    if isinstance(found, Refusal):
        with transaction.atomic():
            item.result, item.message = ItemResult.REFUSED, storable(found.error)
            item.save()
            Upload.objects.filter(pk=upload.pk).update(needs_attention=True)
            audit.record(WORKER, Action.UPLOAD_REFUSE, upload=upload, item=item.position)
        return
    scan = _store(upload, found.volume)
    with transaction.atomic():
        # One series at a time for a site, so that two workers cannot both add a scan or patient.
        Site.objects.select_for_update(no_key=True).get(pk=upload.site_id)
        twins = list(Scan.objects.filter(site=scan.site, pixels_checksum=scan.pixels_checksum))
        if earlier := next((twin for twin in twins if _is_repeat(twin, scan)), None):
            _note_repeat(item, earlier)
        else:
            _add(item, scan, twins)
        item.save()


def _store(upload: Upload, volume: Volume) -> Scan:
    """Write the pixels, and describe them in an unsaved scan of an unsaved patient."""
    identity, localizer, acquired = volume.identity, volume.localizer, volume.acquired_at
    slices, rows, columns = volume.pixels.shape
    return Scan(
        site=upload.site,
        patient=Patient(
            site=upload.site,
            identifier=upload.patient_identifier or storable(identity.patient_id),
            name=storable(identity.name),
            birth_date=identity.birth_date,
        ),
        received_at=upload.received_at,
        eye=volume.eye or "",
        acquired_date=acquired.date() if acquired else None,
        acquired_time=acquired.time() if acquired else None,
        device=storable(volume.device),
        non_macular=volume.non_macular,
        slices=slices,
        rows=rows,
        columns=columns,
        row_mm=volume.spacing.row_mm,
        column_mm=volume.spacing.column_mm,
        slice_mm=volume.spacing.slice_mm,
        pixels_checksum=storage.save_pixels(volume.pixels),
        localizer_checksum=storage.save_pixels(localizer.pixels[None]) if localizer else "",
        slice_lines=localizer.slice_lines if localizer else [],
    )


def _is_repeat(earlier: Scan, scan: Scan) -> bool:
    """The same pixels under another patient, eye or date are kept: one of the two is misfiled."""
    return (
        patients.could_be_same(earlier.patient, scan.patient)
        and patients.agree(earlier.eye, scan.eye)
        and patients.agree(earlier.acquired_date, scan.acquired_date)
    )


def _note_repeat(item: UploadItem, earlier: Scan) -> None:
    item.result, item.scan = ItemResult.DUPLICATE, earlier
    if earlier.failure:
        Job.objects.get_or_create(scan=earlier)
        item.message = "Scoring had failed, and is being tried again."
    audit.record(WORKER, Action.UPLOAD_DUPLICATE, upload=item.upload, scan=earlier)


def _add(item: UploadItem, scan: Scan, twins: list[Scan]) -> None:
    scan.patient = patients.match(scan.patient)
    scan.save()
    Job.objects.create(scan=scan, due_at=scan.received_at)
    item.result, item.scan = ItemResult.IMPORTED, scan
    audit.record(WORKER, Action.SCAN_IMPORT, upload=item.upload, scan=scan)
    notes = []
    if scan.patient.held:
        notes.append("Identity held: this id is also used with another name or birth date.")
        audit.record(WORKER, Action.PATIENT_HOLD, scan=scan)
    if twins:
        notes.append(f"Scan {twins[0].pk} has the same images under another patient, eye or date.")
    item.message = " ".join(notes)
