from django.db import models

from triage.models.base import Record


class Correction(Record):
    """A person changed whose scan this is, or which eye. The audit trail refers to it by number."""

    scan = models.ForeignKey("Scan", models.PROTECT, related_name="corrections")
    made_by = models.ForeignKey("User", models.PROTECT, related_name="+", db_index=False)
    reason = models.TextField()
    former_patient = models.ForeignKey("Patient", models.PROTECT, related_name="+")
    former_eye = models.CharField(max_length=1, blank=True)


class Resolution(Record):
    """A person settled a held identity."""

    patient = models.ForeignKey("Patient", models.PROTECT, related_name="resolutions")
    made_by = models.ForeignKey("User", models.PROTECT, related_name="+", db_index=False)
    reason = models.TextField()
    became = models.ForeignKey("Patient", models.PROTECT, null=True, related_name="+")
    """The record that took over its scans, if one did."""
