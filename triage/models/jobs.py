from datetime import timedelta
from typing import ClassVar

from django.db import models
from django.utils import timezone

from triage.models.base import Row


class Leased(Row):
    """Work that one worker at a time claims, through `core.leases`."""

    LEASE: ClassVar[timedelta]

    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    """When a worker may claim it. While one works on it, this is the end of the lease."""
    holder = models.CharField(max_length=100, blank=True, default="", db_default="")
    """The id of the claim that may store its result. Empty until it is first claimed."""

    class Meta:
        abstract = True


class Priority(models.IntegerChoices):
    CLINIC = 10
    BULK = 20


class JobKind(models.TextChoices):
    """Each has an entry in `intake.pipeline.HANDLERS`."""

    DECODE = "decode"
    SCORE = "score"
    EXAMINE = "examine"


class Job(Leased):
    """An upload to decode, or work on a scan. The row is deleted when its result is stored."""

    LEASE = timedelta(seconds=10)

    kind = models.CharField(max_length=16, choices=JobKind, default=JobKind.SCORE)
    upload = models.OneToOneField("Upload", models.CASCADE, null=True, related_name="job")
    scan = models.ForeignKey(
        "Scan", models.CASCADE, "jobs", related_query_name="job", null=True, db_index=False
    )
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.CLINIC)
    batch = models.CharField(max_length=64, blank=True)
    """Marks the jobs of one imported folder."""

    class Meta:
        indexes = (
            models.Index(fields=["priority", "due_at"], name="job_order"),
            models.Index(fields=["batch", "priority", "due_at"], name="job_order_in_batch"),
        )
        constraints = (
            models.UniqueConstraint(fields=["scan", "kind"], name="one_job_of_a_kind"),
            models.CheckConstraint(
                condition=models.Q(kind=JobKind.DECODE, upload__isnull=False, scan=None)
                | ~models.Q(kind=JobKind.DECODE) & models.Q(upload=None, scan__isnull=False),
                name="job_has_one_subject",
            ),
        )
