import sys
import time
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.utils import timezone

from scoring.batch import terminal_text
from scoring.errors import InputError
from scoring.progress import progress_bars
from triage.accounts import users
from triage.errors import StoreUnavailable
from triage.intake import manifests
from triage.intake.bulk_import import Import, Summary
from triage.models import ItemResult, Site
from triage.operations import installation

REDRAW_SECONDS = 0.5
LOG_SECONDS = 10
RESUME = "Run the same command again to carry on."


class Command(BaseCommand):
    help = "Import and score a folder of scans. Run it again to carry on after a stop."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "folder", type=Path, metavar="FOLDER", help="or one file, such as a zip"
        )
        parser.add_argument("--site", help="needed if there are several")
        parser.add_argument(
            "--manifest", type=Path, metavar="FILE", help="CSV or XLSX: file, patient_id, eye, …"
        )
        parser.add_argument(
            "--each-image", action="store_true", help="take every image as a separate scan"
        )

    def handle(
        self, *, folder: Path, site: str | None, manifest: Path | None, each_image: bool, **_: Any
    ) -> None:
        installation.prepare()
        chosen = users.choose_site(Site.objects.all(), site)
        rows = _read_manifest(manifest, chosen) if manifest else manifests.ManifestRows()
        study = Import(chosen, folder.expanduser().resolve(), rows, each_image=each_image)
        try:
            self._run(study)
        except KeyboardInterrupt:
            print(f"Stopped. {RESUME}", file=sys.stderr)
            raise
        except StoreUnavailable as error:
            raise InputError(f"The import stopped. {error} {RESUME}") from error
        except OSError as error:
            raise InputError(f"The import stopped: {error.strerror}. {RESUME}") from error
        self._report(study.summary)
        if study.summary.problems:
            sys.exit(1)

    def _run(self, study: Import) -> None:
        steps = study.steps()
        # The first step forks, which must not happen under the bars' thread.
        next(steps, None)
        with progress_bars() as bars:
            files, scans = bars.add_task("Files read", total=study.files), bars.add_task("Scored")
            interval = LOG_SECONDS if bars.disable else REDRAW_SECONDS
            shown = time.monotonic()
            for _ in steps:
                if time.monotonic() > shown + interval:
                    shown, scored = time.monotonic(), max(0, study.scans - study.unscored())
                    bars.update(files, completed=study.files_done)
                    bars.update(scans, completed=scored, total=study.scans)
                    if bars.disable:
                        read = f"Read {study.files_done:,} of {study.files:,} files"
                        print(f"{read}; scored {scored:,} of {study.scans:,}.", file=sys.stderr)

    def _report(self, summary: Summary) -> None:
        for line in [*summary.notes, *summary.problems, *summary.retakes.values()]:
            self.stdout.write(terminal_text(line))
        if summary.imported_before:
            self.stdout.write(f"Imported by an earlier run: {summary.imported_before:,}.")
        if summary.retakes:
            self.stdout.write(f"To retake or send again: {len(summary.retakes):,}.")
        if summary.bands:
            bands = ", ".join(f"{count:,} {band}" for band, count in sorted(summary.bands.items()))
            self.stdout.write(f"Scores: {bands}.")
        self.stdout.write(", ".join(f"{summary.results[one]:,} {one}" for one in ItemResult) + ".")


def _read_manifest(path: Path, site: Site) -> manifests.ManifestRows:
    try:
        with path.expanduser().open("rb") as file:
            return manifests.read(file, timezone.localdate(timezone=site.zone))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
