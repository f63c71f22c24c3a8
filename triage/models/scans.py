from django.db import models
from django.utils import timezone

from triage.models.base import BAND_CHOICES, Row
from triage.models.scores import ScanKind


class Tier(models.IntegerChoices):
    """The parts of the worklist, in reading order."""

    FLAGGED = 10
    UNGRADABLE = 20, "Ungradable or failed"
    BORDERLINE = 30
    LOW = 40
    UNSCORED = 50, "Not yet scored"


class Scan(Row):
    """One eye, one acquisition."""

    site = models.ForeignKey("Site", models.PROTECT, related_name="scans", db_index=False)
    patient = models.ForeignKey("Patient", models.PROTECT, related_name="scans")
    received_at = models.DateTimeField(default=timezone.now)

    # What the file says. The date and time are the device's wall clock, which has no zone.
    eye = models.CharField(max_length=1, blank=True, choices=[("R", "Right"), ("L", "Left")])
    acquired_date = models.DateField(null=True)
    acquired_time = models.TimeField(null=True)
    device = models.TextField(blank=True)
    non_macular = models.BooleanField(default=False)
    slices = models.PositiveIntegerField()
    rows = models.PositiveIntegerField()
    columns = models.PositiveIntegerField()
    row_mm = models.FloatField(null=True)
    column_mm = models.FloatField(null=True)
    slice_mm = models.FloatField(null=True)
    pixels_checksum = models.CharField(max_length=64)
    localizer_checksum = models.CharField(max_length=64, blank=True)
    slice_lines = models.JSONField(default=list)

    # Where it stands now; worklist.py keeps these in step.
    score = models.ForeignKey("Score", models.PROTECT, null=True, related_name="+")
    threshold = models.ForeignKey("Threshold", models.PROTECT, null=True, related_name="+")
    band = models.CharField(max_length=16, blank=True, choices=BAND_CHOICES)
    failure = models.TextField(blank=True)
    tier = models.PositiveSmallIntegerField(choices=Tier, default=Tier.UNSCORED)
    rank = models.FloatField(default=0)
    """The lowest is read first within a tier."""
    read_probability = models.FloatField(default=1)
    """The chance that a person reads it, by which figures drawn from reviews are weighted."""
    is_open = models.BooleanField(default=True)
    review = models.ForeignKey("Review", models.PROTECT, null=True, related_name="+")
    """The decision in force."""
    version = models.PositiveIntegerField(default=1)
    """Rises whenever what a reader would see changes."""
    reserved_by = models.ForeignKey("User", models.SET_NULL, null=True, related_name="+")
    reserved_until = models.DateTimeField(null=True)

    class Meta:
        indexes = (
            models.Index(
                fields=["site", "tier", "rank", "id"],
                condition=models.Q(is_open=True),
                name="scan_reading_order",
            ),
            models.Index(fields=["pixels_checksum", "site"], name="scan_by_pixels"),
        )

    @property
    def kind(self) -> ScanKind:
        return ScanKind.BSCAN if self.slices == 1 else ScanKind.VOLUME

    @property
    def reason(self) -> str:
        """Why the model gives no risk band, if it does not."""
        return self.score.reason if self.score else self.failure

    @property
    def is_reserved(self) -> bool:
        return self.reserved_until is not None and self.reserved_until > timezone.now()
