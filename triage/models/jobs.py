from django.db import models
from django.utils import timezone

from triage.models.base import Row


class Priority(models.IntegerChoices):
    CLINIC = 10
    BULK = 20


class Job(Row):
    """An upload to decode or a scan to score. The row goes when its result is stored."""

    upload = models.OneToOneField("Upload", models.CASCADE, null=True, related_name="job")
    scan = models.OneToOneField("Scan", models.CASCADE, null=True, related_name="job")
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.CLINIC)
    batch = models.CharField(max_length=64, blank=True)
    """Marks the jobs of one imported folder."""
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    """When a worker may claim it. While one works on it, this is the end of the lease."""
    holder = models.CharField(max_length=100, blank=True, default="", db_default="")
    """Names the claim that may store its result. Empty until it is first claimed."""

    class Meta:
        indexes = (
            models.Index(fields=["priority", "due_at"], name="job_order"),
            models.Index(fields=["batch", "priority", "due_at"], name="job_order_in_batch"),
        )
        constraints = (
            models.CheckConstraint(
                condition=models.Q(upload__isnull=True, scan__isnull=False)
                | models.Q(upload__isnull=False, scan__isnull=True),
                name="job_has_one_subject",
            ),
        )
