from uuid import uuid4

from django.db import models

from triage.models.base import BAND_CHOICES, Record


class Result(Record):
    """What was sent out about one eye. It is superseded once the scan says otherwise."""

    scan = models.ForeignKey("Scan", models.PROTECT, related_name="results", db_index=False)
    number = models.PositiveIntegerField()
    uuid = models.UUIDField(default=uuid4)
    study_uid = models.CharField(max_length=64)
    replaces = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")

    # As they stood when it was issued.
    patient = models.ForeignKey("Patient", models.PROTECT, related_name="+")
    identifier = models.TextField(blank=True)
    name = models.TextField(blank=True)
    birth_date = models.DateField(null=True)
    eye = models.CharField(max_length=1, blank=True, choices=[("R", "Right"), ("L", "Left")])
    acquired_date = models.DateField(null=True)
    review = models.ForeignKey("Review", models.PROTECT, null=True, related_name="+")
    """Null if the scan closed unread."""
    is_preliminary = models.BooleanField()
    score = models.ForeignKey("Score", models.PROTECT, null=True, related_name="+")
    threshold = models.ForeignKey("Threshold", models.PROTECT, null=True, related_name="+")
    band = models.CharField(max_length=16, blank=True, choices=BAND_CHOICES)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["scan", "number"], name="one_result_each"),)
