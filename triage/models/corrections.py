from django.db import models

from triage.models.base import Record


class Correction(Record):
    """A person changed a scan's patient, eye or date. The audit trail refers to it by number."""

    scan = models.ForeignKey("Scan", models.PROTECT, related_name="corrections")
    made_by = models.ForeignKey("User", models.PROTECT, related_name="+", db_index=False)
    reason = models.TextField()
    former_patient = models.ForeignKey("Patient", models.PROTECT, related_name="+")
    former_eye = models.CharField(max_length=1, blank=True)
    former_date = models.DateField(null=True)


class Withdrawal(Record):
    """A person withdrew a scan, or undid that."""

    scan = models.ForeignKey("Scan", models.PROTECT, related_name="withdrawals")
    made_by = models.ForeignKey("User", models.PROTECT, related_name="+", db_index=False)
    reason = models.TextField()
    is_undoing = models.BooleanField(default=False)

    # The scan's state before withdrawal, restored if that is undone.
    was_open = models.BooleanField()
    second_reading = models.CharField(max_length=16, blank=True)


class Resolution(Record):
    """A person settled a held identity."""

    patient = models.ForeignKey("Patient", models.PROTECT, related_name="resolutions")
    made_by = models.ForeignKey("User", models.PROTECT, related_name="+", db_index=False)
    reason = models.TextField()
    became = models.ForeignKey("Patient", models.PROTECT, null=True, related_name="+")
    """The record that took over its scans, if one did."""
