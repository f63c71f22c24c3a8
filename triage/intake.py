"""The one way in for scans."""

from typing import IO

from django.db import transaction
from django.db.models import F, Prefetch, QuerySet
from django.shortcuts import get_object_or_404

from triage import access, audit, storage, tasks
from triage.audit import Actor
from triage.models import Action, Job, Site, Upload, UploadItem, User
from triage.text import storable


def receive(
    actor: Actor,
    site: Site,
    file: IO[bytes],
    name: str,
    *,
    patient_id: str = "",
    each_image: bool = False,
) -> Upload:
    """Store a file unchanged and queue it. When this returns, a crash cannot lose it."""
    checksum, size = storage.save_original(file)
    with transaction.atomic():
        upload = Upload.objects.create(
            site=site,
            uploaded_by=actor.user,
            file_name=storable(name),
            checksum=checksum,
            size=size,
            patient_identifier=storable(patient_id),
            each_image=each_image,
        )
        Job.objects.create(upload=upload)
        audit.record(actor, Action.UPLOAD, upload=upload, checksum=checksum, size=size)
        tasks.wake()
    return upload


def listed(
    user: User, *, needs_attention: bool = False, most_items: int | None = None
) -> QuerySet[Upload]:
    """The user's uploads, each with its `listed_items`, of which refusals come first."""
    uploads = access.uploads(user)
    if needs_attention:
        uploads = uploads.filter(needs_attention=True)
    refusals_first = F("scan").asc(nulls_first=True)
    items = UploadItem.objects.order_by(refusals_first, "position").prefetch_related(
        "scan__patient"
    )
    return uploads.prefetch_related(
        "site", "uploaded_by", Prefetch("items", items[:most_items], to_attr="listed_items")
    )


def view(user: User, actor: Actor, upload_id: int) -> Upload:
    upload = get_object_or_404(listed(user), pk=upload_id)
    audit.record_sitting(actor, Action.UPLOAD_VIEW)
    return upload


@transaction.atomic
def dismiss(actor: Actor, upload: Upload) -> None:
    """Someone has dealt with what could not be read. The upload and its errors stay listed."""
    if Upload.objects.filter(pk=upload.pk, needs_attention=True).update(needs_attention=False):
        audit.record(actor, Action.UPLOAD_DISMISS, upload=upload)
