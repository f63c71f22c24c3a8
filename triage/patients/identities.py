"""Settling held patients: merging records, or keeping them apart."""

from collections import defaultdict

from django.db import transaction
from django.db.models import Count, Prefetch, Q, QuerySet
from django.shortcuts import get_object_or_404

from scoring.errors import InputError
from triage import audit
from triage.accounts import permissions
from triage.audit import Actor
from triage.core import paging
from triage.core.locks import lock_site
from triage.errors import Conflict
from triage.models import Action, Patient, Resolution, Scan, User
from triage.models.identifiers import is_placeholder
from triage.patients import matching
from triage.worklist import transitions

REASON_LENGTH = 1000
SCANS_SHOWN = 3


def held(user: User, actor: Actor, before: str | None) -> tuple[list[list[Patient]], int | None]:
    """A page of shared ids, each as its records, and the `before` of the next page."""
    page, older = paging.newest(permissions.patients(user).filter(held=True), before)
    groups: dict[tuple[int, str | int], list[Patient]] = defaultdict(list)
    wanted = dict.fromkeys(map(_group, page))
    alike = Q(key__in={patient.key for patient in page} - {""}) | Q(pk__in=[one.pk for one in page])
    for record in _with_counts(permissions.patients(user).filter(alike, retired=False)):
        groups[_group(record)].append(record)
    audit.record_view_once(actor, Action.PATIENT_VIEW)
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
    patient = get_object_or_404(permissions.patients(user), pk=record_id)
    lock_site(patient.site_id)
    patient.refresh_from_db()
    if not patient.held:
        raise Conflict("This patient is no longer held.")
    successor = None
    if same_as is not None:
        successor = matching.sharing_id(patient).exclude(pk=patient.pk).filter(pk=same_as).first()
        if successor is None:
            raise Conflict("The record to keep must be another one with this id, and still in use.")
        matching.complete(successor, patient)
    elif patient_id not in ("", patient.identifier):
        if is_placeholder(patient_id):
            raise InputError(f"{patient_id} is a placeholder, not an id.")
        successor = _under_new_id(patient, patient_id)
    if successor:
        for scan in patient.scans.all():
            audit.record(actor, Action.SCAN_CORRECT, scan=scan, to_patient=successor.pk)
        transitions.patient_changed(patient.scans.all(), patient=successor)
        matching.retire(patient, successor)
        successor.refresh_from_db()
    else:
        patient.held = False
        patient.save()
        matching.release_last(patient)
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


def _under_new_id(patient: Patient, identifier: str) -> Patient:
    claimed = Patient(
        site=patient.site, identifier=identifier, name=patient.name, birth_date=patient.birth_date
    )
    # Out of the way first, since the new id may be its own, typed another way.
    Patient.objects.filter(pk=patient.pk).update(retired=True)
    successor = matching.named(claimed)
    if successor == patient:
        raise InputError("That id already leads to this record.")
    return successor


def _group(patient: Patient) -> tuple[int, str | int]:
    return patient.site_id, patient.key or patient.pk


def _with_counts(records: QuerySet[Patient]) -> QuerySet[Patient]:
    latest = Prefetch("scans", Scan.objects.order_by("-pk")[:SCANS_SHOWN], to_attr="latest_scans")
    counted = records.select_related("site").annotate(scan_count=Count("scans"))
    return counted.prefetch_related(latest).order_by("pk")
