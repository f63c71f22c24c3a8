"""Activating proposed thresholds, and rolling them back. Both add a `Threshold` row."""

from dataclasses import dataclass

from django.db import transaction
from django.shortcuts import get_object_or_404

from triage import audit
from triage.audit import Actor
from triage.core import queue
from triage.core.locks import lock_site
from triage.errors import Conflict
from triage.feedback import proposals, reviewed_cases
from triage.inference import registry
from triage.models import Action, Proposal, Stream, Threshold
from triage.worklist import rebanding

HISTORY_ROWS = 20


@dataclass(frozen=True)
class ThresholdStatus:
    stream: Stream
    threshold: Threshold
    proposal: Proposal | None
    """The newest for the active model."""

    @property
    def is_proposal_open(self) -> bool:
        return self.proposal is not None and _blocked_reason(self.proposal, self.threshold) is None

    @property
    def oldest_unread(self) -> int | None:
        return reviewed_cases.oldest_unread(self.stream)

    @property
    def history(self) -> list[Threshold]:
        stream = self.stream
        own = Threshold.objects.filter(site=stream.site_id, device=stream.device, kind=stream.kind)
        return list(own.select_related("model", "set_by").order_by("-pk")[:HISTORY_ROWS])


def threshold_status(stream: Stream) -> ThresholdStatus:
    threshold = registry.threshold_in_force(stream)
    return ThresholdStatus(stream, threshold, proposals.newest(stream, threshold))


@transaction.atomic
def activate(actor: Actor, stream: Stream, proposal_id: int) -> Threshold:
    proposal = get_object_or_404(stream.proposals, pk=proposal_id)
    lock_site(stream.site_id)
    if reason := _blocked_reason(proposal, registry.threshold_in_force(stream)):
        raise Conflict(reason)
    return _put_in_force(actor, Action.THRESHOLD_ACTIVATE, stream, proposals.as_threshold(proposal))


@transaction.atomic
def roll_back(actor: Actor, stream: Stream, threshold_id: int) -> Threshold:
    """Undo the threshold in force. The caller names it, so a double click undoes only one."""
    lock_site(stream.site_id)
    present = registry.threshold_in_force(stream)
    if present.pk != threshold_id:
        raise Conflict("The thresholds have changed since you saw them. Look at them again.")
    earlier = present.replaces
    if earlier is None:
        raise Conflict("These are the model's starting thresholds: there are none before them.")
    restored = Threshold(
        model=present.model,
        site=stream.site,
        device=stream.device,
        kind=stream.kind,
        flagged=earlier.flagged,
        borderline=earlier.borderline,
        is_calibrated=earlier.is_calibrated,
        proposal=earlier.proposal,
        replaces=earlier.replaces,
        undoes=present,
    )
    return _put_in_force(actor, Action.THRESHOLD_ROLL_BACK, stream, restored)


def _blocked_reason(proposal: Proposal, in_force: Threshold) -> str | None:
    if proposal.present_id != in_force.pk:
        return "The model or its thresholds have changed since this was proposed. Propose again."
    if not proposal.has_answer:
        return f"This proposal has no threshold. {proposal.explanation}"
    return None


def _put_in_force(actor: Actor, action: Action, stream: Stream, threshold: Threshold) -> Threshold:
    threshold.set_by = actor.user
    threshold.save()
    same_model = list(threshold.model.thresholds.values_list("pk", flat=True))
    audit.record(
        actor,
        action,
        site=stream.site,
        model=threshold.model,
        threshold=threshold,
        flagged=threshold.flagged,
        borderline=threshold.borderline,
        rebanded=stream.scans.filter(is_open=True, threshold__in=same_model).count(),
    )
    rebanding.begin([stream])
    queue.wake()
    return threshold
