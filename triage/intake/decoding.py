"""From a stored upload to scans, with an item that accounts for each series."""

from collections.abc import Generator
from contextlib import closing
from datetime import date

from django.conf import settings
from django.db import transaction

from scoring.readers import Refusal, Result, Series, Skipped, image_stack
from scoring.readers.walk import read_stored
from scoring.volume import Volume
from triage import audit, storage
from triage.audit import WORKER
from triage.core import jobs
from triage.core.locks import lock_site
from triage.core.text import storable, summary
from triage.intake import deduplication, sandbox
from triage.intake.manifests import Entry, Lookup, line_of
from triage.models import (
    Action,
    Completeness,
    ItemResult,
    Job,
    Patient,
    Scan,
    Upload,
    UploadItem,
    UploadState,
)
from triage.models.identifiers import is_placeholder
from triage.patients import matching

MIXED = f"The manifest gives these images to different patients, eyes or days. {image_stack.ADVICE}"
NO_ROW = "No row of the manifest names it. Add one, and send it again."
NO_PATIENT = (
    "Neither the file nor the manifest says whose it is. "
    "Give its id in a column headed patient_id, and send it again."
)
SEVERAL_PATIENTS = "The upload holds several patients, so this scan kept its own patient id."


def limits() -> sandbox.Limits:
    return sandbox.Limits(settings.DECODE_SECONDS, settings.DECODE_MEGABYTES)


def read(upload: Upload) -> Generator[Result, None, None]:
    name = upload.file_name.rpartition("/")[2]
    with storage.local_copy(storage.original_name(upload.checksum)) as path:
        yield from sandbox.run(limits(), read_stored, path, name, upload.place, upload.each_image)


def steps(job: Job, upload: Upload) -> Generator[int, None, None]:
    """Pauses before each series, to say how many are filed.

    Each is committed as it is read, and an attempt skips what an earlier one filed.
    """
    filed, manifest = upload.items.count(), Lookup(upload.manifest)
    overridden = ""
    with closing(read(upload)) as results:
        for position, found in enumerate(results):
            yield position
            # The id given with an upload is one person's, so it replaces only one of the file's.
            own_id = _real(found.volume.identity.patient_id) if isinstance(found, Series) else ""
            overridden = overridden or own_id
            if position >= filed:
                item = UploadItem(upload=upload, position=position, name=storable(found.name))
                _file(job, item, found, manifest, is_another=own_id not in ("", overridden))
    with transaction.atomic():
        if jobs.finish(job):
            _close(upload, manifest)


def fail(upload: Upload, cause: str) -> None:
    Upload.objects.filter(pk=upload.pk).update(
        state=UploadState.FAILED,
        error=f"The file could not be read to its end: {cause}. Try again, or send it in parts.",
        needs_attention=True,
    )
    audit.record(WORKER, Action.UPLOAD_FAIL, upload=upload)


def _close(upload: Upload, manifest: Lookup) -> None:
    row = Upload.objects.filter(pk=upload.pk)
    row.update(state=UploadState.DONE)
    if upload.manifest:
        used = {line_of(one) for item in upload.items.all() for one in manifest.of(item.name)}
        if unused := [
            f"Manifest line {line_of(entry)}: {entry['file']!r} is not a scan of its own."
            for entry in upload.manifest
            if line_of(entry) not in used
        ]:
            row.update(warning=f"{upload.warning} {summary(unused)}".strip(), needs_attention=True)
    # Devices and studies send reports as a matter of course, but a person meant to send a scan.
    if upload.uploaded_by_id and not upload.items.exclude(result=ItemResult.SKIPPED).exists():
        row.update(needs_attention=True)


def _file(job: Job, item: UploadItem, found: Result, manifest: Lookup, *, is_another: bool) -> None:
    upload = item.upload
    images = manifest.of_images_in(item.name)
    if isinstance(found, Series) and _values(images)[1] - {"label"}:
        found = Refusal(found.name, MIXED)
    if isinstance(found, Skipped):
        item.result, item.message = ItemResult.SKIPPED, storable(found.reason)
        item.save()
        return
    if isinstance(found, Refusal):
        with transaction.atomic():
            item.result, item.message = ItemResult.REFUSED, storable(found.error)
            item.save()
            Upload.objects.filter(pk=upload.pk).update(needs_attention=True)
            audit.record(WORKER, Action.UPLOAD_REFUSE, upload=upload, item=item.position)
        return
    scan = _store(upload, found.volume)
    conflicts = []
    if is_another and upload.patient_identifier:
        scan.patient.identifier = storable(found.volume.identity.patient_id)
        conflicts.append(SEVERAL_PATIENTS)
    entries = manifest.of(item.name)
    conflicts += _partly_listed(entries, images, scan) or _apply(entries, scan)
    item.checksums = [scan.pixels_checksum, scan.localizer_checksum]
    with transaction.atomic():
        # One series at a time for a site, so that two workers cannot both add a scan or patient.
        lock_site(upload.site_id)
        jobs.require_held(job)
        notes = deduplication.file(job, item, scan)
        if upload.manifest or upload.missing_from_manifest:
            conflicts = conflicts or _gaps(entries, item.scan or scan)
        item.conflicts = item.conflicts or bool(conflicts)
        item.message = " ".join(conflicts + notes)
        item.save()
        if item.conflicts or scan.interruption:
            Upload.objects.filter(pk=upload.pk).update(needs_attention=True)


def _real(identifier: str | None) -> str:
    """A placeholder such as UNKNOWN is no id."""
    identifier = storable(identifier)
    return "" if is_placeholder(identifier) else identifier


def _gaps(entries: list[Entry], filed: Scan) -> list[str]:
    """Whoever sends a manifest expects it to cover every scan, and to say whose each is."""
    if not entries:
        return [NO_ROW]
    return [] if _real(filed.patient.identifier) else [NO_PATIENT]


def _partly_listed(entries: list[Entry], images: list[Entry], scan: Scan) -> list[str]:
    """In a stack of images, those that no row gives to the patient may be someone else's."""
    owned = [entry for entry in entries if _real(entry["patient_id"])] or entries
    named = {entry["file"] for entry in owned}
    if not images or len(named) >= scan.slices or named - {entry["file"] for entry in images}:
        return []
    return [
        f"The manifest accounts for {len(named)} of these {scan.slices} images, so it was not "
        f"used. If they are one scan, name their folder in it. {image_stack.ADVICE}"
    ]


def _values(entries: list[Entry]) -> tuple[dict[str, str], set[str]]:
    """What the rows agree on, and the columns in which they differ."""
    given = {
        column: {str(entry[column]) for entry in entries} - {""}
        for column in ("patient_id", "eye", "date", "label")
    }
    given["patient_id"] = set(filter(_real, given["patient_id"]))
    differing = {column for column, values in given.items() if len(values) > 1}
    return {column: min(values) for column, values in given.items() if len(values) == 1}, differing


def _apply(entries: list[Entry], scan: Scan) -> list[str]:
    """Fill in what the file lacks. Rows that contradict it may be of another scan: use none."""
    values, differing = _values(entries)
    lines = summary(list(map(line_of, entries)), ", ")
    day = None if matching.is_future(scan.acquired_date) else scan.acquired_date
    own = {
        "patient_id": _real(scan.patient.identifier),
        "eye": scan.eye,
        "date": day.isoformat() if day else "",
    }
    clashes = [
        f"Manifest line {lines} gives the {column} {values[column]!r}, but the file has {value!r}."
        for column, value in own.items()
        if value and values.get(column, value) != value
    ]
    notes = [f"Manifest lines {lines} differ in the {column}." for column in sorted(differing)]
    if clashes or differing - {"label"}:
        return [*notes, *clashes, "The manifest was not used for this scan."]
    scan.patient.identifier = values.get("patient_id", scan.patient.identifier)
    scan.eye, scan.known_label = values.get("eye", scan.eye), values.get("label", "")
    if "date" in values:
        scan.acquired_date = date.fromisoformat(values["date"])
    return [*notes, "It has no known label."] if notes else []


def _store(upload: Upload, volume: Volume) -> Scan:
    """Write the pixels, and describe them in an unsaved scan of an unsaved patient."""
    identity, localizer, acquired = volume.identity, volume.localizer, volume.acquired_at
    slices, rows, columns = volume.pixels.shape
    return Scan(
        site=upload.site,
        patient=Patient(
            site=upload.site,
            identifier=upload.patient_identifier or storable(identity.patient_id),
            name=storable(identity.name),
            birth_date=identity.birth_date,
        ),
        received_at=upload.received_at,
        eye=volume.eye or "",
        acquired_date=acquired.date() if acquired else None,
        acquired_time=acquired.time() if acquired else None,
        device=storable(volume.device),
        non_macular=volume.non_macular,
        slices=slices,
        rows=rows,
        columns=columns,
        row_mm=volume.spacing.row_mm,
        column_mm=volume.spacing.column_mm,
        slice_mm=volume.spacing.slice_mm,
        pixels_checksum=storage.save_pixels(volume.pixels),
        localizer_checksum=storage.save_pixels(localizer.pixels[None]) if localizer else "",
        slice_lines=localizer.slice_lines if localizer else [],
        device_thickness=volume.device_thickness,
        study_uid=storable(volume.study_uid)[:64],
        series_uid=storable(volume.series_uid)[:64] or upload.series_key,
        completeness=_completeness(upload, volume),
    )


def _completeness(upload: Upload, volume: Volume) -> str:
    if volume.discontinuous:
        return Completeness.DISCONTINUOUS
    in_transfer = upload.completeness.get(storable(volume.series_uid)[:64])
    in_files = Completeness.UNCOUNTED if volume.uncounted else ""
    return str(in_transfer or upload.completeness.get("", in_files))
