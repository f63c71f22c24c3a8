"""Matching a scan to a patient without ever merging two people."""

import re
import unicodedata

from triage.models import Patient


def agree(one: object, other: object) -> bool:
    """What is unknown contradicts nothing."""
    return not one or not other or one == other


def could_be_same(known: Patient, claimed: Patient) -> bool:
    return (
        known.identifier == claimed.identifier
        and agree(_words(known.name), _words(claimed.name))
        and agree(known.birth_date, claimed.birth_date)
    )


def match(claimed: Patient) -> Patient:
    """The known patient that an unsaved one is, or itself, saved. Hold the site's lock."""
    same_id = Patient.objects.filter(site=claimed.site, identifier=claimed.identifier)
    known = list(same_id) if claimed.identifier else []
    candidates = [patient for patient in known if could_be_same(patient, claimed)]
    if len(candidates) == 1:
        patient = candidates[0]
        # Kept, so that a later file with another name or birth date is noticed.
        patient.name = patient.name or claimed.name
        patient.birth_date = patient.birth_date or claimed.birth_date
        patient.save()
        return patient
    if known:
        # Nothing says which of them has the right id, so all are held.
        same_id.update(held=True)
        claimed.held = True
    claimed.save()
    return claimed


def _words(name: str) -> list[str]:
    """Formats differ in case and punctuation: "DOE^JANE" is "Doe, Jane"."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return [word for word in re.split(r"[\s,.^]+", folded) if word]
