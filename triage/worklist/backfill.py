"""Examining the scans that were stored before scans were examined, while a worker is idle."""

from django.db import transaction

from triage import audit
from triage.audit import WORKER
from triage.core import jobs
from triage.core.locks import lock_scan, lock_site
from triage.inference import model_loading, registry
from triage.models import Action, Examination, ExaminationState, Job, JobKind, Priority, Scan
from triage.storage import deletion
from triage.worklist import scoring, transitions
from triage.worklist.examinations import Examining

QUEUED_AT_ONCE = 2


def queue_some() -> bool:
    """Scans that nobody has decided go first, the open ones before those closed unread."""
    due = Scan.objects.filter(examination_state=ExaminationState.DUE, job=None)
    due = due.exclude(site__in=model_loading.sites_without_model())
    ids = due.order_by("-review_id", "-is_open", "-pk").values_list("pk", flat=True)
    first = ids.filter(review=None)[:QUEUED_AT_ONCE] or ids[:QUEUED_AT_ONCE]
    queued = [Job(kind=JobKind.EXAMINE, scan_id=pk, priority=Priority.BULK) for pk in first]
    return bool(Job.objects.bulk_create(queued, ignore_conflicts=True))


def examine(job: Job) -> None:
    scan = job.scan
    assert scan
    model = registry.active_model(scan.site_id)
    model_loading.load(model, scan.site_id, job)
    examining = Examining(scan.site_id, model, [scan])
    with deletion.deriving([scan]):
        examination = examining.examination_of(scan, lambda: scoring.examine(scan, model))
    with transaction.atomic():
        lock_site(scan.site_id)
        if jobs.finish(job):
            if not examination.pk:
                examination.save()
            record(scan.pk, examination)


def fail(scan: Scan, _cause: str) -> None:
    record(scan.pk, None)


def record(scan_id: int, examination: Examination | None) -> None:
    """None if it failed. Hold the site's lock."""
    scan = lock_scan(scan_id)
    if scan.examination_state != ExaminationState.DUE:
        return  # It has been scored again meanwhile, which examined it.
    was_open = scan.is_open
    transitions.examined(scan, examination)
    if is_reopened := scan.is_open and not was_open:
        assert scan.stream
        in_force = registry.threshold_in_force(scan.stream)
        transitions.rebanded(Scan.objects.filter(pk=scan_id), in_force)
        scan.refresh_from_db()
    audit.record(
        WORKER,
        Action.SCAN_EXAMINE,
        scan=scan,
        failed=examination is None,
        band=scan.band,
        urgent=scan.is_urgent,
        reopened=is_reopened,
    )
