"""Which part of the worklist is wanted. It travels in links, so it holds no name or patient id."""

from dataclasses import dataclass
from typing import Self

from django import forms
from django.db.models import Q, Value
from django.db.models.functions import Concat
from django.http import QueryDict

from scoring.errors import InputError
from triage import audit
from triage.accounts import permissions
from triage.audit import Actor
from triage.models import Patient, Tier, User
from triage.models.patients import Folded

MOST_PATIENTS = 50
LONGEST_SEARCH = 200
LAST_CHARACTER = "\U0010ffff"
BANDED = (Tier.FLAGGED, Tier.UNGRADABLE, Tier.BORDERLINE, Tier.LOW)
"""The tiers that give away the model's opinion."""
HIDDEN = "hidden"
TIER_NAMES = [*(tier.name.lower() for tier in Tier), HIDDEN]


class _Form(forms.Form):
    tier = forms.ChoiceField(choices=[(name, name) for name in TIER_NAMES], required=False)
    overdue = forms.BooleanField(required=False)
    site = forms.IntegerField(required=False)
    stream = forms.IntegerField(required=False)
    patients = forms.RegexField(rf"^\d{{1,18}}(-\d{{1,18}}){{,{MOST_PATIENTS}}}$", required=False)


@dataclass(frozen=True)
class WorklistFilter:
    tier: str = ""
    overdue: bool = False
    site: int | None = None
    stream: int | None = None
    patients: tuple[int, ...] = ()

    @classmethod
    def parse(cls, query: QueryDict) -> Self:
        form = _Form(query)
        for name in form.errors:
            raise InputError(f"The filter `{name}` is not valid. Start from the whole worklist.")
        fields = form.cleaned_data
        patients = tuple(int(pk) for pk in fields.pop("patients").split("-") if pk)
        return cls(**fields, patients=patients)

    def admits(self, tier: Tier, *, hide_model: bool) -> bool:
        if hide_model and tier in BANDED:
            return self.tier in ("", HIDDEN) and not self.overdue
        return self.tier in ("", tier.name.lower())


EVERYTHING = WorklistFilter()


def search(user: User, actor: Actor, text: str) -> list[Patient]:
    """Patients whose id or name starts so. Among too many, a whole id still finds its own."""
    patients = permissions.patients(user).alias(by_id=Folded("identifier"), by_name=Folded("name"))
    found: dict[int, Patient] = {}
    # SQLite folds only ASCII letters.
    for spelling in {text} if text.isascii() else {text, text.upper(), text.lower(), text.title()}:
        start, end = Folded(Value(spelling)), Folded(Concat(Value(spelling), Value(LAST_CHARACTER)))
        for field in ("by_id", "by_name"):
            starts = Q(**{f"{field}__gte": start, f"{field}__lt": end}, retired=False)
            in_index_order = patients.filter(starts).order_by("site", field)
            found |= {one.pk: one for one in in_index_order[: MOST_PATIENTS + 1]}
    matches = list(found.values())
    if len(matches) > MOST_PATIENTS:
        matches = list(patients.filter(by_id=Folded(Value(text)), retired=False)[:MOST_PATIENTS])
    audit.record_search(actor, matches, "worklist")
    if found and not matches:
        raise InputError(f"Over {MOST_PATIENTS} patients match. Type more of the id or name.")
    return sorted(matches, key=lambda patient: patient.pk)


def of_patients(patients: list[Patient]) -> str:
    """The value of the `patients` filter."""
    return "-".join(str(patient.pk) for patient in patients)
