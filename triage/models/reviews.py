from django.db import models

from triage.models.base import BAND_CHOICES, Record


class Decision(models.TextChoices):
    ABNORMAL = "abnormal"
    NORMAL = "normal"
    UNGRADABLE = "ungradable"


class Outcome(models.TextChoices):
    URGENT_REFERRAL = "urgent_referral", "Urgent referral"
    ROUTINE_REFERRAL = "routine_referral", "Routine referral"
    RECALL = "recall"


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
    note = models.TextField(blank=True, max_length=4000)
    amends = models.OneToOneField("self", models.PROTECT, null=True, related_name="amendment")

    # What the reader saw. The score names its model; there is none if the scan was unscored.
    score = models.ForeignKey("Score", models.PROTECT, null=True, related_name="reviews")
    threshold = models.ForeignKey("Threshold", models.PROTECT, null=True, related_name="reviews")
    band = models.CharField(max_length=16, blank=True, choices=BAND_CHOICES)
    read_probability = models.FloatField()

    class Meta:
        indexes = (models.Index(fields=["reader", "id"], name="review_by_reader"),)
