"""Everywhere that one patient appears."""

import json
import re
from dataclasses import dataclass

from django.db.models import Q

from triage.models import (
    Correction,
    ItemResult,
    Patient,
    ReceivedObject,
    Scan,
    Upload,
    UploadItem,
    UploadState,
)


@dataclass(frozen=True)
class Traces:
    records: list[Patient]
    """Their record, and those that it took the place of."""
    identifiers: set[str]
    """Their ids, less any that another patient of the site also has."""
    scans: list[Scan]
    uploads: list[Upload]
    """Those whose file holds their images or their identity."""
    shared: list[Upload]
    """Of those, the ones that also gave another patient a scan."""
    listing: list[Upload]
    """Other uploads, which only name them in a manifest or a warning."""
    spooled: list[ReceivedObject]

    @classmethod
    def of(cls, patient: Patient) -> "Traces":
        records = _records(patient)
        scans = list(Scan.objects.filter(patient__in=records).order_by("pk"))
        own = {record.identifier for record in records} - {""}
        others = patient.site.patients.filter(identifier__in=own).exclude(pk__in=_ids(records))
        in_use = others.filter(Q(retired=False) | Q(merged_into__isnull=False))
        identifiers = own - set(in_use.values_list("identifier", flat=True))
        received = ReceivedObject.objects.filter(site=patient.site_id)
        by_id = received.filter(patient_identifier__in=identifiers)
        naming = _naming(patient, identifiers)
        # The file of a scan that was first filed under them by mistake still bears their name.
        moved = Correction.objects.filter(former_patient__in=records).values_list("scan", flat=True)
        sources = UploadItem.objects.filter(scan__in=[*(scan.pk for scan in scans), *moved])
        holding = {
            *sources.values_list("upload", flat=True),
            *by_id.values_list("upload", flat=True),
            *(upload.pk for upload in naming if _may_hold(upload, identifiers)),
        }
        uploads = list(Upload.objects.filter(pk__in=holding - {None}))
        of_others = UploadItem.objects.filter(upload__in=uploads, scan__isnull=False)
        shared = set(of_others.exclude(scan__in=scans).values_list("upload", flat=True))
        studies = received.filter(upload__in=uploads).exclude(study_uid="").values("study_uid")
        unnamed = received.filter(upload=None, patient_identifier="", study_uid__in=studies)
        return cls(
            records=records,
            identifiers=identifiers,
            scans=scans,
            uploads=uploads,
            shared=[upload for upload in uploads if upload.pk in shared],
            listing=[upload for upload in naming if upload.pk not in holding],
            spooled=list(by_id | unnamed | received.filter(upload__in=uploads)),
        )

    @property
    def unfinished(self) -> int:
        waiting = Q(is_open=True) | Q(follow_ups__isnull=False, follow_ups__acted_at=None)
        return Scan.objects.filter(waiting, patient__in=self.records).distinct().count()

    @property
    def mention(self) -> re.Pattern[str]:
        """Matches any of their ids, or any word of their names."""
        names = (word for one in self.records for word in re.findall(r"\w{3,}", one.name))
        words = {*names, *(record.identifier for record in self.records)} - {""}
        either = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
        return re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])", re.IGNORECASE)


def _records(patient: Patient) -> list[Patient]:
    records = [patient]
    while True:
        corrections = Correction.objects.filter(scan__patient__in=records)
        # A record that a correction emptied is most often this person's id, mistyped.
        former = list(corrections.values_list("former_patient", flat=True))
        emptied = Q(pk__in=former, retired=True, merged_into=None)
        found = Patient.objects.filter(Q(merged_into__in=records) | emptied)
        if not (more := list(found.exclude(pk__in=_ids(records)))):
            return records
        records += more


def _naming(patient: Patient, identifiers: set[str]) -> list[Upload]:
    naming = Q(patient_identifier__in=identifiers)
    for identifier in identifiers:
        # SQLite keeps JSON escaped, and PostgreSQL does not.
        for escaped in (True, False):
            naming |= Q(manifest__icontains=json.dumps(identifier, ensure_ascii=escaped))
        # A short id would be found in a line number or a count.
        if len(identifier) > 3:
            naming |= Q(warning__contains=identifier)
    return list(patient.site.uploads.filter(naming))


def _may_hold(upload: Upload, identifiers: set[str]) -> bool:
    """For an upload in which no scan of theirs was found."""
    if upload.patient_identifier in identifiers:
        return True
    is_listed = any(entry["patient_id"] in identifiers for entry in upload.manifest)
    unread = upload.items.filter(result=ItemResult.REFUSED)
    return is_listed and (upload.state != UploadState.DONE or unread.exists())


def _ids(records: list[Patient]) -> list[int]:
    return [record.pk for record in records]
