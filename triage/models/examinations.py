"""What the examiner found and measured in a scan, and graders' edits to its measurements."""

from typing import TYPE_CHECKING

from django.db import models

from scoring.assessment import Concern
from triage.models.base import Record

if TYPE_CHECKING:
    from scoring.measurements import Thickness
    from triage.models.scans import Scan

OTHER_SIDE = str.maketrans("NT", "TN")


def mirrored(zones: "Thickness") -> "Thickness":
    """The same measurements, had they been of the other eye."""
    return dict.fromkeys(zones) | {name.translate(OTHER_SIDE): um for name, um in zones.items()}


class RefittedHeads(Record):
    """Heads taught by a site's graders. The newest apply while `model` is the site's model."""

    site = models.ForeignKey("Site", models.PROTECT, related_name="refitted_heads")
    model = models.ForeignKey("ScoringModel", models.PROTECT, related_name="+")
    run = models.ForeignKey("LearningRun", models.PROTECT, null=True, related_name="heads")
    examiner = models.CharField(max_length=64)
    """The digest of the only examiner that they suit."""
    weights = models.BinaryField()
    """From `Heads.to_bytes`."""


class Measured(Record):
    scan: "models.ForeignKey[Scan, Scan]"

    fovea = models.JSONField(null=True)
    """[slice, column]."""
    right_eye_thickness = models.JSONField(null=True)
    """ETDRS zones, named as for a right eye, so that they stay true if the eye is corrected."""
    volumes_nl = models.JSONField(null=True)

    class Meta:
        abstract = True

    @property
    def thickness(self) -> "Thickness | None":
        """For the eye that the scan is now known to be of."""
        zones: Thickness | None = self.right_eye_thickness
        if zones is None or self.scan.eye == "R":
            return zones
        if self.scan.eye == "L":
            return mirrored(zones)
        return {name: None if name[0] in "NT" else value for name, value in zones.items()}


class Examination(Measured):
    """Its layers, outlines and evidence are in a file, which `storage.examinations` reads."""

    scan = models.ForeignKey("Scan", models.PROTECT, related_name="examinations")
    examiner = models.CharField(max_length=64)
    """Its digest."""
    heads = models.ForeignKey(
        RefittedHeads, models.PROTECT, null=True, related_name="+", db_index=False
    )
    """Null for the examiner's own."""
    findings = models.JSONField()
    """A confidence from 0 to 1 for each `Finding`."""
    suspected = models.JSONField()
    """The names of those that pass their thresholds, the likeliest first."""
    urgency = models.FloatField()
    urgent = models.BooleanField()
    slice_findings = models.JSONField()
    """Slices x findings, in the order of `Finding`."""
    slice_urgencies = models.JSONField()
    shows_centre = models.BooleanField(null=True)
    """Whether a volume shows the fovea and the central 3 mm. Null for a single B-scan."""

    @property
    def concerns(self) -> list[Concern]:
        raised = {
            Concern.URGENT: self.urgent,
            Concern.SUSPECTED: bool(self.suspected),
            Concern.OFF_CENTRE: self.shows_centre is False,
        }
        return [concern for concern, is_raised in raised.items() if is_raised]


class MeasurementEdit(Measured):
    """A grader's lines and fovea, and the figures that follow. Each includes the earlier ones."""

    scan = models.ForeignKey("Scan", models.PROTECT, related_name="edits")
    examination = models.ForeignKey(Examination, models.PROTECT, related_name="edits")
    grader = models.ForeignKey("User", models.PROTECT, related_name="+")
    lines = models.JSONField(default=dict)
    """By slice number, 3 x columns of rows, null where not traced. Other slices are unedited."""
