"""Matching a scan to a patient without ever merging two people. Hold the site's lock."""

import re
import unicodedata
from datetime import date, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from triage.errors import Conflict
from triage.models import IN_USE, Patient, Scan
from triage.models.identifiers import match_key
from triage.worklist import transitions


def is_future(day: date | None) -> bool:
    """Later than today in every time zone."""
    return day is not None and day > timezone.now().date() + timedelta(days=1)


def agree(one: object, other: object) -> bool:
    """An unknown value agrees with any other."""
    return not one or not other or one == other


def could_be_same(known: Patient, claimed: Patient) -> bool:
    return (
        agree(match_key(known.identifier), match_key(claimed.identifier))
        and agree(_words(known.name), _words(claimed.name))
        and agree(known.birth_date, claimed.birth_date)
    )


def knows_as_much(known: Patient, claimed: Patient) -> bool:
    has_name = known.name or not claimed.name
    return bool(has_name and (known.birth_date or not claimed.birth_date))


def sharing_id(patient: Patient) -> QuerySet[Patient]:
    """The records in use that have this one's id, however it is typed, itself among them."""
    return _with_id(patient).filter(retired=False)


def find(claimed: Patient) -> Patient | None:
    """The known patient that an unsaved one is, if there is no doubt. Nothing is changed."""
    return _owner(claimed, _known(claimed))


def match(claimed: Patient) -> Patient:
    """The known patient that an unsaved one is, or itself, saved."""
    known = _known(claimed)
    if patient := _owner(claimed, known):
        # Kept, so that a later file with another name or birth date is noticed.
        if patient.identifier == claimed.identifier and could_be_same(patient, claimed):
            complete(patient, claimed)
        return patient
    if known:
        hold(claimed)
    claimed.save()
    return claimed


def named(claimed: Patient) -> Patient:
    """As `match`, for an id that a person typed. A slip must change no other person's record."""
    if patient := find(claimed):
        return patient
    if ids := {record.identifier for record in _known(claimed)}:
        if claimed.identifier not in ids:
            raise Conflict(f"The id {claimed.identifier} is in use as {min(ids)}. Check the id.")
        raise Conflict(
            f"The id {claimed.identifier} is in use with another name or birth date. "
            "Check the id, and give the name and birth date that go with it."
        )
    claimed.save()
    return claimed


def is_taken(claimed: Patient) -> bool:
    return bool(_known(claimed))


def hold(claimed: Patient) -> None:
    """Hold every record with this id, since any of them may be the wrong one."""
    sharing_id(claimed).update(held=True)
    claimed.held = True


def complete(patient: Patient, claimed: Patient) -> None:
    _describe(patient, patient.name or claimed.name, patient.birth_date or claimed.birth_date)


def state(scan: Scan, claimed: Patient) -> None:
    """Note whose the scan is said to be, before that is matched with any record."""
    scan.stated_identifier, scan.stated_name = claimed.identifier, claimed.name
    scan.stated_birth_date = claimed.birth_date


def stated(scan: Scan) -> Patient:
    return Patient(
        site_id=scan.site_id,
        identifier=scan.stated_identifier,
        name=scan.stated_name,
        birth_date=scan.stated_birth_date,
    )


def forget(scan: Scan) -> None:
    """Take from its patient's record what only this scan says."""
    patient, own, others = scan.patient, stated(scan), _other_claims(scan)
    name, born = _words(patient.name), patient.birth_date
    is_its_name = _words(own.name) == name and all(_words(one.name) != name for one in others)
    is_its_birth = own.birth_date == born and all(one.birth_date != born for one in others)
    _describe(patient, "" if is_its_name else patient.name, None if is_its_birth else born)


def aliases_from(scan: Scan) -> list[Patient]:
    """The records that lead to its patient for this scan's sake alone."""

    def is_behind(claim: Patient, alias: Patient) -> bool:
        is_same = claim.identifier == alias.identifier and could_be_same(alias, claim)
        return is_same and knows_as_much(claim, alias)

    others = _other_claims(scan)
    return [
        alias
        for alias in scan.patient.aliases.all()
        if is_behind(stated(scan), alias) and not any(is_behind(one, alias) for one in others)
    ]


def retire(patient: Patient, successor: Patient | None = None) -> None:
    """Take a record out of use. Later files that match it go to its successor, if it has one."""
    patient.aliases.update(merged_into=successor)
    patient.retired, patient.held, patient.merged_into = True, False, successor
    patient.save()
    release_last(patient)


def release_last(settled: Patient) -> None:
    """Release the hold when only one record with this id is left."""
    held = sharing_id(settled).filter(held=True)
    if held.count() == 1:
        held.update(held=False)


def _with_id(patient: Patient) -> QuerySet[Patient]:
    key = match_key(patient.identifier)
    return Patient.objects.filter(site=patient.site_id, key=key) if key else Patient.objects.none()


def _known(claimed: Patient) -> list[Patient]:
    return [record for record in _with_id(claimed) if record.merged_into_id or not record.retired]


def _owner(claimed: Patient, known: list[Patient]) -> Patient | None:
    if exact := [record for record in known if record.identifier == claimed.identifier]:
        is_shared = len({record.merged_into_id or record.pk for record in exact}) > 1
        # Where the id alone does not settle it, a record must confirm all that the file says.
        able = [
            one for one in exact if knows_as_much(one, claimed) or not (is_shared or one.retired)
        ]
    else:
        # An id that is typed another way may be another id, so name and birth date must confirm it.
        able = [one for one in known if claimed.name and claimed.birth_date]
        able = [one for one in able if knows_as_much(one, claimed)]
    owners = {one.merged_into or one for one in able if could_be_same(one, claimed)}
    return owners.pop() if len(owners) == 1 else None


def _describe(patient: Patient, name: str, birth_date: date | None) -> None:
    if (patient.name, patient.birth_date) != (name, birth_date):
        patient.name, patient.birth_date = name, birth_date
        patient.save()
        transitions.patient_changed(patient.scans.all())


def _other_claims(scan: Scan) -> list[Patient]:
    others = Scan.objects.filter(IN_USE, patient=scan.patient_id).exclude(pk=scan.pk)
    fields = ("site", "stated_identifier", "stated_name", "stated_birth_date")
    return [stated(other) for other in others.only(*fields)]


def _words(name: str) -> list[str]:
    """Formats differ in case and punctuation: "DOE^JANE" is "Doe, Jane"."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return [word for word in re.split(r"[\s,.^]+", folded) if word]
