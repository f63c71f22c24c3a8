"""The exports worker: from an order to a stored file."""

import logging
import shutil
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress

from django.conf import settings

from scoring.errors import InputError
from triage import audit, storage
from triage.audit import Actor
from triage.core import leases
from triage.core.outages import outage
from triage.errors import cause_of
from triage.models import Action, Export, Patient, RunState, Scan
from triage.reports import export_queue, export_requests, exported_eyes
from triage.reports.catalogue import REPORTS
from triage.reports.period import Period

MOST_BYTES = 20 * 10**9
REPORT_EVERY_SECONDS = 1

logger = logging.getLogger(__name__)


class Withdrawn(Exception):
    """It was cancelled, or another worker took it over."""


def run_next() -> Export | None:
    export = export_queue.claim()
    if export is None:
        return None
    try:
        with suppress(Withdrawn), leases.renewing(export):
            _make(export)
    except Exception as error:
        cause = outage(error) or cause_of(error)
        logger.error("%s: %s\n%s", export, cause, "".join(traceback.format_tb(error.__traceback__)))
        message = f"{cause[:1].upper()}{cause[1:].rstrip('.')}."
        export_queue.end(export_queue.held(export), RunState.FAILED, message=message)
    return export


def _make(export: Export) -> None:
    if export.attempts > leases.MAX_ATTEMPTS:
        raise InputError("The worker stopped each time it tried.")
    user, name = export.user, export.stored_names[-1]
    if not export_requests.of(user).filter(pk=export.pk).exists():
        raise InputError("Its user no longer has permission for it.")
    actor = Actor(user.username, user, export.address)
    period = Period(export.site, export.since, export.until)
    export.eyes.all().delete()  # Those of an earlier attempt.
    eyes: list[Scan] = []

    def note(_: Action, scan: Scan | None, __: Patient | None) -> None:
        # A report records each scan that it takes in, as it then stands.
        if scan:
            eyes.append(scan)

    with audit.listening(note):
        download = REPORTS[export.report].make(actor, period)
        size = storage.save(name, _watched(export, download.chunks, eyes))
    exported_eyes.note(export, eyes)
    ours = export_queue.held(export)
    if change := exported_eyes.change(export):
        export_queue.end(ours, RunState.FAILED, message=export_queue.STALE.format(change))
    if not export_queue.end(ours, RunState.DONE, size=size, file_name=download.name):
        storage.delete(name)


def _watched(export: Export, chunks: Iterable[bytes], eyes: list[Scan]) -> Iterator[bytes]:
    size, next_report = 0, 0.0
    for chunk in chunks:
        size += len(chunk)
        if size > MOST_BYTES:
            raise InputError(f"It is over the limit of {MOST_BYTES // 10**9} GB for a kept export.")
        if time.monotonic() >= next_report:
            next_report = time.monotonic() + REPORT_EVERY_SECONDS
            if size > shutil.disk_usage(settings.HOME).free:
                raise InputError("It would take over half of the free disk, which scans need.")
            if not export_queue.held(export).update(size=size):
                raise Withdrawn
            exported_eyes.note(export, eyes)
            eyes.clear()
        yield chunk
