import sys
import tempfile
from datetime import date
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.http import Http404

from scoring.errors import InputError
from scoring.progress import progress_bars
from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.errors import Conflict
from triage.models import Scan, Site
from triage.operations import installation
from triage.reports import result_files
from triage.reports.catalogue import REPORTS
from triage.reports.download import Download
from triage.reports.period import Period

RESULTS = {f"result.{form}": form for form in result_files.FORMATS}


class Command(BaseCommand):
    help = "Write a report for a site and days, or the result for one scan."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("report", choices=[*REPORTS, *RESULTS])
        add("--site", help="needed if there are several")
        add("--since", type=date.fromisoformat, metavar="YYYY-MM-DD", help="in the site's zone")
        add("--until", type=date.fromisoformat, metavar="YYYY-MM-DD", help="included")
        add("--scan", type=int, metavar="N", help="for a result")
        add("--number", type=int, metavar="N", help="of an earlier result")
        add(
            "--out", type=Path, metavar="FILE", help="a new file, or - (default: the report's name)"
        )

    def handle(self, *, report: str, out: Path | None, **options: Any) -> None:
        inapplicable = ("site", "since", "until") if report in RESULTS else ("scan", "number")
        for name in inapplicable:
            if options[name] is not None:
                raise InputError(f"--{name} does not apply to {report}.")
        out = out or Path(report)
        if out.exists():
            raise InputError(f"{out} exists. Name a new file with --out.")
        installation.require()
        if str(out) == "-":
            sys.stdout.buffer.writelines(_make(report, options).chunks)
            return
        try:
            # Rename only when complete, so that a partial report is never taken for a whole one.
            with tempfile.TemporaryDirectory(dir=out.parent, prefix=".report-") as folder:
                _write(_make(report, options), Path(folder, report)).rename(out)
        except OSError as error:
            raise InputError(f"{out} was not written: {error.strerror}.") from error
        self.stdout.write(str(out))


def _make(report: str, options: dict[str, Any]) -> Download:
    if report in REPORTS:
        site = users.choose_site(Site.objects.all(), options["site"])
        return REPORTS[report].make(COMMAND_LINE, Period(site, options["since"], options["until"]))
    scan = Scan.objects.filter(pk=options["scan"]).first()
    if scan is None:
        raise InputError("Give the number of a scan with --scan.")
    try:
        return result_files.for_scan(COMMAND_LINE, scan, RESULTS[report], options["number"])
    except (Conflict, Http404) as refusal:
        raise InputError(str(refusal)) from refusal


def _write(download: Download, path: Path) -> Path:
    with path.open("wb") as file, progress_bars() as bars:
        task = bars.add_task("Megabytes written", total=None)
        for chunk in download.chunks:
            bars.advance(task, file.write(chunk) / 1e6)
    return path
