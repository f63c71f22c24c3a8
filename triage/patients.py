"""Matching a scan to a patient without ever merging two people. Hold the site's lock."""

import re
import unicodedata

from django.db.models import QuerySet

from triage.identifiers import is_placeholder as is_placeholder
from triage.models import Patient


def agree(one: object, other: object) -> bool:
    """What is unknown contradicts nothing."""
    return not one or not other or one == other


def could_be_same(known: Patient, claimed: Patient) -> bool:
    return (
        agree(known.identifier, claimed.identifier)
        and agree(_words(known.name), _words(claimed.name))
        and agree(known.birth_date, claimed.birth_date)
    )


def sharing_id(patient: Patient) -> QuerySet[Patient]:
    """The records in use that have this one's id, itself among them."""
    same_id = Patient.objects.filter(site=patient.site_id, identifier=patient.identifier)
    return same_id.filter(retired=False) if patient.identifier else same_id.none()


def match(claimed: Patient) -> Patient:
    """The known patient that an unsaved one is, or itself, saved."""
    known = []
    if claimed.identifier:
        same_id = Patient.objects.filter(site=claimed.site_id, identifier=claimed.identifier)
        known = [record for record in same_id if record.merged_into_id or not record.retired]
    is_shared = len({record.merged_into_id or record.pk for record in known}) > 1
    # Where the id alone does not settle it, a record must confirm all that the file says.
    fitting = [
        record
        for record in known
        if could_be_same(record, claimed)
        and (_knows_as_much(record, claimed) or not (is_shared or record.retired))
    ]
    owners = {record.merged_into or record for record in fitting}
    if len(owners) == 1:
        patient = owners.pop()
        if patient in fitting and not _knows_as_much(patient, claimed):
            # Kept, so that a later file with another name or birth date is noticed.
            patient.name = patient.name or claimed.name
            patient.birth_date = patient.birth_date or claimed.birth_date
            patient.save()
        return patient
    if known:
        # Nothing says which of them has the right id, so all are held.
        sharing_id(claimed).update(held=True)
        claimed.held = True
    claimed.save()
    return claimed


def retire(patient: Patient, successor: Patient | None = None) -> None:
    """Take a record out of use. Later files that match it go to its successor, if it has one."""
    patient.aliases.update(merged_into=successor)
    patient.retired, patient.held, patient.merged_into = True, False, successor
    patient.save()
    release_last(patient)


def release_last(settled: Patient) -> None:
    """One held record alone has nobody left to be confused with."""
    held = sharing_id(settled).filter(held=True)
    if held.count() == 1:
        held.update(held=False)


def _knows_as_much(known: Patient, claimed: Patient) -> bool:
    has_name = known.name or not claimed.name
    return bool(has_name and (known.birth_date or not claimed.birth_date))


def _words(name: str) -> list[str]:
    """Formats differ in case and punctuation: "DOE^JANE" is "Doe, Jane"."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return [word for word in re.split(r"[\s,.^]+", folded) if word]
