from django.db import models
from django.utils import timezone

from triage.models.base import Row


class Job(Row):
    """An upload to decode or a scan to score. The row goes when its result is stored."""

    upload = models.OneToOneField("Upload", models.CASCADE, null=True, related_name="job")
    scan = models.OneToOneField("Scan", models.CASCADE, null=True, related_name="job")
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now, db_index=True)
    """When a worker may claim it. While one works on it, this is the end of the lease."""

    class Meta:
        constraints = (
            models.CheckConstraint(
                condition=models.Q(upload__isnull=True, scan__isnull=False)
                | models.Q(upload__isnull=False, scan__isnull=True),
                name="job_has_one_subject",
            ),
        )
