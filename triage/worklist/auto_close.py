"""Closing `low` scans as they are scored, all but a random sample. Hold the site's lock."""

from scoring.assessment import Band
from triage import audit
from triage.audit import WORKER
from triage.inference import registry
from triage.models import Action, Scan, Stream, Workflow
from triage.worklist import policy, transitions


def close_unsampled(site_id: int, arrivals: list[Scan]) -> None:
    workflow = policy.of(site_id)
    if arrivals:
        suspend_if_changed(workflow)
    if not workflow.is_closing:
        return
    percent = workflow.low_sample_percent
    for scan in arrivals:
        is_approved = workflow.cleared.get(str(scan.stream_id)) == scan.threshold_id
        if is_approved and _may_go_unread(scan):
            is_drawn = policy.is_drawn(scan, "low sample", percent)
            transitions.sampled(scan, percent / 100, is_drawn=is_drawn)
            if not is_drawn:
                audit.record(WORKER, Action.SCAN_CLOSE_UNREAD, scan=scan, chance=percent / 100)


def suspend_if_changed(workflow: Workflow) -> None:
    """Closing was approved for certain devices, one model and its thresholds."""
    if workflow.is_closing and (cause := _change(workflow)):
        suspend(workflow, cause)


def suspend(workflow: Workflow, cause: str) -> None:
    workflow.suspension = cause
    workflow.save(update_fields=["suspension"])
    audit.record(WORKER, Action.CLOSING_SUSPEND, site=workflow.site, cause=cause)


def _may_go_unread(scan: Scan) -> bool:
    """It is low, nothing about it is in doubt, and no reader has started on it."""
    is_doubtful = scan.non_macular or bool(scan.completeness) or scan.patient.held
    is_doubtful |= bool(scan.date_doubt)
    # Disease may lie in a slice that the model could not read, or be why it could not.
    is_doubtful |= scan.score is None or any(scan.score.slice_faults)
    is_plain = scan.band == Band.LOW and scan.is_open and not (is_doubtful or scan.is_reserved)
    return is_plain and not _was_read(scan)


def _was_read(scan: Scan) -> bool:
    """A reader has decided on it, or on a part that it replaces."""
    return bool(scan.review_id) or any(map(_was_read, scan.supersedes.all()))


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
