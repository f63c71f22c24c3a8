from datetime import timedelta

from django.db import models
from django.utils import timezone

from triage.models.base import Row
from triage.models.jobs import Leased
from triage.models.learning import UNFINISHED, RunState


class Export(Leased):
    """A report that a worker makes, and keeps for a while for the user who ordered it."""

    LEASE = timedelta(seconds=15)

    site = models.ForeignKey("Site", models.PROTECT, related_name="exports")
    user = models.ForeignKey("User", models.CASCADE, related_name="exports")
    address = models.CharField(max_length=64, blank=True)
    report = models.CharField(max_length=32)
    since = models.DateField(null=True)
    until = models.DateField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=16, choices=RunState, default=RunState.WAITING)
    kept_until = models.DateTimeField(null=True)
    """When a finished export is deleted."""
    file_name = models.CharField(max_length=64, blank=True)
    size = models.BigIntegerField(default=0)
    """In bytes, so far."""
    message = models.TextField(blank=True)
    """Why there is no file."""

    @property
    def is_finished(self) -> bool:
        return self.state not in UNFINISHED

    @property
    def stored_names(self) -> list[str]:
        """One for each attempt, since a worker that was given up for dead may yet write its own."""
        return [f"exports/{self.pk}-{attempt}" for attempt in range(1, self.attempts + 1)]


class ExportedEye(Row):
    """A scan as it stood when it went into an export."""

    export = models.ForeignKey(Export, models.CASCADE, related_name="eyes", db_index=False)
    # No constraint, so that an export and an erasure never wait for each other.
    scan = models.ForeignKey("Scan", models.CASCADE, related_name="+", db_constraint=False)
    facts = models.JSONField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["export", "scan"], name="exported_once"),)
