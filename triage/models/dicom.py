from django.db import models
from django.utils import timezone

from triage.models.base import Row


class ReceivedObject(Row):
    """An acknowledged DICOM object. It waits in the spool until no more of its study arrives."""

    site = models.ForeignKey("Site", models.PROTECT, related_name="+", db_index=False)
    sender = models.CharField(max_length=16)
    association = models.UUIDField()
    released = models.BooleanField(default=False)
    """Its association was released normally, not ended by an abort or a crash."""
    received_at = models.DateTimeField(default=timezone.now)
    patient_identifier = models.TextField(blank=True)
    """So that it is erased with its patient, even if it never gives a scan."""
    study_uid = models.CharField(max_length=64, blank=True)
    series_uid = models.CharField(max_length=64, blank=True)
    """Empty unless it holds B-scans."""
    slot = models.CharField(max_length=64, blank=True)
    """The same if an object is sent twice."""
    is_slice = models.BooleanField(default=False)
    """It may be a piece of a scan that is spread over several objects."""
    is_counted = models.BooleanField(default=False)
    """It says how many pieces there are."""
    file = models.CharField(max_length=100)
    """Its name in the spool, which starts with its SHA-256."""
    upload = models.ForeignKey("Upload", models.CASCADE, null=True, related_name="+")
    """The zip that holds it, once it has left the spool."""

    class Meta:
        indexes = (models.Index(fields=["site", "study_uid"], name="received_by_study"),)
