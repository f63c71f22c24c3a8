from django.db import models

from scoring.assessment import Thresholds
from triage.models.base import Record, Row
from triage.models.scores import ScanKind


class Stream(Row):
    """The scans of one kind from one device at one site, which share thresholds."""

    site = models.ForeignKey("Site", models.PROTECT, related_name="streams", db_index=False)
    device = models.TextField(blank=True)
    device_digest = models.CharField(max_length=64)
    """A file may name a device at greater length than an index can hold."""
    kind = models.CharField(max_length=8, choices=ScanKind)
    baseline_from = models.DateField(null=True)
    """Drift is measured from the first scans since this day, or ever."""
    drift = models.TextField(blank=True)
    """What has changed since the baseline, if anything has."""
    rebanded_to = models.BigIntegerField(null=True)
    """Open scans after this one have yet to follow a change of threshold or model."""

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["site", "device_digest", "kind"], name="one_stream"),
        )

    @property
    def title(self) -> str:
        kind = "single B-scans" if self.kind == ScanKind.BSCAN else "volumes"
        return f"{self.device or 'Unnamed device'}, {kind}"


class Day(Row):
    """Totals of a stream's scans for one of its site's days, as they were first banded."""

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="days", db_index=False)
    date = models.DateField()
    needs_check = models.BooleanField(default=True)
    """It was recounted after the stream was last checked for drift and for a new proposal."""
    scans = models.PositiveIntegerField(default=0)
    flagged = models.PositiveIntegerField(default=0)
    ungradable = models.PositiveIntegerField(default=0)
    confirmed = models.PositiveIntegerField(default=0)
    rejected = models.PositiveIntegerField(default=0)
    scores = models.JSONField(default=dict)
    """By model id: the `count` of gradable scans, and evenly spaced `quantiles` of their scores."""

    class Meta:
        constraints = (models.UniqueConstraint(fields=["stream", "date"], name="one_day"),)
        indexes = (
            models.Index(
                fields=["stream"], condition=models.Q(needs_check=True), name="day_unchecked"
            ),
        )


class Proposal(Record):
    """What a stream's decisions say of one model's thresholds. It changes nothing by itself."""

    stream = models.ForeignKey(Stream, models.PROTECT, related_name="proposals")
    present = models.ForeignKey("Threshold", models.PROTECT, related_name="+")
    """The threshold that it would replace, which names the model."""
    requested_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")
    rule = models.CharField(max_length=16)
    target_ppv = models.FloatField()
    target_sensitivity = models.FloatField()
    flagged = models.FloatField(null=True)
    borderline = models.FloatField(null=True)
    """Each is null where the decisions gave none, and `explanation` says why."""
    explanation = models.TextField(blank=True)
    reviews = models.PositiveIntegerField()
    abnormal = models.PositiveIntegerField()
    patients = models.PositiveIntegerField()
    last_scan_ref = models.BigIntegerField()
    report = models.JSONField()
    """`leave_one_out`, `workload`, `curves` and `histogram`, as docs/reference/api.md describes."""

    @property
    def has_answer(self) -> bool:
        return self.flagged is not None or self.borderline is not None

    @property
    def cutoffs(self) -> Thresholds:
        return self.present.cutoffs.updated(self.flagged, self.borderline)
