from django.db import models

from scoring.findings import Finding
from triage.models.base import BAND_CHOICES, Record


class Decision(models.TextChoices):
    ABNORMAL = "abnormal"
    NORMAL = "normal"
    UNGRADABLE = "ungradable"


class Outcome(models.TextChoices):
    URGENT_REFERRAL = "urgent_referral", "Urgent referral"
    ROUTINE_REFERRAL = "routine_referral", "Routine referral"
    RECALL = "recall"


class Reason(models.TextChoices):
    INTRARETINAL_FLUID = "intraretinal_fluid", "Intraretinal fluid"
    SUBRETINAL_FLUID = "subretinal_fluid", "Subretinal fluid"
    SUBRETINAL_MATERIAL = "subretinal_material", "Subretinal material"
    PIGMENT_EPITHELIAL_DETACHMENT = "pigment_epithelial_detachment", "Pigment epithelial detachment"
    DRUSEN = "drusen", "Drusen or dry AMD"
    ATROPHY = "atrophy"
    EPIRETINAL_MEMBRANE = "epiretinal_membrane", "Epiretinal membrane"
    MACULAR_HOLE = "macular_hole", "Macular hole"
    VITREOMACULAR_TRACTION = "vitreomacular_traction", "Vitreomacular traction"
    # Earlier decisions have these three broader reasons, and API clients may still send them.
    FLUID = "fluid", "Fluid or oedema"
    DETACHMENT = "detachment"
    MEMBRANE = "membrane", "Membrane, traction or hole"
    NORMAL_VARIANT = "normal_variant", "Normal variant"
    ARTEFACT = "artefact"
    POOR_SIGNAL = "poor_signal", "Poor signal"
    MOVEMENT = "movement", "Blink or movement"
    OFF_CENTRE = "off_centre", "Off centre or cut off"
    OTHER = "other"


REASONS = {
    decision: [Reason(value) for value in (*values, "other")]
    for decision, values in {
        Decision.ABNORMAL: tuple(Finding),
        Decision.NORMAL: ("normal_variant", "artefact"),
        Decision.UNGRADABLE: ("poor_signal", "movement", "off_centre", "artefact"),
    }.items()
}
"""Those that a page offers with each decision."""


class Stage(models.TextChoices):
    FIRST = "first", "First reading"
    SECOND = "second", "Second reading"
    ARBITRATION = "arbitration"


class SecondReading(models.TextChoices):
    WANTED = "wanted"
    AGREED = "agreed"
    DISPUTED = "disputed"
    ARBITRATED = "arbitrated"


class Review(Record):
    """A reader's decision. Changing one's mind adds another, which `amends` it."""

    scan = models.ForeignKey("Scan", models.PROTECT, related_name="reviews")
    reader = models.ForeignKey("User", models.PROTECT, related_name="reviews", db_index=False)
    stage = models.CharField(max_length=16, choices=Stage, default=Stage.FIRST)
    decision = models.CharField(max_length=16, choices=Decision)
    outcome = models.CharField(max_length=24, blank=True, choices=Outcome)
    reason = models.CharField(max_length=32, blank=True, choices=Reason)
    seconds = models.FloatField(null=True, blank=True)
    """Reading time, as the reader's client measured it."""
    note = models.TextField(blank=True, max_length=4000)
    amends = models.OneToOneField("self", models.PROTECT, null=True, related_name="amendment")

    # What the reader saw. The score names its model; there is none if the scan was unscored.
    score = models.ForeignKey("Score", models.PROTECT, null=True, related_name="reviews")
    threshold = models.ForeignKey("Threshold", models.PROTECT, null=True, related_name="reviews")
    examination = models.ForeignKey("Examination", models.PROTECT, null=True, related_name="+")
    band = models.CharField(max_length=16, blank=True, choices=BAND_CHOICES)
    saw_model = models.BooleanField(default=True)
    """False if the score and band were hidden from the reader."""
    read_probability = models.FloatField()

    class Meta:
        indexes = (models.Index(fields=["reader", "id"], name="review_by_reader"),)
