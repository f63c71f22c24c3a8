"""Results as files: one eye's, or all of a period's."""

import io
import json
from collections.abc import Iterator
from contextlib import suppress

from django.db.models import Exists, OuterRef, Q

from triage.audit import Actor
from triage.errors import Conflict
from triage.models import Action, Result, Scan
from triage.reports import fhir, result_dicom, result_pdf, results
from triage.reports.download import Download, Member, tar
from triage.reports.period import Period, one_by_one

FORMATS = ("pdf", "dcm", "json")


def for_scan(actor: Actor, scan: Scan, form: str, number: int | None = None) -> Download:
    name, content = _file(actor, scan, form, number)
    return Download(name, [content])


def for_period(actor: Actor, period: Period, form: str) -> Download:
    """Each result that holds, and a stamped copy of each earlier one."""
    period.record(actor, Action.RESULT_EXPORT, format=form)
    return Download(f"results-{form}.tar", tar(_members(actor, period, form)))


def _members(actor: Actor, period: Period, form: str) -> Iterator[Member]:
    has_results = Exists(Result.objects.filter(scan=OuterRef("pk")))
    scans = period.received(Scan.objects.filter(Q(is_open=False) | has_results), replaced=True)
    for scan in one_by_one(scans):
        earlier = [one.result.number for one in results.history(actor.user, scan) if one.superseded]
        for number in (None, *earlier):
            with suppress(Conflict):
                name, content = _file(actor, scan, form, number)
                yield name, io.BytesIO(content)


def _file(actor: Actor, scan: Scan, form: str, number: int | None) -> tuple[str, bytes]:
    issued = results.export(actor, scan.pk, form, number)
    content = result_pdf.write(issued)
    if form == "dcm":
        content = result_dicom.write(issued, content)
    elif form == "json":
        content = json.dumps(fhir.diagnostic_report(issued, content)).encode()
    state = "-superseded" if issued.superseded else ""
    return f"scan-{scan.pk}-result-{issued.result.number}{state}.{form}", content
