from typing import Any

from django.db import models
from django.db.models.functions import Upper

from triage.models.base import Row
from triage.models.identifiers import match_key


class Folded(Upper):
    """Upper case, sorted by code point, so that a prefix search is one index range."""

    def as_postgresql(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template='(UPPER(%(expressions)s) COLLATE "C")')


class MatchKeyField(models.TextField):
    """Computed from the row's identifier on every save, including bulk inserts."""

    def pre_save(self, row: Any, add: bool) -> str:
        setattr(row, self.attname, key := match_key(row.identifier))
        return key


class Patient(Row):
    """One person at one site. Each scan that came without an id has a patient of its own."""

    site = models.ForeignKey("Site", models.PROTECT, related_name="patients", db_index=False)
    identifier = models.TextField(blank=True)
    key = MatchKeyField(blank=True, default="", db_default="")
    """The id without case, spacing or punctuation. Records that share one may be one person."""
    name = models.TextField(blank=True)
    birth_date = models.DateField(null=True, blank=True)
    held = models.BooleanField(default=False)
    """Another record of the site has this id, and nobody has said if it is the same person."""
    retired = models.BooleanField(default=False)
    """A person has moved its scans to another record."""
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, related_name="aliases")
    """Where later files with this id, name and birth date go."""

    class Meta:
        indexes = (
            models.Index(fields=["site", "identifier"], name="patient_by_identifier"),
            models.Index(fields=["site", "key"], name="patient_by_key"),
            models.Index(models.F("site"), Folded("identifier"), name="patient_id_search"),
            models.Index(models.F("site"), Folded("name"), name="patient_name_search"),
            models.Index(fields=["site", "id"], condition=models.Q(held=True), name="patient_held"),
        )
