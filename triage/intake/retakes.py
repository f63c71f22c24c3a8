"""Whether a scan must be taken again, for whoever sent it. This says nothing of its risk."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Prefetch, TextChoices, prefetch_related_objects

from triage.accounts import permissions
from triage.accounts.permissions import Permission
from triage.models import Scan, Upload, UploadItem, UploadState, User
from triage.worklist import visibility

NOT_MACULAR = "Take a macular scan of this eye, unless it has one."
NOT_THE_IMAGE = "A reader will look at it. Its quality is unchecked."


class Quality(TextChoices):
    PENDING = "pending"
    GRADABLE = "gradable"
    RETAKE = "retake"
    RESEND = "resend", "Send again"
    FAILED = "failed", "Not scored"
    SUPERSEDED = "superseded", "Replaced"
    WITHDRAWN = "withdrawn"
    HIDDEN = "hidden"


@dataclass(frozen=True)
class Advice:
    quality: Quality
    reason: str = ""

    @property
    def is_warning(self) -> bool:
        """To say only that the scan was imported would mislead."""
        return bool(self.reason)


def advice(scan: Scan, *, sees_model: bool = True) -> Advice:
    if scan.set_aside:
        quality = Quality.SUPERSEDED if scan.superseded_by_id else Quality.WITHDRAWN
        return Advice(quality, scan.set_aside)
    if scan.interruption:
        return Advice(Quality.RESEND, scan.interruption)
    if scan.score is None:
        failed = Advice(Quality.FAILED, f"{scan.failure} {NOT_THE_IMAGE}")
        return failed if scan.failure else Advice(Quality.PENDING)
    if not sees_model:
        return Advice(Quality.HIDDEN)
    if not scan.reason:
        return Advice(Quality.GRADABLE)
    return Advice(
        Quality.RETAKE, f"{scan.reason} {NOT_MACULAR}" if scan.non_macular else scan.reason
    )


@dataclass(frozen=True)
class Listed:
    item: UploadItem
    advice: Advice | None
    """None if it gave no scan."""

    @property
    def needs_action(self) -> bool:
        quality = self.advice and self.advice.quality
        return self.item.is_fault or quality in (Quality.RETAKE, Quality.RESEND)


def attach(user: User, uploads: Sequence[Upload], most_items: int | None = None) -> None:
    """Give each of `intake.listed` its `advised_items`, those to act on first.

    Where the items were cut to `most_items`, ungradable scans are fetched from among the rest.
    """
    cut = [upload for upload in uploads if len(vars(upload)["listed_items"]) == most_items]
    ungradable = UploadItem.objects.filter(
        scan__score__reason__gt="", scan__superseded_by=None, scan__withdrawn_at=None
    )
    ungradable = ungradable.prefetch_related("scan__patient", "scan__score")
    prefetch_related_objects(cut, Prefetch("items", ungradable[:most_items], "ungradable_items"))
    found = {
        upload: [*vars(upload)["listed_items"], *vars(upload).get("ungradable_items", ())]
        for upload in uploads
    }
    blind = _blind(user, found)
    for upload, items in found.items():
        listed = [
            Listed(item, item.scan and advice(item.scan, sees_model=item not in blind))
            for item in dict.fromkeys(items)
            # That it was brought forward would give the hidden verdict away.
            if item not in blind or item in vars(upload)["listed_items"]
        ]
        listed.sort(key=lambda one: (not one.item.is_fault, not one.needs_action))
        vars(upload)["advised_items"] = listed


def is_unfinished(upload: Upload) -> bool:
    """After `attach`: some of it is still to be read or scored."""
    qualities = {one.advice.quality for one in vars(upload)["advised_items"] if one.advice}
    return upload.state == UploadState.WAITING or Quality.PENDING in qualities


def _blind(user: User, found: dict[Upload, list[UploadItem]]) -> set[UploadItem]:
    """A site may hide the model from its readers, but whoever sent a scan has the patient there."""
    if not permissions.may(user, Permission.READ):
        return set()
    scans = {
        item: item.scan
        for upload, items in found.items()
        for item in items
        if item.scan and upload.uploaded_by_id != user.pk
    }
    seen = visibility.visibility_by_scan(user, scans.values())
    return {item for item, scan in scans.items() if not seen[scan.pk].sees_model}
