from datetime import timedelta

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from triage.models.base import Row
from triage.models.scans import Tier

HOURS = (MinValueValidator(1), MaxValueValidator(24 * 365))
DAYS = (MinValueValidator(0), MaxValueValidator(5 * 365))
PERCENT = (MinValueValidator(1), MaxValueValidator(100))


class Need(models.IntegerChoices):
    """What must be done for an eye, gravest first."""

    URGENT_REFERRAL = 10, "Urgent referral"
    UNDECIDED = 20, "Abnormal, no outcome"
    ROUTINE_REFERRAL = 30, "Routine referral"
    REPEAT_SCAN = 40, "Repeat scan"
    RECALL = 50


class Workflow(Row):
    """How a site reads. A site with no row has these defaults."""

    site = models.OneToOneField("Site", models.CASCADE, related_name="+")
    double_reading = models.BooleanField(default=False)
    normal_sample_percent = models.PositiveSmallIntegerField(default=10, validators=PERCENT)
    hide_model = models.BooleanField(default=False)
    low_sample_percent = models.PositiveSmallIntegerField(default=10, validators=PERCENT)

    urgent_hours = models.PositiveSmallIntegerField(default=4, validators=HOURS)
    flagged_hours = models.PositiveSmallIntegerField(default=24, validators=HOURS)
    borderline_hours = models.PositiveSmallIntegerField(default=72, validators=HOURS)
    low_hours = models.PositiveSmallIntegerField(default=168, validators=HOURS)

    urgent_referral_days = models.PositiveSmallIntegerField(default=1, validators=DAYS)
    routine_referral_days = models.PositiveSmallIntegerField(default=14, validators=DAYS)
    repeat_scan_days = models.PositiveSmallIntegerField(default=28, validators=DAYS)
    recall_days = models.PositiveSmallIntegerField(default=180, validators=DAYS)

    closes_low = models.BooleanField(default=False)
    suspension = models.TextField(blank=True)
    """Why `low` scans stopped closing unread. Only an admin starts it again."""
    closing_since = models.DateTimeField(null=True)
    newest_stream_ref = models.BigIntegerField(default=0)
    """Streams after this one were unknown when closing was allowed."""
    cleared = models.JSONField(default=dict)
    """By stream id, the id of the threshold whose sensitivity was shown."""
    misses_checked = models.PositiveIntegerField(default=0)
    """How many misses the sample held when sensitivity was last measured."""

    @property
    def is_closing(self) -> bool:
        return self.closes_low and not self.suspension

    def deadline(self, tier: int) -> timedelta:
        """From arrival. An eye that the model could not judge may be as sick as a flagged one."""
        if tier == Tier.URGENT:
            return timedelta(hours=self.urgent_hours)
        if tier == Tier.BORDERLINE:
            return timedelta(hours=self.borderline_hours)
        is_pressing = tier in (Tier.FLAGGED, Tier.UNGRADABLE, Tier.UNSCORED)
        return timedelta(hours=self.flagged_hours if is_pressing else self.low_hours)

    def allowance(self, need: Need) -> timedelta:
        """From the decision. An abnormal eye with no outcome may be urgent."""
        like = Need.URGENT_REFERRAL if need is Need.UNDECIDED else need
        return timedelta(days=getattr(self, f"{like.name.lower()}_days"))


class FollowUp(Row):
    """What a decision asks for. It is kept by eye, so that it follows a corrected patient."""

    site = models.ForeignKey("Site", models.PROTECT, related_name="+", db_index=False)
    scan = models.ForeignKey("Scan", models.CASCADE, related_name="follow_ups")
    need = models.PositiveSmallIntegerField(choices=Need)
    due = models.DateField()
    acted_at = models.DateTimeField(null=True)
    acted_by = models.ForeignKey(
        "User", models.PROTECT, null=True, related_name="+", db_index=False
    )
    note = models.TextField(blank=True)

    class Meta:
        indexes = (
            models.Index(
                fields=["site", "need", "due", "id"],
                condition=models.Q(acted_at=None),
                name="follow_up_outstanding",
            ),
            models.Index(
                fields=["site", "acted_at"],
                condition=models.Q(acted_at__isnull=False),
                name="follow_up_done",
            ),
        )


class ProgrammeDay(Row):
    """Totals of the scans that a site received on one of its own days."""

    site = models.ForeignKey("Site", models.CASCADE, related_name="+", db_index=False)
    date = models.DateField()
    changed_at = models.DateTimeField(null=True)
    """Null while these totals, and the `Day` of each of the site's streams, are up to date."""
    totals = models.JSONField(default=dict)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["site", "date"], name="one_programme_day"),)
