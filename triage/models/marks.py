from django.db import models

from triage.models.base import Record, Row


class Finding(models.TextChoices):
    """`scoring.findings.Finding`, and two more. Exports number them in this order."""

    DRUSEN = "drusen"
    INTRARETINAL_FLUID = "intraretinal_fluid", "Intraretinal fluid"
    SUBRETINAL_FLUID = "subretinal_fluid", "Subretinal fluid"
    PIGMENT_EPITHELIAL_DETACHMENT = "pigment_epithelial_detachment", "Pigment epithelial detachment"
    ATROPHY = "atrophy"
    EPIRETINAL_MEMBRANE = "epiretinal_membrane", "Epiretinal membrane"
    ARTEFACT = "artefact"
    OTHER = "other"
    SUBRETINAL_MATERIAL = "subretinal_material", "Subretinal material"
    MACULAR_HOLE = "macular_hole", "Macular hole"
    VITREOMACULAR_TRACTION = "vitreomacular_traction", "Vitreomacular traction"


class FormerFinding(models.TextChoices):
    """A name that covered several findings. Such a mark is `other`, since it says not which."""

    MEMBRANE = "membrane", "Membrane, traction or hole"


class Tool(models.TextChoices):
    BOX = "box"
    BRUSH = "brush"
    HEAT = "heat", "Accepted from the heatmap"


class Mark(Record):
    """A finding on one slice, in the scan's own pixels, counted from 0 at the top left."""

    review = models.ForeignKey("Review", models.PROTECT, related_name="marks")
    slice = models.PositiveIntegerField()
    finding = models.CharField(max_length=32, choices=Finding)
    former_finding = models.CharField(
        max_length=16, blank=True, choices=FormerFinding, default="", db_default=""
    )
    tool = models.CharField(max_length=8, choices=Tool)
    box = models.JSONField()
    """[x, y, width, height] of all that it covers, as COCO has it."""
    runs = models.JSONField(default=list)
    """Each [row, first column, length] that it covers. A box has none, and covers its box."""

    @property
    def label(self) -> str:
        return self.get_former_finding_display() or self.get_finding_display()


class Draft(Row):
    """An unfinished decision. It is stored on the server, since browsers may be shared."""

    scan = models.ForeignKey("Scan", models.CASCADE, related_name="drafts", db_index=False)
    reader = models.ForeignKey("User", models.CASCADE, related_name="drafts")
    content = models.JSONField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["scan", "reader"], name="one_draft_each"),)
