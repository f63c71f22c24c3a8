"""Erasing a patient. The audit trail holds only their row numbers, so it stays as it is."""

from django.db import transaction
from django.shortcuts import get_object_or_404

from scoring.errors import InputError
from triage import audit, storage
from triage.accounts import permissions
from triage.audit import Actor
from triage.core import jobs
from triage.core.locks import lock_site
from triage.errors import Conflict, StoreUnavailable
from triage.models import (
    Action,
    Erasure,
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
from triage.patients import erasure_redaction, erasure_rows, matching, mentions
from triage.patients.erasure_scope import ErasureScope
from triage.patients.mentions import Naming
from triage.reports import export_queue
from triage.storage import deletion
from triage.worklist import streams

REASON_LENGTH = 1000


def find(user: User, record_id: int) -> Patient:
    """A record that was merged into another is that person."""
    record = get_object_or_404(permissions.patients(user), pk=record_id)
    return record.merged_into or record


def erase(actor: Actor, patient: Patient, reason: str) -> None:
    # A store that hangs is better found before the site is locked.
    storage.check()
    with transaction.atomic():
        lock_site(patient.site_id)
        patient = get_object_or_404(Patient, pk=patient.pk)
        scope = ErasureScope.of(patient)
        if word := mentions.any_word(scope.records).search(reason):
            raise InputError(
                f"The reason is kept, so leave out “{word[0]}”: it is in the patient's name or id."
            )
        _lock_unused(patient, scope)
        erasure = Erasure.objects.create(reason=reason, files=_delete_rows(scope))
        matching.release_last(patient)
        # Last, so that its time is near the commit's: see erasure_races.py.
        audit.record(
            actor,
            Action.PATIENT_ERASE,
            patient=patient,
            erasure=erasure.pk,
            scans=len(scope.scans),
            originals=len(scope.uploads),
            shared=len(scope.shared),
        )
    try:
        deletion.remove()
    except StoreUnavailable as error:
        later = "The patient is erased, and their files will go as soon as the store answers."
        raise StoreUnavailable(f"{error} {later}") from error


def _lock_unused(patient: Patient, scope: ErasureScope) -> None:
    """Refuse while a job could write their data back."""
    list(Job.objects.filter(scan__in=scope.scans).select_for_update())
    if jobs.in_progress().filter(scan__in=scope.scans).exists():
        raise Conflict("A scan of this patient is being scored. Try again in a minute.")
    if any(upload.state == UploadState.WAITING for upload in scope.uploads + scope.listing):
        raise Conflict("An upload with this patient is still to be read. Try again once it is.")
    if patient.site.runs.filter(state=RunState.RUNNING).exists():
        raise Conflict("This site is learning a model. Wait for that, or cancel it.")
    changing = [scan.pk for scan in scope.scans + scope.moved]
    list(Scan.objects.filter(pk__in=changing).order_by("pk").select_for_update())


def _delete_rows(scope: ErasureScope) -> dict[str, list[str]]:
    """Returns the files to delete."""
    kept = [upload for upload in scope.uploads if _stays_listed(upload, scope)]
    items = UploadItem.objects.filter(scan__in=scope.scans)
    for scan in scope.moved:
        erasure_redaction.redact_moved(scan, scope)
    for scan in scope.scans:
        streams.note_change(scan)
    resolutions = Resolution.objects.filter(became__in=scope.records)
    # A duplicate's pixels may be no scan's.
    copies = {one for sums in items.values_list("checksums", flat=True) for one in sums if one}
    doomed = erasure_rows.detach(
        {
            Patient: [record.pk for record in scope.records],
            Upload: [upload.pk for upload in scope.uploads if upload not in kept],
            UploadItem: items.values_list("pk", flat=True),
            Resolution: resolutions.values_list("pk", flat=True),
            ReceivedObject: [row.pk for row in scope.spooled],
        }
    )
    files = deletion.of_rows(doomed | {Upload: {upload.pk for upload in scope.uploads}})
    files["pixels"] += copies
    # A receiver that died after handing a study over may have left its objects in the spool.
    files["own"] += [storage.spool_name(row.file) for row in scope.spooled if row.upload_id]
    files["own"] += export_queue.withdraw(scope.records[0].site_id)
    erasure_rows.delete(doomed)
    for upload in kept + scope.listing:
        erasure_redaction.redact_upload(upload, scope, loses_file=upload in kept)
    return files


def _stays_listed(upload: Upload, scope: ErasureScope) -> bool:
    """An upload stays listed if it has unresolved items that may be another patient's."""
    if upload in scope.shared:
        return True
    sent_as, naming = upload.patient_identifier, scope.mentions.naming
    if not upload.needs_attention or mentions.any_word(scope.records).fullmatch(sent_as):
        return False
    named = naming(upload.file_name, upload.place)
    unread = list(upload.items.filter(scan=None).values_list("name", flat=True))
    if named == Naming.ALONE or (named > Naming.UNSURE and len(unread) <= 1):
        return False
    is_read = upload.state == UploadState.DONE
    return not (is_read and unread and all(naming(name) > Naming.UNSURE for name in unread))
