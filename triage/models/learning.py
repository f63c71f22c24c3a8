from datetime import timedelta

from django.db import models
from django.utils import timezone

from triage.models.base import Record
from triage.models.jobs import Leased


class Activation(Record):
    """A site's scans are scored by the model of its newest activation."""

    site = models.ForeignKey("Site", models.PROTECT, related_name="activations")
    model = models.ForeignKey("ScoringModel", models.PROTECT, related_name="activations")
    activated_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")


class Split(models.TextChoices):
    TRAINING = "training"
    CALIBRATION = "calibration"
    TEST = "test"


class Assignment(Record):
    """A scan's permanent split. It also applies to its patient, before and after a correction."""

    scan = models.OneToOneField("Scan", models.CASCADE, related_name="assignment")
    site = models.ForeignKey("Site", models.PROTECT, related_name="+")
    patient_ref = models.BigIntegerField()
    split = models.CharField(max_length=16, choices=Split)


class RunState(models.TextChoices):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    CANCELLED = "cancelled"
    FAILED = "failed"


UNFINISHED = (RunState.WAITING, RunState.RUNNING)


class LearningRun(Leased):
    """One try at learning a model from a site's decisions."""

    LEASE = timedelta(seconds=30)

    site = models.ForeignKey("Site", models.PROTECT, related_name="runs")
    started_by = models.ForeignKey("User", models.PROTECT, related_name="+")
    started_at = models.DateTimeField(default=timezone.now)
    effort = models.FloatField(default=1)
    state = models.CharField(max_length=16, choices=RunState, default=RunState.WAITING)
    stage = models.TextField(blank=True)
    step = models.PositiveIntegerField(default=0)
    steps = models.PositiveIntegerField(default=0)
    message = models.TextField(blank=True)
    """Why it failed, or why its candidate is or is not offered."""
    candidate = models.ForeignKey("ScoringModel", models.PROTECT, null=True, related_name="runs")
    compared_with = models.ForeignKey("ScoringModel", models.PROTECT, null=True, related_name="+")
    is_no_worse = models.BooleanField(default=False)
    report = models.JSONField(default=dict)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["site"], condition=models.Q(state__in=UNFINISHED), name="one_run_at_a_time"
            ),
        )

    @property
    def is_finished(self) -> bool:
        return self.state not in UNFINISHED
