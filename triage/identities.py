"""A person's word on who is who: settling held patients, and correcting a scan."""

from collections import defaultdict
from datetime import date

from django.db import transaction
from django.db.models import Count, F, Prefetch, QuerySet
from django.shortcuts import get_object_or_404

from scoring.errors import InputError
from triage import access, audit, paging, patients, registry, worklist
from triage.audit import Actor
from triage.errors import Conflict
from triage.models import Action, Correction, Patient, Resolution, Scan, User

REASON_LENGTH = 1000
SCANS_SHOWN = 3


def held(user: User, actor: Actor, before: str | None) -> tuple[list[list[Patient]], int | None]:
    """A page of shared ids, each as its records, and the `before` of the next page."""
    page, older = paging.newest(access.patients(user).filter(held=True), before)
    groups: dict[tuple[int, str], list[Patient]] = defaultdict(list)
    wanted = dict.fromkeys((patient.site_id, patient.identifier) for patient in page)
    records = access.patients(user).filter(identifier__in=[key[1] for key in wanted], retired=False)
    for record in _with_counts(records):
        groups[record.site_id, record.identifier].append(record)
    audit.record_sitting(actor, Action.PATIENT_VIEW)
    return [groups[key] for key in wanted], older


@transaction.atomic
def resolve(
    user: User,
    actor: Actor,
    record_id: int,
    *,
    reason: str,
    same_as: int | None = None,
    patient_id: str = "",
) -> Patient:
    """A held record is the same person as another, or else its own, perhaps under a new id."""
    patient = get_object_or_404(access.patients(user), pk=record_id)
    registry.lock_site(patient.site_id)
    patient.refresh_from_db()
    if not patient.held:
        raise Conflict("This patient is no longer held.")
    successor = None
    if same_as is not None:
        successor = patients.sharing_id(patient).exclude(pk=patient.pk).filter(pk=same_as).first()
        if successor is None:
            raise Conflict("The record to keep must be another one with this id, and still in use.")
    elif patient_id not in ("", patient.identifier):
        successor = _find(patient.site_id, patient_id, patient.name, patient.birth_date)
    if successor:
        successor.name = successor.name or patient.name
        successor.birth_date = successor.birth_date or patient.birth_date
        successor.save()
        for scan in patient.scans.all():
            audit.record(actor, Action.SCAN_CORRECT, scan=scan, to_patient=successor.pk)
        patient.scans.update(patient=successor, version=F("version") + 1)
        patients.retire(patient, successor)
        successor.refresh_from_db()
    else:
        patient.held = False
        patient.save()
        patients.release_last(patient)
    resolution = Resolution.objects.create(
        patient=patient, made_by=user, reason=reason, became=successor
    )
    audit.record(
        actor,
        Action.PATIENT_SEPARATE if same_as is None else Action.PATIENT_MERGE,
        patient=patient,
        to_patient=successor.pk if successor else None,
        resolution=resolution.pk,
    )
    return successor or patient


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
    version: int | None = None,
) -> Scan:
    """None leaves the patient or the eye as it is, and empty text makes it unknown."""
    registry.lock_site(get_object_or_404(access.scans(user), pk=scan_id).site_id)
    scan = worklist.locked(scan_id)
    if version is not None and version != scan.version:
        raise Conflict("This scan has changed since you opened it. Look at it again.")
    former, former_eye = scan.patient, scan.eye
    known_as = (former.identifier, former.name, former.birth_date)
    if patient_id is not None and (patient_id, name, birth_date) != known_as:
        scan.patient = _refile(scan, patient_id, name, birth_date)
    scan.eye = former_eye if eye is None else eye
    now_as = (scan.patient.identifier, scan.patient.name, scan.patient.birth_date)
    if (scan.patient, now_as, scan.eye) == (former, known_as, former_eye):
        raise InputError("That is the patient and the eye that the scan already has.")
    scan.version += 1
    scan.save()
    correction = Correction.objects.create(
        scan=scan, made_by=user, reason=reason, former_patient=former, former_eye=former_eye
    )
    audit.record(
        actor,
        Action.SCAN_CORRECT,
        scan=scan,
        correction=correction.pk,
        from_patient=former.pk,
        from_eye=former_eye,
        eye=scan.eye,
    )
    return scan


def _refile(scan: Scan, identifier: str, name: str, birth_date: date | None) -> Patient:
    former = scan.patient
    claimed = Patient(site=scan.site, identifier=identifier, name=name, birth_date=birth_date)
    adds_nothing = identifier == former.identifier and not (name or birth_date)
    if adds_nothing and identifier:
        return former
    if not former.scans.exclude(pk=scan.pk).exists():
        patients.retire(former)
    if identifier == former.identifier != "" and not former.retired:
        # Another name for this scan alone: it is held against the patient's other scans.
        return patients.match(claimed)
    return _find(scan.site_id, identifier, name, birth_date)


def _find(site_id: int, identifier: str, name: str, birth_date: date | None) -> Patient:
    """A typing slip must not put one person's eye under another's id."""
    claimed = Patient(site_id=site_id, identifier=identifier, name=name, birth_date=birth_date)
    patient = patients.match(claimed)
    if patient is claimed and patient.held:
        raise Conflict(
            f"The id {identifier} is in use with another name or birth date. "
            "Check the id, and give the name and birth date that go with it."
        )
    return patient


def _with_counts(records: QuerySet[Patient]) -> QuerySet[Patient]:
    latest = Prefetch("scans", Scan.objects.order_by("-pk")[:SCANS_SHOWN], to_attr="latest_scans")
    counted = records.select_related("site").annotate(scan_count=Count("scans"))
    return counted.prefetch_related(latest).order_by("pk")
