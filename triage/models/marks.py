from django.db import models

from triage.models.base import Record, Row


class Finding(models.TextChoices):
    DRUSEN = "drusen"
    INTRARETINAL_FLUID = "intraretinal_fluid", "Intraretinal fluid"
    SUBRETINAL_FLUID = "subretinal_fluid", "Subretinal fluid"
    DETACHMENT = "detachment"
    ATROPHY = "atrophy"
    MEMBRANE = "membrane"
    ARTEFACT = "artefact"
    OTHER = "other"


class Tool(models.TextChoices):
    BOX = "box"
    BRUSH = "brush"
    HEAT = "heat", "Accepted from the heatmap"


class Mark(Record):
    """A finding on one slice, in the scan's own pixels, counted from 0 at the top left."""

    review = models.ForeignKey("Review", models.PROTECT, related_name="marks")
    slice = models.PositiveIntegerField()
    finding = models.CharField(max_length=24, choices=Finding)
    tool = models.CharField(max_length=8, choices=Tool)
    box = models.JSONField()
    """[x, y, width, height] of all that it covers, as COCO has it."""
    runs = models.JSONField(default=list)
    """Each [row, first column, length] that it covers. A box has none, and covers its box."""


class Draft(Row):
    """An unfinished decision. It is stored on the server, since browsers may be shared."""

    scan = models.ForeignKey("Scan", models.CASCADE, related_name="drafts", db_index=False)
    reader = models.ForeignKey("User", models.CASCADE, related_name="drafts")
    content = models.JSONField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["scan", "reader"], name="one_draft_each"),)
