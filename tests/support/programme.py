"""Sites that read in other ways than the default."""

from datetime import timedelta

from django.utils import timezone

from tests.support.factories import make_scan
from tests.support.feedback import read_scan, use_model
from triage.audit import COMMAND_LINE
from triage.feedback import auto_close_approval
from triage.grading import policy_changes
from triage.inference import registry
from triage.models import Proposal


def configure(site, **settings):
    return policy_changes.change(COMMAND_LINE, site, **settings)


def aged(site, score, hours, **fields):
    return make_scan(site, score, received_at=timezone.now() - timedelta(hours=hours), **fields)


def prove(reader, site, caught=14):
    """Aim at a sensitivity of 0.8, which takes 14 abnormal eyes and no miss."""
    use_model(site)
    (*_, last) = (read_scan(reader, site, 6, "abnormal") for _ in range(caught))
    present = registry.threshold_in_force(last.stream)
    counts = dict.fromkeys(("reviews", "abnormal", "patients", "last_scan_ref"), 0)
    proposal = Proposal.objects.create(
        stream=last.stream,
        present=present,
        rule="ppv",
        target_ppv=0.9,
        target_sensitivity=0.8,
        report={},
        **counts,
    )
    present.model.thresholds.create(
        site=site, device="", kind="volume", flagged=8, borderline=4, proposal=proposal
    )
    return last.stream


def start_closing(reader, site):
    stream = prove(reader, site)
    auto_close_approval.allow(COMMAND_LINE, site)
    return stream
