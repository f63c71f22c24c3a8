from django.db import models
from django.utils import timezone

from scoring import volume
from scoring.assessment import Band, Concern, Fault
from scoring.findings import Finding
from triage.models.base import BAND_CHOICES, Row
from triage.models.reviews import Decision, SecondReading
from triage.models.scores import ScanKind


class Tier(models.IntegerChoices):
    """The parts of the worklist. `worklist.ordering` puts them in order."""

    URGENT = 3
    DISPUTED = 5, "Readers disagree"
    SECOND = 7, "Second reading"
    FLAGGED = 10
    UNGRADABLE = 20, "Ungradable or failed"
    BORDERLINE = 30
    LOW = 40
    UNSCORED = 50, "Not yet scored"


class Completeness(models.TextChoices):
    """Doubts about a series that was sent a file a slice."""

    UNCOUNTED = "uncounted", volume.UNCOUNTED
    DISCONTINUOUS = "discontinuous", f"{Fault.DISCONTINUOUS}. Send each eye in a folder of its own."
    INTERRUPTED = "interrupted", "The transfer broke off, so slices may be missing. Send it again."


class ExaminationState(models.TextChoices):
    """Of a scan that was stored before scans were examined. Others are examined as they score."""

    DUE = "due", "Not yet measured"
    FAILED = "failed", "Could not be measured"


IN_USE = models.Q(superseded_by=None, withdrawn_at=None)
"""Any other scan is set aside: it is kept, but is not read, compared, counted or reported."""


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
    device_thickness = models.JSONField(null=True)
    """The device's own micrometres by ETDRS zone, if the file has them."""
    study_uid = models.TextField(blank=True)
    series_uid = models.TextField(blank=True)
    known_label = models.TextField(blank=True)
    """A diagnosis that came in a manifest. Readers are not shown it."""
    completeness = models.CharField(max_length=16, blank=True, choices=Completeness)
    superseded_by = models.ForeignKey("self", models.PROTECT, null=True, related_name="supersedes")
    """The rest of its slices came later, and that scan has them all."""
    withdrawn_at = models.DateTimeField(null=True)
    """It was sent in error."""
    future_date = models.DateField(null=True)
    future_birth_date = models.DateField(null=True)
    """Dates that were in the future when given, and so were rejected."""

    # The patient's details from its file or last correction. The patient's record uses these.
    stated_identifier = models.TextField(blank=True, default="", db_default="")
    stated_name = models.TextField(blank=True, default="", db_default="")
    stated_birth_date = models.DateField(null=True)

    # Where it stands now; only `worklist.transitions` writes these.
    score = models.ForeignKey("Score", models.PROTECT, null=True, related_name="+")
    threshold = models.ForeignKey("Threshold", models.PROTECT, null=True, related_name="+")
    band = models.CharField(max_length=16, blank=True, choices=BAND_CHOICES)
    lowest_band = models.CharField(
        max_length=16, choices=BAND_CHOICES, default=Band.LOW.value, db_default=Band.LOW.value
    )
    """No threshold gives it a lower band than this."""
    failure = models.TextField(blank=True)
    examination = models.ForeignKey("Examination", models.PROTECT, null=True, related_name="+")
    examination_state = models.CharField(
        max_length=8,
        blank=True,
        choices=ExaminationState,
        default="",
        db_default=ExaminationState.DUE.value,
    )
    tier = models.PositiveSmallIntegerField(choices=Tier, default=Tier.UNSCORED)
    rank = models.FloatField(default=0)
    """The score, negated: the lowest is read first within a tier."""
    urgent_rank = models.FloatField(null=True)
    """Set if it was banded as urgent: the lowest of these is read first."""
    read_probability = models.FloatField(default=1)
    """The chance that a person reads it, by which figures drawn from reviews are weighted."""
    is_open = models.BooleanField(default=True)
    closed_at = models.DateTimeField(null=True)
    closed_unread_at = models.DateTimeField(null=True)
    """It fell outside the sample of `low` scans. This stays if it is reopened or read."""
    review = models.ForeignKey("Review", models.PROTECT, null=True, related_name="+")
    """The decision in force. It is final once the scan is closed."""
    second_reading = models.CharField(max_length=16, blank=True, choices=SecondReading)
    second_chance = models.FloatField(null=True)
    """The chance with which double reading chose it, if it did."""
    is_outdated = models.BooleanField(default=False)
    """Open, and still to be scored by the model that its site has since changed to."""
    stream = models.ForeignKey("Stream", models.PROTECT, null=True, related_name="scans")
    first_score = models.ForeignKey("Score", models.PROTECT, null=True, related_name="+")
    first_band = models.CharField(max_length=16, blank=True, choices=BAND_CHOICES)
    """As on arrival: later changes reach only waiting scans, and would skew monitoring."""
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
            models.Index(
                fields=["site", "tier", "received_at", "id"],
                condition=models.Q(is_open=True),
                name="scan_deadline_order",
            ),
            models.Index(
                fields=["stream", "tier", "rank", "id"],
                condition=models.Q(is_open=True),
                name="scan_device_reading_order",
            ),
            models.Index(
                fields=["stream", "tier", "received_at", "id"],
                condition=models.Q(is_open=True),
                name="scan_device_deadline_order",
            ),
            models.Index(
                fields=["site", "tier", "urgent_rank", "id"],
                condition=models.Q(is_open=True, urgent_rank__isnull=False),
                name="scan_urgent_order",
            ),
            models.Index(
                fields=["stream", "tier", "urgent_rank", "id"],
                condition=models.Q(is_open=True, urgent_rank__isnull=False),
                name="scan_device_urgent_order",
            ),
            models.Index(
                fields=["review", "is_open", "id"],
                condition=models.Q(examination_state=ExaminationState.DUE),
                name="scan_unexamined",
            ),
            models.Index(
                fields=["site", "id"],
                condition=models.Q(closed_unread_at__isnull=False, is_open=False, review=None),
                name="scan_closed_unread",
            ),
            models.Index(
                fields=["stream", "received_at"],
                condition=models.Q(read_probability__lt=1, closed_unread_at=None),
                name="scan_sampled",
            ),
            models.Index(fields=["pixels_checksum", "site"], name="scan_by_pixels"),
            models.Index(fields=["series_uid", "site"], name="scan_by_series"),
            models.Index(fields=["stream", "received_at"], name="scan_by_day"),
            models.Index(
                fields=["stream", "id"], condition=models.Q(is_open=True), name="scan_unread"
            ),
            models.Index(
                fields=["site", "tier", "rank"],
                condition=models.Q(is_outdated=True),
                name="scan_outdated",
            ),
            models.Index(
                fields=["site", "id"],
                condition=models.Q(second_reading=SecondReading.WANTED),
                name="scan_second_reading",
            ),
            models.Index(
                fields=["site", "id"],
                condition=models.Q(second_reading=SecondReading.WANTED, is_open=False),
                name="scan_rejected_flag",
            ),
            models.Index(
                fields=["site", "id"],
                condition=models.Q(withdrawn_at__isnull=False),
                name="scan_withdrawn",
            ),
        )

    @property
    def kind(self) -> ScanKind:
        return ScanKind.BSCAN if self.slices == 1 else ScanKind.VOLUME

    @property
    def spacing(self) -> volume.Spacing:
        return volume.Spacing(self.row_mm, self.column_mm, self.slice_mm)

    @property
    def reason(self) -> str:
        """Why the model gives no risk band, if it does not."""
        return self.score.reason if self.score else self.failure

    @property
    def score_band(self) -> Band | None:
        """The band by score and threshold alone, if it is scored."""
        return self.threshold.cutoffs.band(-self.rank) if self.threshold else None

    @property
    def is_urgent(self) -> bool:
        """As it was banded. A scan that was examined after its decision never is."""
        return self.urgent_rank is not None

    @property
    def is_flagged(self) -> bool:
        """By its score or its urgency, even if it is ungradable."""
        return self.is_urgent or self.score_band is Band.FLAGGED

    @property
    def opinion(self) -> str:
        """What the examination adds to the band, in words."""
        if self.examination is None:
            return f"{self.get_examination_state_display()}." if self.examination_state else ""
        named = ", ".join(Finding(name).label for name in self.examination.suspected).capitalize()
        if not named and (self.examination.urgent or self.band == Band.FLAGGED):
            named = "Unclassified"
        is_off_centre = self.examination.shows_centre is False and self.band != Band.UNGRADABLE
        sentences = (named, Concern.OFF_CENTRE.label if is_off_centre else "")
        return " ".join(f"{one}." for one in sentences if one)

    @property
    def is_rejected_flag(self) -> bool:
        is_normal = self.review is not None and self.review.decision == Decision.NORMAL
        return is_normal and self.is_flagged

    @property
    def interruption(self) -> str:
        """Why it must not be given a risk band, whatever its slices look like."""
        is_broken = self.completeness in (Completeness.INTERRUPTED, Completeness.DISCONTINUOUS)
        return self.get_completeness_display() if is_broken else ""

    @property
    def set_aside(self) -> str:
        """Why it is not IN_USE, if it is not."""
        if self.superseded_by_id:
            return f"More slices came later. Scan {self.superseded_by_id} has them all."
        return "This scan was withdrawn." if self.withdrawn_at else ""

    @property
    def date_doubt(self) -> str:
        """It lasts until the date is known."""
        doubted = {
            "acquisition date": self.future_date and not self.acquired_date,
            "birth date": self.future_birth_date and not self.patient.birth_date,
        }
        return " ".join(
            f"The {what} was in the future, so it is taken as unknown. Check it, and correct it."
            for what, is_doubted in doubted.items()
            if is_doubted
        )

    @property
    def is_reserved(self) -> bool:
        return self.reserved_until is not None and self.reserved_until > timezone.now()
