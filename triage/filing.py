"""Deciding whether a series is a new scan, a repeat, or the rest of one that came in part."""

from triage import audit, patients, storage, streams, worklist
from triage.audit import WORKER
from triage.models import Action, ItemResult, Job, Patient, Scan, UploadItem

HELD = "Identity held: this id is also used with another name or birth date."


def file(job: Job, item: UploadItem, scan: Scan) -> list[str]:
    """Fill in the item for an unsaved scan, and return notes on it. Hold the site's lock."""
    twins = _scans(scan, pixels_checksum=scan.pixels_checksum)
    repeats = [twin for twin in twins if _could_be_one(twin, scan)]
    series = _scans(scan, series_uid=scan.series_uid, superseded_by=None) if scan.series_uid else []
    relatives = [one for one in series if _could_be_one(one, scan)]
    for earlier in [*repeats, *(one for one in relatives if _is_within(scan, one))]:
        while earlier.superseded_by:
            earlier = earlier.superseded_by
        # A transfer that broke off is made good by one that did not.
        if not earlier.interruption or scan.interruption or earlier.slices > scan.slices:
            return _repeat(job, item, worklist.locked(earlier.pk), scan)
    replaced = [one for one in relatives if one in repeats or _is_within(one, scan)]
    if replaced:
        # What a person has corrected holds for the whole series.
        part = replaced[0]
        is_corrected = part.corrections.exists()
        if is_corrected or part.patient.identifier or not scan.patient.identifier:
            scan.patient = part.patient
        scan.eye = part.eye if is_corrected else part.eye or scan.eye
    notes = _add(job, item, scan)
    for partial in replaced:
        _supersede(worklist.locked(partial.pk), scan)
        notes.append(f"It replaces scan {partial.pk}, which had {partial.slices} of its slices.")
    if misfiled := [twin for twin in twins if twin not in repeats]:
        item.conflicts = True
        notes.append(
            f"Scan {misfiled[0].pk} has the same images under another patient, eye or date."
        )
    return notes


def _scans(new: Scan, **alike: object) -> list[Scan]:
    """There is seldom one, and asking only that is several times quicker."""
    found = Scan.objects.filter(site=new.site_id, **alike)
    return list(found) if found.exists() else []


def _could_be_one(earlier: Scan, scan: Scan) -> bool:
    """The same pixels under another patient, eye or date are kept: one of the two is misfiled."""
    # A file that is sent again still says what a person has since corrected.
    past = [(one.former_patient, one.former_eye) for one in earlier.corrections.all()]
    return patients.agree(earlier.acquired_date, scan.acquired_date) and any(
        _is_known_as(patient, scan.patient) and patients.agree(eye, scan.eye)
        for patient, eye in [(earlier.patient, earlier.eye), *past]
    )


def _is_known_as(patient: Patient, claimed: Patient) -> bool:
    # A record with no id, once replaced, says nothing of whose scan this is.
    if patient.retired and not patient.identifier and claimed.identifier:
        return False
    return patients.could_be_same(patient, claimed) or any(
        patients.could_be_same(alias, claimed) for alias in patient.aliases.all()
    )


def _is_within(part: Scan, whole: Scan) -> bool:
    if part.slices >= whole.slices or (part.rows, part.columns) != (whole.rows, whole.columns):
        return False
    few, many = (
        storage.load_stack(storage.pixels_name(one.pixels_checksum)) for one in (part, whole)
    )
    return {one.tobytes() for one in few} <= {one.tobytes() for one in many}


def _repeat(job: Job, item: UploadItem, earlier: Scan, scan: Scan) -> list[str]:
    item.result, item.scan = ItemResult.DUPLICATE, earlier
    audit.record(WORKER, Action.UPLOAD_DUPLICATE, upload=item.upload, scan=earlier)
    notes = []
    if added := _complete(earlier, scan):
        notes.append(f"This copy gave the scan its {', '.join(added)}.")
        audit.record(WORKER, Action.SCAN_COMPLETE, scan=earlier, fields=", ".join(added))
        if earlier.patient.held:
            notes.append(HELD)
    if not patients.agree(earlier.known_label, scan.known_label):
        item.conflicts = True
        notes.append("It already has another known label, which was kept.")
    if earlier.failure:
        Job.objects.get_or_create(
            scan=earlier, defaults={"priority": job.priority, "batch": job.batch}
        )
        notes.append("Scoring had failed, and is being tried again.")
    return notes


def _complete(earlier: Scan, copy: Scan) -> list[str]:
    """Take from a copy what was unknown, unless a person has had the last word."""
    added = []
    is_corrected = earlier.corrections.exists()
    if copy.patient.identifier and not earlier.patient.identifier and not is_corrected:
        unknown = earlier.patient
        copy.patient.name = copy.patient.name or unknown.name
        copy.patient.birth_date = copy.patient.birth_date or unknown.birth_date
        earlier.patient = _patient_for(copy.patient)
        patients.retire(unknown)
        added.append("patient")
    if copy.eye and not earlier.eye and not is_corrected:
        earlier.eye = copy.eye
        added.append("eye")
    if copy.acquired_date and not earlier.acquired_date:
        earlier.acquired_date, earlier.acquired_time = copy.acquired_date, copy.acquired_time
        added.append("date")
    if copy.known_label and not earlier.known_label:
        earlier.known_label = copy.known_label
        added.append("known label")
    if copy.study_uid and not earlier.study_uid:
        earlier.study_uid = copy.study_uid
        added.append("DICOM study")
    if added:
        earlier.version += 1
        earlier.save()
    return added


def _patient_for(claimed: Patient) -> Patient:
    patient = patients.match(claimed)
    if patient.held:
        audit.record(WORKER, Action.PATIENT_HOLD, patient=patient)
    return patient


def _add(job: Job, item: UploadItem, scan: Scan) -> list[str]:
    if scan.patient.pk is None:
        scan.patient = _patient_for(scan.patient)
    scan.save()
    Job.objects.create(scan=scan, due_at=scan.received_at, priority=job.priority, batch=job.batch)
    item.result, item.scan = ItemResult.IMPORTED, scan
    audit.record(WORKER, Action.SCAN_IMPORT, upload=item.upload, scan=scan)
    notes = [HELD] if scan.patient.held else []
    return [*notes, scan.get_completeness_display()] if scan.completeness else notes


def _supersede(partial: Scan, whole: Scan) -> None:
    """Any decision on it stays on record, and the whole scan is read afresh."""
    partial.superseded_by, partial.is_open, partial.is_outdated = whole, False, False
    partial.second_reading, partial.reserved_by, partial.reserved_until = "", None, None
    partial.closed_unread_at = None
    partial.version += 1
    partial.save()
    streams.note_change(partial)
    Job.objects.filter(scan=partial).delete()
    audit.record(WORKER, Action.SCAN_SUPERSEDE, scan=partial, by=whole.pk)
