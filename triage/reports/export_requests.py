"""Ordering a report from the exports worker, and collecting it."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404

from triage import audit, storage
from triage.accounts import permissions
from triage.audit import Actor
from triage.core import leases, queue
from triage.core.locks import lock_site
from triage.errors import Conflict
from triage.models import Action, Export, RunState, Site, User
from triage.models.learning import UNFINISHED
from triage.reports import export_queue
from triage.reports.catalogue import REPORTS
from triage.reports.download import CHUNK_BYTES, content_type
from triage.reports.period import Period

MOST_UNFINISHED = 5
MOST_LISTED = 50
MOST_EYES_COMPARED = 1000


def of(user: User) -> QuerySet[Export]:
    """Only their own, since a report hides what its user may not see. Newest first."""
    allowed = [name for name, report in REPORTS.items() if permissions.may(user, report.permission)]
    return (
        user.exports.filter(site__in=permissions.site_ids(user), report__in=allowed)
        .filter(Q(state__in=UNFINISHED) | Q(kept_until__gt=leases.now()))
        .exclude(state=RunState.CANCELLED)
        .order_by("-pk")
    )


def latest(user: User, site: Site) -> list[Export]:
    return up_to_date(list(of(user).filter(site=site)[:MOST_LISTED]))


def up_to_date(listed: list[Export]) -> list[Export]:
    """Withdraw stale exports, checking only as many as is quick. Upkeep and `collect` check all."""
    left = MOST_EYES_COMPARED
    for export in listed:
        if (
            export.state == RunState.DONE
            and 0 < (eyes := export.eyes.all()[: left + 1].count()) <= left
        ):
            export_queue.withdraw_if_stale(export)
            left -= eyes
    return listed


def find(user: User, export_id: int) -> Export:
    return get_object_or_404(of(user), pk=export_id)


@transaction.atomic
def order(user: User, actor: Actor, report: str, period: Period) -> Export:
    if not permissions.may(user, REPORTS[report].permission):
        raise PermissionDenied
    # So that it comes wholly before or after an erasure.
    lock_site(period.site.pk)
    wanted = {"site": period.site, "report": report, "since": period.since, "until": period.until}
    unfinished = of(user).filter(state__in=UNFINISHED)
    if same := unfinished.filter(**wanted).first():
        return same
    if unfinished.count() >= MOST_UNFINISHED:
        raise Conflict(f"{MOST_UNFINISHED} of your exports are unfinished. Wait, or cancel one.")
    export = user.exports.create(address=actor.address, **wanted)
    audit.record(actor, Action.EXPORT_ORDER, site=period.site, export=export.pk, report=report)
    transaction.on_commit(lambda: queue.send(queue.EXPORT))
    return export


def collect(actor: Actor, export: Export) -> FileResponse:
    export_queue.withdraw_if_stale(export)
    if export.state != RunState.DONE:
        raise Conflict(export.message or "This export is not ready yet.")
    try:
        file = storage.open(export.stored_names[-1])
    except FileNotFoundError:
        # Backups leave exports out.
        gone = "Its file is no longer kept. Order it again."
        export_queue.end(Export.objects.filter(pk=export.pk), RunState.FAILED, message=gone)
        raise Conflict(gone) from None
    audit.record(
        actor, Action.EXPORT_DOWNLOAD, site=export.site, export=export.pk, report=export.report
    )
    name = export.file_name
    response = FileResponse(
        file, as_attachment=True, filename=name, content_type=content_type(name)
    )
    response.block_size = CHUNK_BYTES
    return response


def remove(actor: Actor, export: Export) -> None:
    """Cancels it if it is unfinished."""
    with transaction.atomic():
        export_queue.end(Export.objects.filter(pk=export.pk), RunState.CANCELLED)
        audit.record(actor, Action.EXPORT_REMOVE, site=export.site, export=export.pk)
    export.refresh_from_db()
    export_queue.delete_files(export)
