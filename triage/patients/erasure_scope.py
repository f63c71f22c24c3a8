"""Everywhere that one patient appears."""

import json
from dataclasses import dataclass

from django.db.models import Q

from triage.models import (
    Correction,
    ItemResult,
    Patient,
    ReceivedObject,
    Result,
    Scan,
    Upload,
    UploadItem,
    UploadState,
)
from triage.patients import matching
from triage.patients.mentions import Mentions, Naming

UPLOAD_TEXTS = ("file_name", "place", "warning", "error")
ITEM_TEXTS = ("name", "message")


@dataclass(frozen=True)
class ErasureScope:
    records: list[Patient]
    """Their record, those merged into it, and those that a correction of their scans emptied."""
    mentions: Mentions
    """An emptied record's id may be another person's, so this leaves those out."""
    scans: list[Scan]
    moved: list[Scan]
    """Other patients' scans that were once filed under one of the records."""
    uploads: list[Upload]
    """Those whose file holds their images or their identity."""
    shared: list[Upload]
    """Of those, the ones that also gave another patient a scan."""
    listing: list[Upload]
    """Other uploads, which only mention them."""
    unsure: list[Upload]
    """Unread uploads whose name or id also fits another patient. These stay."""
    spooled: list[ReceivedObject]

    @classmethod
    def of(cls, patient: Patient) -> "ErasureScope":
        own = _with_aliases(patient)
        scans = list(Scan.objects.filter(patient__in=own).order_by("pk"))
        records = own + _emptied(own)
        mentions = Mentions(own, {record.identifier for record in own})
        received = ReceivedObject.objects.filter(site=patient.site_id)
        alike = received.filter(mentions.id_candidates("patient_identifier"))
        sent_as = set(alike.values_list("patient_identifier", flat=True))
        by_id = received.filter(patient_identifier__in=[*filter(mentions.is_their_id, sent_as)])
        naming = _naming(patient, mentions)
        evidence = {upload: _evidence(upload, mentions) for upload in naming}
        # The file of a scan that was first filed under them by mistake still bears their name.
        sources = UploadItem.objects.filter(scan__in=[*scans, *_moved_from(own)])
        holding = {
            *sources.values_list("upload", flat=True),
            *by_id.values_list("upload", flat=True),
            *(upload.pk for upload in naming if evidence[upload] > Naming.UNSURE),
        }
        uploads = list(Upload.objects.filter(pk__in=holding - {None}))
        of_others = UploadItem.objects.filter(upload__in=uploads, scan__isnull=False)
        shared = set(of_others.exclude(scan__in=scans).values_list("upload", flat=True))
        studies = received.filter(upload__in=uploads).exclude(study_uid="").values("study_uid")
        unnamed = received.filter(upload=None, patient_identifier="", study_uid__in=studies)
        listing = [upload for upload in naming if upload.pk not in holding]
        return cls(
            records=records,
            mentions=mentions,
            scans=scans,
            moved=_moved_from(records),
            uploads=uploads,
            shared=[upload for upload in uploads if upload.pk in shared],
            listing=listing,
            unsure=[upload for upload in listing if evidence[upload] == Naming.UNSURE],
            spooled=list(by_id | unnamed | received.filter(upload__in=uploads)),
        )

    @property
    def unfinished(self) -> int:
        waiting = Q(is_open=True) | Q(follow_ups__isnull=False, follow_ups__acted_at=None)
        return Scan.objects.filter(waiting, patient__in=self.records).distinct().count()

    @property
    def unread(self) -> int:
        """Of the site's uploads, which may yet turn out to hold them."""
        return self.records[0].site.uploads.filter(state=UploadState.WAITING).count()


def _with_aliases(patient: Patient) -> list[Patient]:
    records = [patient]
    while more := list(Patient.objects.filter(merged_into__in=records).exclude(_among(records))):
        records += more
    return records


def _emptied(own: list[Patient]) -> list[Patient]:
    """Records that corrections of their scans left empty, and that describe nobody else."""
    former = Correction.objects.filter(scan__patient__in=own).values("former_patient")
    emptied = Patient.objects.filter(pk__in=former, retired=True, merged_into=None)
    return [
        alias
        for record in emptied.exclude(_among(own))
        if _describes(record, own) or all(scan.patient in own for scan in _moved_from([record]))
        for alias in _with_aliases(record)
    ]


def _describes(record: Patient, own: list[Patient]) -> bool:
    person = Patient(name=record.name, birth_date=record.birth_date)
    is_somebody = bool(record.name or record.birth_date)
    return is_somebody and any(matching.could_be_same(one, person) for one in own)


def _moved_from(records: list[Patient]) -> list[Scan]:
    corrected = Correction.objects.filter(former_patient__in=records).values("scan")
    issued = Result.objects.filter(patient__in=records).values("scan")
    moved = Scan.objects.filter(pk__in=corrected.union(issued)).exclude(patient__in=records)
    return list(moved.select_related("patient"))


def _naming(patient: Patient, mentions: Mentions) -> list[Upload]:
    """The uploads that mention them anywhere."""
    uploads, identifiers = patient.site.uploads, mentions.identifiers
    items = UploadItem.objects.filter(mentions.candidates(*ITEM_TEXTS), upload__site=patient.site)
    found = {
        upload
        for upload, *texts in items.values_list("upload", *ITEM_TEXTS).iterator()
        if mentions.naming(*texts)
    }
    alike = mentions.candidates(*UPLOAD_TEXTS, "manifest")
    alike |= mentions.id_candidates("patient_identifier") | mentions.id_candidates("manifest")
    for identifier in identifiers:
        # SQLite keeps JSON escaped.
        alike |= Q(manifest__icontains=json.dumps(identifier))
    fields = ("pk", "patient_identifier", "manifest", *UPLOAD_TEXTS)
    for pk, sent_as, manifest, *texts in uploads.filter(alike).values_list(*fields).iterator():
        listed = {sent_as, *(entry["patient_id"] for entry in manifest)}
        files = (entry["file"] for entry in manifest)
        if any(map(mentions.id_naming, listed)) or mentions.naming(*texts, *files):
            found.add(pk)
    return list(uploads.in_bulk(found).values())


def _evidence(upload: Upload, mentions: Mentions) -> Naming:
    """How sure it is that the upload's file is the patient's, even if it gave no scan."""
    by_id, has_scans = Naming.NONE, upload.items.exclude(scan=None).exists()
    # Under another spelling, an upload's scans say better than its id whose it is.
    if upload.patient_identifier in mentions.identifiers or not has_scans:
        by_id = mentions.id_naming(upload.patient_identifier)
    if by_id == Naming.ALONE:
        return by_id
    unread = upload.items.filter(scan=None)
    is_read = upload.state == UploadState.DONE
    if is_read and not unread.exists():
        return Naming.NONE
    listed = {entry["patient_id"] for entry in upload.manifest} - {""}
    is_listed = any(map(mentions.is_their_id, listed))
    if is_listed and (not is_read or unread.filter(result=ItemResult.REFUSED)):
        return Naming.ALONE
    texts = (text for item in unread.values_list(*ITEM_TEXTS) for text in item)
    naming = mentions.naming(upload.file_name, upload.place, *texts)
    is_anothers = upload.patient_identifier or listed or has_scans
    if naming <= Naming.NUMBER and is_anothers:
        return by_id
    if naming == Naming.NUMBER and not mentions.naming(upload.file_name, upload.place):
        # One of many numbered files.
        names = unread.values_list("name", flat=True)
        return naming if all(map(mentions.naming, names)) else Naming.UNSURE
    return naming


def _among(records: list[Patient]) -> Q:
    return Q(pk__in=[record.pk for record in records])
