from django.db import models

from scoring.assessment import Fault, Thresholds
from triage.models.base import Record

FAULT_SENTENCES = {fault.name: f"{fault}." for fault in Fault}


class ScoringModel(Record):
    """A model bundle that has been used here, known by its digest."""

    name = models.TextField()
    digest = models.CharField(max_length=64, unique=True)
    map_cold = models.FloatField()
    map_hot = models.FloatField()

    @property
    def map_scale(self) -> tuple[float, float]:
        return self.map_cold, self.map_hot


class ScanKind(models.TextChoices):
    BSCAN = "bscan", "Single B-scan"
    VOLUME = "volume"


class Threshold(Record):
    """Cut-offs for one model's scores. With no site, they are the model's starting ones."""

    model = models.ForeignKey(ScoringModel, models.PROTECT, related_name="thresholds")
    kind = models.CharField(max_length=8, choices=ScanKind)
    site = models.ForeignKey("Site", models.PROTECT, null=True, related_name="thresholds")
    device = models.TextField(null=True)  # noqa: DJ001
    """Null for every device of the site; empty for scans that name no device."""
    flagged = models.FloatField()
    borderline = models.FloatField()
    is_calibrated = models.BooleanField(default=False)
    """Both cut-offs come from this site's decisions."""
    proposal = models.ForeignKey("Proposal", models.PROTECT, null=True, related_name="+")
    replaces = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    """What rolling back restores."""
    undoes = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    set_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["model", "kind"],
                condition=models.Q(site=None),
                name="one_starting_threshold",
            ),
        )

    @property
    def cutoffs(self) -> Thresholds:
        return Thresholds(flagged=self.flagged, borderline=self.borderline)


class Score(Record):
    """What one model said of one scan."""

    scan = models.ForeignKey("Scan", models.PROTECT, related_name="scores", db_index=False)
    model = models.ForeignKey(ScoringModel, models.PROTECT, related_name="scores")
    value = models.FloatField()
    burden = models.FloatField()
    worst_slice = models.PositiveIntegerField()
    reason = models.TextField(blank=True)
    """Why the scan is ungradable, if it is."""
    slice_scores = models.JSONField()
    slice_burdens = models.JSONField()
    slice_faults = models.JSONField()
    """For each slice, the name of its `Fault`, or null."""
    is_catch_up = models.BooleanField(default=False)
    """Made because the scan was still waiting when its site changed model."""

    class Meta:
        constraints = (models.UniqueConstraint(fields=["scan", "model"], name="one_score_a_model"),)

    @property
    def fault_sentences(self) -> list[str | None]:
        return [code and FAULT_SENTENCES[code] for code in self.slice_faults]
