"""Erasing a patient. The audit trail holds only their row numbers, so it stays as it is."""

import re

from django.db import transaction
from django.shortcuts import get_object_or_404

from scoring.errors import InputError
from triage import (
    access,
    audit,
    cascade,
    erased_files,
    exports,
    jobs,
    patients,
    registry,
    storage,
    streams,
)
from triage.audit import Actor
from triage.errors import Conflict, StoreUnavailable
from triage.models import (
    Action,
    Erasure,
    ItemResult,
    Job,
    Patient,
    ReceivedObject,
    Resolution,
    RunState,
    Scan,
    Upload,
    UploadItem,
    UploadState,
    User,
)
from triage.traces import Traces

REASON_LENGTH = 1000
ERASED = "(erased)"


def find(user: User, record_id: int) -> Patient:
    """A record that was merged into another is that person."""
    record = get_object_or_404(access.patients(user), pk=record_id)
    return record.merged_into or record


def erase(actor: Actor, patient: Patient, reason: str) -> None:
    # A store that hangs is better found before the site is locked.
    storage.check()
    with transaction.atomic():
        registry.lock_site(patient.site_id)
        patient = get_object_or_404(Patient, pk=patient.pk)
        traces = Traces.of(patient)
        if word := traces.mention.search(reason):
            raise InputError(
                f"The reason is kept, so leave out “{word[0]}”: it is in the patient's name or id."
            )
        _lock_unused(patient, traces)
        erasure = Erasure.objects.create(
            reason=reason, files=_files(traces, exports.withdraw(patient.site_id))
        )
        audit.record(
            actor,
            Action.PATIENT_ERASE,
            patient=patient,
            erasure=erasure.pk,
            scans=len(traces.scans),
            originals=len(traces.uploads),
            shared=len(traces.shared),
        )
        _delete_rows(traces)
        patients.release_last(patient)
    try:
        erased_files.remove()
    except StoreUnavailable as error:
        later = "The patient is erased, and their files will go as soon as the store answers."
        raise StoreUnavailable(f"{error} {later}") from error


def _lock_unused(patient: Patient, traces: Traces) -> None:
    """Work in progress would write some of them back."""
    list(Job.objects.filter(scan__in=traces.scans).select_for_update())
    if jobs.in_progress().filter(scan__in=traces.scans).exists():
        raise Conflict("A scan of this patient is being scored. Try again in a minute.")
    if any(upload.state == UploadState.WAITING for upload in traces.uploads + traces.listing):
        raise Conflict("An upload with this patient is still to be read. Try again once it is.")
    if patient.site.runs.filter(state=RunState.RUNNING).exists():
        raise Conflict("This site is learning a model. Wait for that, or cancel it.")
    list(Scan.objects.filter(patient__in=traces.records).order_by("pk").select_for_update())


def _files(traces: Traces, exported: list[str]) -> dict[str, list[str]]:
    # With any maps whose score was never stored.
    own = [name for scan in traces.scans for name in storage.names(storage.maps_prefix(scan.pk))]
    own += [storage.spool_name(row.file) for row in traces.spooled]
    copies = UploadItem.objects.filter(scan__in=traces.scans).values_list("checksums", flat=True)
    filed = ((scan.pixels_checksum, scan.localizer_checksum) for scan in traces.scans)
    pixels = set[str]().union(*copies, *filed)
    return {
        "originals": [upload.checksum for upload in traces.uploads],
        "pixels": sorted(pixels - {""}),
        "own": own + exported,
    }


def _delete_rows(traces: Traces) -> None:
    # An upload with parts that nobody has dealt with stays in sight: they may be another's.
    kept = [
        upload
        for upload in traces.uploads
        if upload in traces.shared or (upload.needs_attention and not upload.patient_identifier)
    ]
    for upload in kept + traces.listing:
        _redact(upload, traces, loses_file=upload in kept)
    for scan in traces.scans:
        streams.note_change(scan)
    items = UploadItem.objects.filter(scan__in=traces.scans)
    resolutions = Resolution.objects.filter(became__in=traces.records)
    cascade.delete(
        {
            Patient: [record.pk for record in traces.records],
            Upload: [upload.pk for upload in traces.uploads if upload not in kept],
            UploadItem: items.values_list("pk", flat=True),
            Resolution: resolutions.values_list("pk", flat=True),
            ReceivedObject: [row.pk for row in traces.spooled],
        }
    )


def _redact(upload: Upload, traces: Traces, *, loses_file: bool) -> None:
    mention = traces.mention
    upload.manifest = [
        entry
        for entry in upload.manifest
        if not loses_file and entry["patient_id"] not in traces.identifiers
    ]
    for field in ("file_name", "place", "patient_identifier", "warning", "error"):
        setattr(upload, field, mention.sub(ERASED, getattr(upload, field)))
    _redact_items(upload, mention)
    if loses_file:
        upload.is_erased, upload.completeness = True, {}
        if upload.state == UploadState.FAILED or upload.items.filter(result=ItemResult.REFUSED):
            # It cannot be tried again, so the same folder must be taken in afresh.
            upload.state, upload.fingerprint = UploadState.DONE, ""
        notice = "The original file was erased with one of its patients."
        upload.warning = f"{upload.warning.removesuffix(notice)} {notice}".strip()
    upload.save()


def _redact_items(upload: Upload, mention: re.Pattern[str]) -> None:
    for pk, *texts in upload.items.values_list("pk", "name", "message"):
        name, message = (mention.sub(ERASED, text) for text in texts)
        if [name, message] != texts:
            UploadItem.objects.filter(pk=pk).update(name=name, message=message)
