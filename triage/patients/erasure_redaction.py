"""Taking an erased patient out of the rows that stay, because they are also somebody else's."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.db.models import QuerySet

from triage.models import (
    Correction,
    Draft,
    ExportedEye,
    FollowUp,
    ItemResult,
    Patient,
    Result,
    Review,
    Scan,
    Upload,
    UploadState,
    Withdrawal,
)
from triage.patients import matching
from triage.patients.erasure_scope import ITEM_TEXTS, UPLOAD_TEXTS, ErasureScope
from triage.patients.mentions import ERASED, Naming, any_word

NOTICE = "The original file was erased with one of its patients."


def redact_upload(upload: Upload, scope: ErasureScope, *, loses_file: bool) -> None:
    mentions = scope.mentions
    wholly = partial(any_word(scope.records).sub, ERASED)
    redact = wholly if loses_file else mentions.redact
    upload.manifest = [
        entry | {"file": mentions.redact(entry["file"])}
        for entry in upload.manifest
        if not loses_file and not mentions.is_their_id(entry["patient_id"])
    ]
    for field in UPLOAD_TEXTS:
        setattr(upload, field, redact(getattr(upload, field)))
    if loses_file:
        upload.patient_identifier = wholly(upload.patient_identifier)
    least = Naming.NUMBER if loses_file else Naming.AMONG_OTHER_WORDS
    for pk, name in upload.items.filter(scan=None).values_list("pk", "name"):
        if mentions.naming(name) >= least:
            _rewrite(upload.items.filter(pk=pk), wholly, *ITEM_TEXTS)
    _rewrite(upload.items.all(), mentions.redact, *ITEM_TEXTS)
    if loses_file:
        upload.is_erased, upload.completeness = True, {}
        if upload.state == UploadState.FAILED or upload.items.filter(result=ItemResult.REFUSED):
            # It cannot be tried again, so the same folder must be taken in afresh.
            upload.state, upload.fingerprint = UploadState.DONE, ""
        upload.warning = f"{upload.warning.removesuffix(NOTICE)} {NOTICE}".strip()
    upload.save()


def redact_moved(scan: Scan, scope: ErasureScope) -> None:
    """It keeps its corrections and results, so that those that went out still show as superseded.

    A blank record takes the erased one's place in them.
    """
    nobody = Patient.objects.create(site_id=scan.site_id, retired=True)
    corrections, results = Correction.objects.filter(scan=scan), Result.objects.filter(scan=scan)
    corrections.filter(former_patient__in=scope.records).update(former_patient=nobody)
    results.filter(patient__in=scope.records).update(
        patient=nobody, identifier="", name="", birth_date=None
    )
    ExportedEye.objects.filter(scan=scan).delete()
    # A record loses a name that only a withdrawn scan gave it.
    theirs = any_word([*scope.records, *map(matching.stated, scope.scans)])
    own = any_word([scan.patient])
    redact = partial(theirs.sub, lambda word: word[0] if own.fullmatch(word[0]) else ERASED)
    _rewrite(corrections, redact, "reason")
    _rewrite(Withdrawal.objects.filter(scan=scan), redact, "reason")
    _rewrite(Review.objects.filter(scan=scan), redact, "note")
    _rewrite(FollowUp.objects.filter(scan=scan), redact, "note")
    drafts = Draft.objects.filter(scan=scan)
    _rewrite(drafts, lambda draft: draft | {"note": redact(draft.get("note", ""))}, "content")


def _rewrite(rows: QuerySet[Any], change: Callable[[Any], Any], *fields: str) -> None:
    for pk, *values in rows.values_list("pk", *fields):
        if (changed := list(map(change, values))) != values:
            rows.filter(pk=pk).update(**dict(zip(fields, changed, strict=True)))
