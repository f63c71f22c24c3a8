"""The life of an export: waiting, held by a worker, kept for a day, and gone."""

from contextlib import suppress
from datetime import timedelta

from django.db.models import QuerySet

from triage import storage
from triage.core import leases
from triage.errors import StoreUnavailable
from triage.models import Export, RunState
from triage.models.learning import UNFINISHED
from triage.reports import exported_eyes

KEPT = timedelta(hours=24)
STALE = "Withdrawn: {}. Order it again."
ERASED = "A patient of this site was erased, so it was deleted. Order it again."


def due() -> QuerySet[Export]:
    return leases.due(_unfinished())


def claim() -> Export | None:
    return leases.claim(_unfinished(), state=RunState.RUNNING, size=0)


def _unfinished() -> QuerySet[Export]:
    return Export.objects.filter(state__in=UNFINISHED).select_related("site", "user").order_by("pk")


def held(export: Export) -> QuerySet[Export]:
    """Empty once it is withdrawn, or another worker has taken over."""
    return leases.held(export).filter(state=RunState.RUNNING)


def end(rows: QuerySet[Export], state: RunState, **result: object) -> int:
    return rows.update(state=state, kept_until=leases.now() + KEPT, **result)


def withdraw(site_id: int) -> list[str]:
    """For an erasure, which holds the site's lock. Returns the files to delete."""
    rows = Export.objects.filter(site=site_id)
    end(rows.filter(state__in=[*UNFINISHED, RunState.DONE]), RunState.FAILED, message=ERASED)
    return [name for export in rows for name in export.stored_names]


def withdraw_if_stale(export: Export) -> None:
    """Also reloads `export`."""
    if export.state != RunState.DONE:
        return
    change = exported_eyes.change(export)
    same = Export.objects.filter(pk=export.pk, state=RunState.DONE)
    if change and end(same, RunState.FAILED, message=STALE.format(change)):
        # It cannot be downloaded now, and its file goes at the latest when it expires.
        with suppress(StoreUnavailable):
            delete_files(export)
    # Another request may have withdrawn it, and so left no eyes to compare.
    export.refresh_from_db()


def delete_files(export: Export) -> None:
    export.eyes.all().delete()
    for name in export.stored_names:
        storage.delete(name)


def clear_expired() -> None:
    """Also withdraws those that are out of date, even if nobody has asked for them."""
    finished = Export.objects.exclude(state__in=UNFINISHED)
    for export in finished.filter(kept_until__lt=leases.now()):
        delete_files(export)
        export.delete()
    for export in Export.objects.filter(state=RunState.DONE):
        withdraw_if_stale(export)
