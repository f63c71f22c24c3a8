"""Correcting a scan's patient, eye or date."""

from datetime import date
from types import EllipsisType

from django.db import transaction

from scoring.errors import InputError
from triage import audit
from triage.audit import Actor
from triage.core.locks import lock_scan
from triage.errors import Conflict
from triage.models import Action, Patient, Scan, User
from triage.models.examinations import mirrored
from triage.models.identifiers import is_placeholder
from triage.patients import matching
from triage.worklist import transitions


@transaction.atomic
def correct(
    user: User,
    actor: Actor,
    scan_id: int,
    *,
    reason: str,
    patient_id: str | None = None,
    name: str = "",
    birth_date: date | None = None,
    eye: str | None = None,
    acquired_date: date | EllipsisType | None = ...,
    version: int | None = None,
) -> Scan:
    """What is left out stays as it is. Empty text, or a date of None, is unknown."""
    scan = transitions.lock_as_seen(user, scan_id, version)
    if scan.set_aside:
        raise Conflict(f"{scan.set_aside} So this one cannot be corrected.")
    day = scan.acquired_date if acquired_date is ... else acquired_date
    for what, given in (("acquisition date", day), ("birth date", birth_date)):
        if matching.is_future(given):
            raise InputError(f"The {what} is in the future.")
    # A part that it replaced may have a referral owed on it, which must follow the person.
    family = [scan, *_parts(scan)]
    patient, eye = scan.patient, scan.eye if eye is None else eye
    known_as, claimed = _details(patient), None
    if patient_id is not None and (patient_id, name, birth_date) != known_as:
        identifier = "" if is_placeholder(patient_id) else patient_id
        claimed = Patient(site=scan.site, identifier=identifier, name=name, birth_date=birth_date)
        patient = _refile(family, claimed)
    is_same_patient = (patient.pk, _details(patient)) == (scan.patient_id, known_as)
    if is_same_patient and (eye, day) == (scan.eye, scan.acquired_date):
        raise InputError("That is the patient, eye and date that the scan already has.")
    for one in reversed(family):
        scan = lock_scan(one.pk)
        _follow_eye(scan, eye)
        correction = scan.corrections.create(
            made_by=user,
            reason=reason,
            former_patient=scan.patient,
            former_eye=scan.eye,
            former_date=scan.acquired_date,
        )
        if claimed and not is_same_patient:
            matching.state(scan, _confirmed(claimed, patient))
        scan.patient, scan.eye, scan.acquired_date = patient, eye, day
        transitions.corrected(scan)
        audit.record(
            actor,
            Action.SCAN_CORRECT,
            scan=scan,
            correction=correction.pk,
            from_patient=correction.former_patient_id,
            from_eye=correction.former_eye,
            eye=eye,
            date_changed=day != correction.former_date,
        )
    return scan


def _follow_eye(scan: Scan, eye: str) -> None:
    """The device named its nasal and temporal zones for the eye that it was told."""
    if scan.device_thickness and eye:
        known = scan.corrections.exclude(former_eye="").order_by("pk")
        former = scan.eye or known.values_list("former_eye", flat=True).last()
        if former and former != eye:
            scan.device_thickness = mirrored(scan.device_thickness)


def _details(patient: Patient) -> tuple[str, str, date | None]:
    return patient.identifier, patient.name, patient.birth_date


def _parts(scan: Scan) -> list[Scan]:
    return [one for part in scan.supersedes.all() for one in (part, *_parts(part))]


def _confirmed(claimed: Patient, patient: Patient) -> Patient:
    """The typed details, without those the record lacks, so none is copied to it later."""
    return Patient(
        identifier=claimed.identifier,
        name=patient.name and claimed.name,
        birth_date=patient.birth_date and claimed.birth_date,
    )


def _refile(family: list[Scan], claimed: Patient) -> Patient:
    scan, former = family[0], family[0].patient
    is_same_id = claimed.identifier == former.identifier != ""
    if is_same_id and not (claimed.name or claimed.birth_date):
        return former
    is_shared = former.scans.exclude(pk__in=[one.pk for one in family]).exists()
    if is_shared and is_same_id and matching.could_be_same(former, claimed):
        matching.complete(former, claimed)
        return former
    is_carried_over = is_shared and _details(former)[1:] == _details(claimed)[1:]
    aliases = matching.aliases_from(scan)
    former.aliases.filter(pk__in=[alias.pk for alias in aliases]).update(merged_into=None)
    if is_shared:
        matching.forget(scan)
    else:
        matching.retire(former)
    if is_same_id:
        # Another name for this scan alone: it is held against the patient's other scans.
        patient = matching.match(claimed) if is_shared else matching.named(claimed)
    else:
        earlier = [one.former_patient for one in scan.corrections.order_by("pk")]
        patient = _restored(claimed, [*aliases, *earlier], is_carried_over=is_carried_over)
        # The record that it came under lost what only this scan said.
        if [patient] == earlier[:1] and not is_carried_over:
            matching.complete(patient, claimed)
    Patient.objects.filter(pk__in={one.pk for one in aliases} - {patient.pk}).update(
        merged_into=patient
    )
    return patient


def _restored(claimed: Patient, earlier: list[Patient], *, is_carried_over: bool) -> Patient:
    """Correcting a scan back gives it its own record again, with all that was known of them."""
    own = [one for one in earlier if one.key and one.identifier == claimed.identifier]
    unused = Patient.objects.filter(pk__in=[one.pk for one in own], retired=True, merged_into=None)
    if not unused or matching.find(claimed):
        return matching.named(claimed)
    for record in unused.order_by("-pk"):
        if matching.could_be_same(record, claimed):
            if matching.is_taken(record):
                matching.hold(record)
            record.retired = False
            record.save()
            matching.complete(record, claimed)
            claimed.name, claimed.birth_date = record.name, record.birth_date
            return record
    if is_carried_over:
        raise Conflict(
            "That name and birth date are those of the patient it is now filed under. "
            f"Clear them, or give those that go with the id {claimed.identifier}."
        )
    return matching.named(claimed)
