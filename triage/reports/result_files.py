"""Results as files: one eye's, or all of a period's."""

import io
import json
import tempfile
from collections.abc import Iterator
from functools import partial

from django.conf import settings
from django.db.models import Exists, OuterRef

from triage.audit import Actor
from triage.errors import Conflict
from triage.models import Action, Result, Scan
from triage.reports import fhir, figures, result_dicom, result_pdf, results, tables
from triage.reports.download import Download, Member, tar
from triage.reports.period import Period, in_batches, unless_erased

FORMATS = ("pdf", "dcm", "json")
COLUMNS = ("scan", "result", "file", "eye", "decision", "outcome", "preliminary", *figures.COLUMNS)


def for_scan(actor: Actor, scan: Scan, form: str, number: int | None = None) -> Download:
    name, content = _file(results.export(actor, scan.pk, form, number), form)
    return Download(name, [content])


def for_period(actor: Actor, period: Period, form: str) -> Download:
    """Each current result, a stamped copy of each earlier one, and why any scan has none."""
    period.record(actor, Action.RESULT_EXPORT, format=form)
    return Download(f"results-{form}.tar", tar(_members(actor, period, form)))


def _members(actor: Actor, period: Period, form: str) -> Iterator[Member]:
    spare = settings.HOME / "tmp"
    with tempfile.TemporaryFile(dir=spare) as table, tempfile.TemporaryFile(dir=spare) as missing:
        table.write(tables.csv_lines([COLUMNS]))
        missing.write(tables.csv_lines([("scan", "cause")]))
        scans = period.received(Scan.objects.all(), replaced=True)
        issued = Exists(Result.objects.filter(scan=OuterRef("pk")))
        for listed in in_batches(scans.annotate(was_issued=issued)):
            # A backlog can be most of the period, and needs no lock or query of its own.
            if listed.is_open and not listed.was_issued:  # type: ignore[attr-defined]
                missing.write(
                    tables.csv_lines([(listed.pk, results.blocked_reason(actor.user, listed))])
                )
                continue
            # It may have been corrected or erased since its batch was loaded.
            if not (scan := scans.filter(pk=listed.pk).first()):
                continue
            files, rows, cause = unless_erased(scan, partial(_files, actor, form)) or ({}, [], "")
            table.write(tables.csv_lines(rows))
            if cause:
                missing.write(tables.csv_lines([(scan.pk, cause)]))
            yield from ((name, io.BytesIO(content)) for name, content in files.items())
        yield "results.csv", table
        yield "no-result.csv", missing


def _files(actor: Actor, form: str, scan: Scan) -> tuple[dict[str, bytes], list[tables.Row], str]:
    """A scan's results by file name, and the current one's row, or else why there is none."""
    superseded = [one.result.number for one in results.history(actor.user, scan) if one.superseded]
    files, rows, cause = {}, [], ""
    for number in (None, *superseded):
        try:
            issued = results.export(actor, scan.pk, form, number)
        except Conflict as conflict:
            cause = str(conflict)
            continue
        name, content = _file(issued, form)
        files[name] = content
        if number is None:
            rows.append(_row(issued, name))
    return files, rows, cause


def _row(issued: results.Issued, name: str) -> tables.Row:
    result, review = issued.result, issued.result.review
    decision = (review.decision, review.outcome) if review else ("closed_unread", "")
    place = (result.scan_id, result.number, name, result.eye)
    return (*place, *decision, int(result.is_preliminary), *figures.row(issued.figures))


def _file(issued: results.Issued, form: str) -> tuple[str, bytes]:
    content = result_pdf.write(issued)
    if form == "dcm":
        content = result_dicom.write(issued, content)
    elif form == "json":
        content = json.dumps(fhir.diagnostic_report(issued, content)).encode()
    state = f"-{issued.stamp.lower()}" if issued.stamp else ""
    return f"scan-{issued.result.scan_id}-result-{issued.result.number}{state}.{form}", content
