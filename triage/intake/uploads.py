"""Receiving uploads. Every way in for scans ends here."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from django.db import transaction
from django.db.models import Case, Prefetch, Q, QuerySet, When
from django.shortcuts import get_object_or_404

from triage import audit, storage
from triage.accounts import permissions
from triage.audit import Actor
from triage.core import queue
from triage.core.locks import lock_scan, lock_site
from triage.core.text import storable
from triage.errors import Conflict
from triage.intake.manifests import Entry
from triage.models import (
    Action,
    ItemResult,
    Job,
    JobKind,
    Priority,
    Scan,
    Site,
    Upload,
    UploadItem,
    UploadState,
    User,
)
from triage.storage import deletion


def receive(
    actor: Actor,
    site: Site,
    file: storage.Content,
    name: str,
    *,
    patient_id: str = "",
    each_image: bool = False,
    manifest: Iterable[Entry] = (),
    batch: str = "",
    **details: Any,
) -> Upload:
    """Store a file unchanged and queue it. When this returns, a crash cannot lose it.

    An upload in a `batch` has bulk priority. `details` are further fields of the upload.
    """
    storage.check_once()
    with ExitStack() as stack:
        stack.enter_context(deletion.storing())
        checksum, size = storage.save_original(file)
        stack.enter_context(transaction.atomic(durable=True))
        upload = Upload.objects.create(
            site=site,
            uploaded_by=actor.user,
            source="" if actor.user else actor.name.strip("()"),
            file_name=storable(name),
            checksum=checksum,
            size=size,
            patient_identifier=storable(patient_id),
            each_image=each_image,
            manifest=list(manifest),
            **details,
        )
        audit.record(actor, Action.UPLOAD, upload=upload, checksum=checksum, size=size)
        _queue(upload, batch)
    return upload


@transaction.atomic
def retry_upload(actor: Actor, upload: Upload, batch: str = "") -> None:
    """Carry on with a failed upload from the series at which it stopped."""
    # So that it comes wholly before or after an erasure.
    lock_site(upload.site_id)
    still_wrong = upload.items.filter(Q(result=ItemResult.REFUSED) | Q(conflicts=True)).exists()
    failed = Upload.objects.filter(pk=upload.pk, state=UploadState.FAILED)
    if not failed.update(state=UploadState.WAITING, error="", needs_attention=still_wrong):
        raise Conflict("This upload has not failed, or is already being tried again.")
    audit.record(actor, Action.UPLOAD_RETRY, upload=upload)
    _queue(upload, batch)


@transaction.atomic
def retry_scan(actor: Actor, scan: Scan, batch: str = "") -> None:
    """The scan stays listed as failed until it has a score."""
    lock_site(scan.site_id)
    scan = lock_scan(scan.pk)
    if not scan.failure:
        raise Conflict("Scoring this scan has not failed.")
    priority = Priority.BULK if batch else Priority.CLINIC
    placing = {"batch": batch, "priority": priority}
    if Job.objects.get_or_create(scan=scan, kind=JobKind.SCORE, defaults=placing)[1]:
        audit.record(actor, Action.SCAN_RETRY, scan=scan)
        queue.wake()


def _queue(upload: Upload, batch: str) -> None:
    if batch:
        Job.objects.create(kind=JobKind.DECODE, upload=upload, batch=batch, priority=Priority.BULK)
    else:
        Job.objects.create(kind=JobKind.DECODE, upload=upload)
        queue.wake()


def listed(
    user: User, *, needs_attention: bool = False, most_items: int | None = None
) -> QuerySet[Upload]:
    """The user's uploads, each with its `listed_items`, of which refusals come first."""
    uploads = permissions.uploads(user)
    if needs_attention:
        uploads = uploads.filter(needs_attention=True)
    faults_first = Case(When(Q(result=ItemResult.REFUSED) | Q(conflicts=True), then=0), default=1)
    items = UploadItem.objects.order_by(faults_first, "position").prefetch_related(
        "scan__patient", "scan__score"
    )
    return uploads.prefetch_related(
        "site", "uploaded_by", Prefetch("items", items[:most_items], to_attr="listed_items")
    )


def view(user: User, actor: Actor, upload_id: int) -> Upload:
    upload = get_object_or_404(listed(user), pk=upload_id)
    audit.record_view_once(actor, Action.UPLOAD_VIEW, upload=upload)
    return upload


@transaction.atomic
def dismiss(actor: Actor, upload: Upload) -> None:
    """Someone has dealt with what could not be read. The upload and its errors stay listed."""
    if Upload.objects.filter(pk=upload.pk, needs_attention=True).update(needs_attention=False):
        audit.record(actor, Action.UPLOAD_DISMISS, upload=upload)
