from django.db import models

from triage.models.base import Row


class Patient(Row):
    """One person at one site. Each scan that came without an id has a patient of its own."""

    site = models.ForeignKey("Site", models.PROTECT, related_name="patients", db_index=False)
    identifier = models.TextField(blank=True)
    name = models.TextField(blank=True)
    birth_date = models.DateField(null=True, blank=True)
    held = models.BooleanField(default=False)
    """Another patient of the site has this id, with another name or birth date."""

    class Meta:
        indexes = (models.Index(fields=["site", "identifier"], name="patient_by_identifier"),)
        constraints = (
            models.UniqueConstraint(
                fields=["site", "identifier"],
                condition=models.Q(held=False) & ~models.Q(identifier=""),
                name="shared_identifiers_are_held",
            ),
        )
