"""Importing a study. It needs no server: it reads and scores its own jobs, beside any worker."""

import hashlib
import multiprocessing
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess
from pathlib import Path

from celery.platforms import set_pdeathsig  # type: ignore[attr-defined]
from django.db import connections

from scoring.errors import InputError
from scoring.readers import Refusal
from scoring.readers.files import join
from scoring.readers.walk import Directory
from triage.audit import COMMAND_LINE
from triage.core.batches import batches
from triage.core.outages import OutageError
from triage.inference import registry
from triage.intake import folders, manifests, pipeline, retakes, uploads
from triage.intake.folder_splitting import Part
from triage.models import ItemResult, Job, Scan, Site, Upload, UploadItem, UploadState
from triage.storage import bundles

IDLE_SECONDS = 0.05


@dataclass
class Summary:
    """What became of every series in the folder."""

    results: Counter[str] = field(default_factory=Counter)
    imported_before: int = 0
    bands: Counter[str] = field(default_factory=Counter)
    retakes: dict[int, str] = field(default_factory=dict)
    """A line for each ungradable scan, by its id."""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Each needs someone to act."""

    def refuse(self, place: str, reason: str) -> None:
        self.results[ItemResult.REFUSED] += 1
        self.problems.append(f"Refused {place or '.'}: {reason}")


class Import:
    def __init__(
        self, site: Site, root: Path, manifest: manifests.ManifestRows, *, each_image: bool
    ) -> None:
        self.site, self.each_image, self.summary = site, each_image, Summary()
        self.batch = hashlib.sha256(repr((site.pk, root)).encode()).hexdigest()
        self.top_name = root.name if root.is_dir() else ""
        self.listed = folders.listing(root)
        directories = [one for one in self.listed if isinstance(one, Directory)]
        places = [join(one.place, name) for one in directories for name in one.names]
        if not places and directories == self.listed:
            raise InputError(f"There are no files in {root}.")
        self.matches = manifests.match(manifest, places if manifest.entries else [], self.top_name)
        if manifest.entries and not self.matches.by_place:
            first = self.matches.unmatched[0]
            raise InputError(f"No row of the manifest names anything in {root}. {first}")
        self.summary.notes += manifest.notes
        self.summary.problems += manifest.problems + self.matches.unmatched
        self.files, self.files_done, self.scans = len(places), 0, 0
        self.is_new: dict[int, bool] = {}
        """By upload."""

    def unscored(self) -> int:
        return Job.objects.filter(batch=self.batch).count()

    def steps(self) -> Iterator[None]:
        """Do the import, pausing often so that the caller can show how far it is."""
        with self._scorer() as scorer:
            for part in folders.split(self.listed, self.each_image):
                if isinstance(part, Refusal):
                    self.summary.refuse(part.name, part.error)
                else:
                    self._take(part)
                    self.files_done += len(part.paths)
                yield
            while Job.objects.filter(batch=self.batch).exists():
                if not scorer.is_alive():
                    raise InputError("Scoring stopped. Run the same command again to carry on.")
                time.sleep(2 * IDLE_SECONDS)
                yield
        self._summarise()

    def _take(self, part: Part) -> None:
        rows = self.matches.for_files(part.paths)
        try:
            upload, is_new = folders.take(
                COMMAND_LINE,
                self.site,
                part,
                self.top_name,
                each_image=self.each_image,
                manifest=rows,
                missing_from_manifest=bool(self.matches.by_place) and not rows,
                batch=self.batch,
            )
        except folders.UnreadableError as error:
            self.summary.refuse(part.label, str(error))
            return
        self.is_new[upload.pk] = is_new or upload.state != UploadState.DONE
        if upload.state == UploadState.FAILED:
            uploads.retry_upload(COMMAND_LINE, upload, self.batch)
        if self.is_new[upload.pk]:
            pipeline.run_next(upload=upload)
        items = upload.items.select_related("scan").filter(result=ItemResult.IMPORTED)
        self.scans += items.count()
        if not is_new:
            for item in items.exclude(scan__failure=""):
                assert item.scan
                uploads.retry_scan(COMMAND_LINE, item.scan, self.batch)

    @contextmanager
    def _scorer(self) -> Iterator[BaseProcess]:
        """A process of its own, so that one scan is scored while the next is stored and read."""
        connections.close_all()
        process = multiprocessing.get_context("fork").Process(target=self._score, daemon=True)
        process.start()
        try:
            yield process
        finally:
            process.terminate()
            process.join()

    def _score(self) -> None:
        stopping: list[int] = []
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        set_pdeathsig("SIGTERM")
        while not self.unscored():
            time.sleep(IDLE_SECONDS)
        bundles.scorer(registry.active_model(self.site.pk).digest)
        signal.signal(signal.SIGTERM, lambda number, _: stopping.append(number))
        try:
            while not stopping:
                if not pipeline.run_next(batch=self.batch):
                    time.sleep(IDLE_SECONDS)
        except OutageError as error:
            sys.exit(f"oct-triage: {error}")

    def _summarise(self) -> None:
        summary = self.summary
        for batch in batches(Upload.objects.all(), "pk", self.is_new):
            for upload in batch.exclude(error="", warning="").order_by("pk"):
                if upload.error:
                    summary.refuse(upload.file_name, upload.error)
                if upload.warning:
                    summary.problems.append(upload.warning)
            items = UploadItem.objects.filter(upload__in=batch).select_related("scan__score")
            for item in items.order_by("upload", "position"):
                self._count(item)
        if set(summary.results) == {ItemResult.SKIPPED} and not summary.imported_before:
            summary.problems.append("It holds no scans.")

    def _count(self, item: UploadItem) -> None:
        summary, place = self.summary, item.name or "."
        if item.result == ItemResult.REFUSED:
            summary.refuse(place, item.message)
            return
        if item.result == ItemResult.IMPORTED and not self.is_new[item.upload_id]:
            summary.imported_before += 1
        else:
            summary.results[item.result] += 1
        if item.message:
            line = f"{item.get_result_display()} {place}: {item.message}"
            (summary.problems if item.conflicts else summary.notes).append(line)
        if item.scan:
            self._advise(item, item.scan, place)
        if item.scan and item.result == ItemResult.IMPORTED:
            summary.bands[item.scan.band or "not yet scored"] += 1
            if item.scan.failure:
                summary.problems.append(f"Imported {place}: {item.scan.failure}")

    def _advise(self, item: UploadItem, scan: Scan, place: str) -> None:
        advice = retakes.advice(scan)
        if advice.quality in (retakes.Quality.RETAKE, retakes.Quality.RESEND):
            line = f"{advice.quality.label} {place}: {advice.reason}"
            self.summary.retakes.setdefault(scan.pk, line)
        elif scan.withdrawn_at:
            note = f"{place} is scan {scan.pk}, which was withdrawn. Undo that if it is wanted."
            self.summary.notes.append(note)
        elif scan.completeness and scan.get_completeness_display() not in item.message:
            doubt = scan.get_completeness_display()
            self.summary.notes.append(f"{item.get_result_display()} {place}: {doubt}")
