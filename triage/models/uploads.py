from django.db import models
from django.utils import timezone

from triage.models.base import Record, Row


class UploadState(models.TextChoices):
    WAITING = "waiting", "Waiting to be read"
    DONE = "done"
    FAILED = "failed"


class Upload(Row):
    """A file as it was received. It may hold any number of scans."""

    site = models.ForeignKey("Site", models.PROTECT, related_name="uploads", db_index=False)
    uploaded_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")
    source = models.TextField(blank=True)
    """How it arrived, if no user sent it."""
    received_at = models.DateTimeField(default=timezone.now)
    file_name = models.TextField()
    checksum = models.CharField(max_length=64)
    size = models.BigIntegerField()
    is_erased = models.BooleanField(default=False)
    """Its file held a patient who was erased, and is gone."""
    patient_identifier = models.TextField(blank=True)
    """Overrides the ids in the file."""
    each_image = models.BooleanField(default=False)
    fingerprint = models.CharField(max_length=64, blank=True, db_index=True)
    """Of the files on disk that it was made from, so that they are not stored twice."""
    place = models.TextField(blank=True)
    """For a single file from a folder, its path there. Its items' names start with this."""
    manifest = models.JSONField(default=list)
    missing_from_manifest = models.BooleanField(default=False, db_default=False)
    """It is a part of a study that has a manifest, and no row names any of its files."""
    completeness = models.JSONField(default=dict)
    """By series UID."""
    series_key = models.CharField(max_length=64, blank=True)
    """In place of a series UID for images, so that a fuller stack replaces a partial one."""
    state = models.CharField(max_length=16, choices=UploadState, default=UploadState.WAITING)
    error = models.TextField(blank=True)
    warning = models.TextField(blank=True)
    needs_attention = models.BooleanField(default=False)
    """Some of it gave no scan, and nobody has yet said that they dealt with that."""

    class Meta:
        indexes = (
            models.Index(fields=["site", "id"], name="upload_by_site"),
            models.Index(fields=["site", "state", "id"], name="upload_by_state"),
            models.Index(
                fields=["site", "id"],
                condition=models.Q(needs_attention=True),
                name="upload_needing_attention",
            ),
        )


class ItemResult(models.TextChoices):
    IMPORTED = "imported"
    DUPLICATE = "duplicate"
    SKIPPED = "skipped"
    REFUSED = "refused"


class UploadItem(Record):
    """What became of one series in an upload."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="items", db_index=False)
    position = models.PositiveIntegerField()
    name = models.TextField(blank=True)
    result = models.CharField(max_length=16, choices=ItemResult)
    scan = models.ForeignKey("Scan", models.PROTECT, null=True, related_name="sources")
    message = models.TextField(blank=True)
    checksums = models.JSONField(default=list)
    """Of the pixels stored for it, which for a duplicate may be no scan's. Erasure needs them."""
    conflicts = models.BooleanField(default=False)
    """The manifest omits it or its patient, or the manifest or an earlier copy contradicts it."""

    class Meta:
        ordering = ("position",)
        constraints = (
            models.UniqueConstraint(fields=["upload", "position"], name="one_item_a_position"),
        )

    @property
    def is_fault(self) -> bool:
        return self.result == ItemResult.REFUSED or self.conflicts
