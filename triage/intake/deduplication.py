"""Deciding whether a series is a new scan, a repeat, or the rest of one that came in part."""

from django.db.models import Q

from triage import audit, storage
from triage.audit import WORKER
from triage.core.locks import lock_scan
from triage.models import (
    IN_USE,
    Action,
    Completeness,
    ItemResult,
    Job,
    JobKind,
    Patient,
    Scan,
    UploadItem,
)
from triage.models.identifiers import is_placeholder
from triage.patients import matching
from triage.worklist import transitions

HELD = "Identity held: this id is also used with another name, birth date or spelling."


def file(job: Job, item: UploadItem, scan: Scan) -> list[str]:
    """Fill in the item for an unsaved scan, and return notes on it. Hold the site's lock."""
    _screen(scan)
    twins = _scans(scan, pixels_checksum=scan.pixels_checksum)
    series = _scans(scan, series_uid=scan.series_uid, superseded_by=None) if scan.series_uid else []
    withdrawn = [one for one in twins + series if _whole(one).withdrawn_at]
    twins, series = ([one for one in some if one not in withdrawn] for some in (twins, series))
    notes = _file_among(job, item, scan, twins, series)
    assert item.scan
    doubts = [item.scan.date_doubt] if item.scan.date_doubt else []
    if item.result == ItemResult.IMPORTED:
        doubts += [
            f"It repeats scan {one.pk}, which was withdrawn. Withdraw it too, if it is in error."
            for one in withdrawn
            if _could_be_one(one, scan) and _overlap(one, scan)
        ][:1]
    item.conflicts |= bool(doubts)
    return notes + doubts


def sent_again(withdrawn: Scan) -> Scan | None:
    """The scan in use that was made from its slices since."""
    alike = Q(pixels_checksum=withdrawn.pixels_checksum)
    alike |= Q(series_uid=withdrawn.series_uid) if withdrawn.series_uid else Q()
    later = Scan.objects.filter(IN_USE, alike, site=withdrawn.site_id, pk__gt=withdrawn.pk)
    copies = (one for one in later if _could_be_one(withdrawn, one) and _overlap(withdrawn, one))
    return next(copies, None)


def patient_for(claimed: Patient) -> Patient:
    patient = matching.match(claimed)
    if patient.held:
        audit.record(WORKER, Action.PATIENT_HOLD, patient=patient)
    return patient


def _screen(scan: Scan) -> None:
    """Treat placeholder ids and future dates as unknown."""
    patient = scan.patient
    if is_placeholder(patient.identifier):
        patient.identifier = ""
    if matching.is_future(patient.birth_date):
        scan.future_birth_date, patient.birth_date = patient.birth_date, None
    if matching.is_future(scan.acquired_date):
        scan.future_date, scan.acquired_date = scan.acquired_date, None
    matching.state(scan, patient)


def _file_among(
    job: Job, item: UploadItem, scan: Scan, twins: list[Scan], series: list[Scan]
) -> list[str]:
    alike = [twin for twin in twins if twin.non_macular == scan.non_macular]
    repeats = [twin for twin in alike if _could_be_one(twin, scan)]
    # Slices of two eyes neither complete one of them nor make it a repeat.
    relatives = [
        one for one in series if _could_be_one(one, scan) and _is_mixed(one) == _is_mixed(scan)
    ]
    for earlier in map(_whole, [*repeats, *(one for one in relatives if _is_within(scan, one))]):
        # A complete transfer replaces one that broke off.
        if not earlier.interruption or scan.interruption or earlier.slices > scan.slices:
            return _repeat(job, item, lock_scan(earlier.pk), scan)
    replaced = [one for one in relatives if one in repeats or _is_within(one, scan)]
    if replaced:
        _inherit(scan, replaced[0])
    notes = _add(job, item, scan)
    for partial in replaced:
        _supersede(lock_scan(partial.pk), scan)
        notes.append(f"It replaces scan {partial.pk}, which had {partial.slices} of its slices.")
    if misfiled := [twin for twin in twins if twin not in repeats]:
        item.conflicts = True
        notes.append(
            f"Scan {misfiled[0].pk} has the same images with another patient, eye, date or area."
        )
    return notes


def _inherit(whole: Scan, part: Scan) -> None:
    """What a person has corrected holds for the whole series."""
    corrected = _corrected(part)
    if "patient" in corrected or part.patient.key or not whole.patient.identifier:
        whole.patient = part.patient
        matching.state(whole, matching.stated(part))
    whole.eye = part.eye if "eye" in corrected else part.eye or whole.eye
    if "date" in corrected:
        whole.acquired_date = part.acquired_date


def _corrected(scan: Scan) -> set[str]:
    """Which of patient, eye and date a person has corrected."""
    return {
        what
        for one in scan.corrections.all()
        for what, former, now in (
            ("patient", one.former_patient_id, scan.patient_id),
            ("eye", one.former_eye, scan.eye),
            ("date", one.former_date, scan.acquired_date),
        )
        if former != now
    }


def _is_mixed(scan: Scan) -> bool:
    return scan.completeness == Completeness.DISCONTINUOUS


def _whole(scan: Scan) -> Scan:
    return _whole(scan.superseded_by) if scan.superseded_by else scan


def _overlap(one: Scan, other: Scan) -> bool:
    is_same = one.pixels_checksum == other.pixels_checksum
    return is_same or _is_within(one, other) or _is_within(other, one)


def _scans(new: Scan, **alike: object) -> list[Scan]:
    """There is seldom a match, and `exists` is several times quicker than fetching."""
    found = Scan.objects.filter(site=new.site_id, **alike)
    return list(found) if found.exists() else []


def _could_be_one(earlier: Scan, scan: Scan) -> bool:
    """The same pixels under another patient, eye or date are kept: one of the two is misfiled."""
    # A file that is sent again still says what a person has since corrected.
    past = [
        (one.former_patient, one.former_eye, one.former_date) for one in earlier.corrections.all()
    ]
    return any(
        _is_known_as(patient, scan.patient)
        and matching.agree(eye, scan.eye)
        and matching.agree(day, scan.acquired_date)
        for patient, eye, day in [(earlier.patient, earlier.eye, earlier.acquired_date), *past]
    )


def _is_known_as(patient: Patient, claimed: Patient) -> bool:
    # A record with no id, once replaced, says nothing of whose scan this is.
    if patient.retired and not patient.key and claimed.identifier:
        return False
    return matching.could_be_same(patient, claimed) or any(
        matching.could_be_same(alias, claimed) for alias in patient.aliases.exclude(key="")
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
    if not matching.agree(earlier.known_label, scan.known_label):
        item.conflicts = True
        notes.append("It already has another known label, which was kept.")
    if earlier.failure:
        Job.objects.get_or_create(
            scan=earlier,
            kind=JobKind.SCORE,
            defaults={"priority": job.priority, "batch": job.batch},
        )
        notes.append("Scoring had failed, and is being tried again.")
    return notes


def _complete(earlier: Scan, copy: Scan) -> list[str]:
    """Take from a copy what was unknown, unless a person has corrected it."""
    added = []
    corrected = _corrected(earlier)
    if copy.patient.identifier and not earlier.patient.key and "patient" not in corrected:
        _identify(earlier, copy.patient)
        added.append("patient")
    if copy.eye and not earlier.eye and "eye" not in corrected:
        earlier.eye = copy.eye
        added.append("eye")
    # A date rejected as in the future stays rejected after it has passed.
    is_dated = copy.acquired_date not in (None, earlier.future_date)
    if is_dated and not earlier.acquired_date and "date" not in corrected:
        earlier.acquired_date, earlier.acquired_time = copy.acquired_date, copy.acquired_time
        added.append("date")
    if copy.known_label and not earlier.known_label:
        earlier.known_label = copy.known_label
        added.append("known label")
    if copy.study_uid and not earlier.study_uid:
        earlier.study_uid = copy.study_uid
        added.append("DICOM study")
    if added:
        transitions.corrected(earlier)
    return added


def _identify(scan: Scan, claimed: Patient) -> None:
    unknown = scan.patient
    claimed.name = claimed.name or unknown.name
    claimed.birth_date = claimed.birth_date or unknown.birth_date
    matching.state(scan, claimed)
    scan.patient = patient_for(claimed)
    # With any parts that it replaced.
    transitions.patient_changed(unknown.scans.all(), patient=scan.patient)
    unknown.name, unknown.birth_date = "", None
    matching.retire(unknown)


def _add(job: Job, item: UploadItem, scan: Scan) -> list[str]:
    if scan.patient.pk is None:
        scan.patient = patient_for(scan.patient)
    scan.save()
    Job.objects.create(scan=scan, due_at=scan.received_at, priority=job.priority, batch=job.batch)
    item.result, item.scan = ItemResult.IMPORTED, scan
    audit.record(WORKER, Action.SCAN_IMPORT, upload=item.upload, scan=scan)
    notes = [HELD] if scan.patient.held else []
    return [*notes, scan.get_completeness_display()] if scan.completeness else notes


def _supersede(partial: Scan, whole: Scan) -> None:
    """Any decision on it stays on record, and the whole scan is read afresh."""
    transitions.superseded(partial, whole)
    audit.record(WORKER, Action.SCAN_SUPERSEDE, scan=partial, by=whole.pk)
