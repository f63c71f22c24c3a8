"""Closing `low` scans as they are scored, all but a random sample. Hold the site's lock."""

from django.utils import timezone

from scoring.assessment import Band
from triage import audit
from triage.audit import WORKER
from triage.inference import registry
from triage.models import Action, Scan, Stream, Workflow
from triage.worklist import policy


def close_unsampled(site_id: int, arrivals: list[Scan]) -> None:
    workflow = policy.of(site_id)
    if not (arrivals and is_closing(workflow)):
        return
    for scan in arrivals:
        if workflow.cleared.get(str(scan.stream_id)) != scan.threshold_id or not _is_plain(scan):
            continue
        scan.read_probability = workflow.low_sample_percent / 100
        if not policy.is_drawn(scan, "low sample", workflow.low_sample_percent):
            scan.is_open = False
            scan.closed_at = scan.closed_unread_at = timezone.now()
            audit.record(WORKER, Action.SCAN_CLOSE_UNREAD, scan=scan, chance=scan.read_probability)
        scan.save(update_fields=("read_probability", "is_open", "closed_at", "closed_unread_at"))


def is_closing(workflow: Workflow) -> bool:
    """Suspends it first, if what it was allowed on has changed."""
    if workflow.closes_low and not workflow.suspension and (cause := _change(workflow)):
        suspend(workflow, cause)
    return workflow.closes_low and not workflow.suspension


def suspend(workflow: Workflow, cause: str) -> None:
    workflow.suspension = cause
    workflow.save(update_fields=["suspension"])
    audit.record(WORKER, Action.CLOSING_SUSPEND, site=workflow.site, cause=cause)


def _is_plain(scan: Scan) -> bool:
    """Nothing about it calls for a person, and nobody has begun on it."""
    is_doubtful = scan.non_macular or bool(scan.completeness) or scan.patient.held
    is_doubtful |= bool(scan.date_doubt)
    # Disease may lie in a slice that the model could not read, or be why it could not.
    is_doubtful |= scan.score is None or any(scan.score.slice_faults)
    is_untouched = scan.is_open and not scan.review_id and not scan.is_reserved
    return scan.band == Band.LOW and is_untouched and not is_doubtful


def _change(workflow: Workflow) -> str | None:
    streams = list(Stream.objects.filter(site=workflow.site_id))
    known = {one.device for one in streams if one.pk <= workflow.newest_stream_ref}
    if any(stream.device not in known for stream in streams):
        return "A new device has sent scans."
    for stream in streams:
        if threshold := workflow.cleared.get(str(stream.pk)):
            if stream.drift:
                return "A device's scans have drifted."
            if registry.threshold_in_force(stream).pk != threshold:
                return "The model or its thresholds have changed."
    return None
