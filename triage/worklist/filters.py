"""The worklist's filters and search. Filters appear in URLs, so they hold no name or patient id."""

import re
from dataclasses import dataclass
from typing import Self

from django.db.models import Q, Value
from django.db.models.functions import Concat
from django.http import QueryDict
from rest_framework import serializers

from scoring.errors import InputError
from triage import audit
from triage.accounts import permissions
from triage.audit import Actor
from triage.models import Patient, Tier, User
from triage.models.patients import Folded

MOST_PATIENTS = 50
LONGEST_SEARCH = 200
LAST_CHARACTER = "\U0010ffff"
BANDED = (Tier.URGENT, Tier.FLAGGED, Tier.UNGRADABLE, Tier.BORDERLINE, Tier.LOW)
"""The tiers that reveal the model's opinion."""
HIDDEN = "hidden"
TIER_NAMES = [*(tier.name.lower() for tier in Tier), HIDDEN]


class FilterQuery(serializers.Serializer[None]):
    """The query parameters, for pages, the API and its schema."""

    tier = serializers.ChoiceField(TIER_NAMES, required=False)
    overdue = serializers.BooleanField(required=False)
    site = serializers.IntegerField(required=False)
    stream = serializers.IntegerField(required=False)
    patients = serializers.CharField(required=False, help_text="Set by a search")

    def validate_patients(self, text: str) -> tuple[int, ...]:
        if not re.fullmatch(rf"\d{{1,18}}(-\d{{1,18}}){{,{MOST_PATIENTS}}}", text):
            raise serializers.ValidationError
        return tuple(map(int, text.split("-")))


@dataclass(frozen=True)
class WorklistFilter:
    tier: str = ""
    overdue: bool = False
    site: int | None = None
    stream: int | None = None
    patients: tuple[int, ...] = ()

    @classmethod
    def parse(cls, query: QueryDict) -> Self:
        given = FilterQuery(data=query)
        if not given.is_valid():
            name = next(iter(given.errors))
            raise InputError(f"The filter `{name}` is not valid. Start from the whole worklist.")
        return cls(**given.validated_data)

    def admits(self, tier: Tier, *, hide_model: bool) -> bool:
        if hide_model and tier in BANDED:
            return self.tier in ("", HIDDEN) and not self.overdue
        return not self.tier or self.tier in names_of(tier)


EVERYTHING = WorklistFilter()


def names_of(tier: Tier) -> tuple[str, ...]:
    """The filters and counts that include it. An urgent eye is flagged too."""
    return ("urgent", "flagged") if tier == Tier.URGENT else (tier.name.lower(),)


def search(user: User, actor: Actor, text: str) -> list[Patient]:
    """Patients whose id or name starts with `text`. If too many do, only exact ids match."""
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
