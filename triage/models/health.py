from django.db import models
from django.db.models.functions import Now

from triage.models.base import Row


class Heartbeat(Row):
    """A worker or scheduler that has not shut down cleanly. Times are by the database's clock."""

    key = models.UUIDField(unique=True)
    duties = models.TextField()
    """Its queues, or `scheduler`, separated by spaces."""
    host = models.TextField()
    pid = models.PositiveIntegerField()
    version = models.TextField()
    free_bytes = models.BigIntegerField(null=True)
    started_at = models.DateTimeField(db_default=Now())
    seen_at = models.DateTimeField(db_default=Now())


class Measurement(Row):
    """One total that every process adds to: a counter, or a part of a histogram."""

    hour = models.PositiveIntegerField()
    """Since 1970. Zero holds the total of all time."""
    name = models.TextField()
    labels = models.TextField()
    """Their values, separated by spaces."""
    part = models.TextField()
    """A bucket's upper bound, or `sum`. Empty for a counter."""
    value = models.FloatField()
    changed_at = models.DateTimeField()

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["hour", "name", "labels", "part"], name="one_measurement"
            ),
        )
