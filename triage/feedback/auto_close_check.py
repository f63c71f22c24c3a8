"""Whether a stream's decisions show that its `low` scans are safe to leave unread."""

from dataclasses import dataclass

import numpy as np
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from scoring.thresholds.figures import least_sensitivity
from triage.core.locks import lock_site
from triage.feedback import reviewed_cases
from triage.feedback.proposals import Targets
from triage.inference import registry
from triage.models import Decision, Scan, Stream, Threshold, Tier, Workflow
from triage.worklist import auto_close, policy

STALLED = "An unread scan is long overdue, and misses after it would go uncounted."


@dataclass(frozen=True)
class SensitivityCheck:
    stream: Stream
    threshold: Threshold
    target: float
    abnormal: int
    missed: int
    """Abnormal eyes that this threshold calls low."""
    lower_bound: float
    """One-sided, 95%, on sensitivity."""
    is_stalled: bool

    @property
    def obstacle(self) -> str | None:
        if self.stream.drift:
            return "Its scans have drifted."
        if self.is_stalled:
            return STALLED
        if self.lower_bound < self.target:
            return "The lower bound on its sensitivity is under the target."
        return None


def measure(stream: Stream) -> SensitivityCheck:
    """Scans from before an accepted drift say nothing of those that come now."""
    threshold = registry.threshold_in_force(stream)
    cases, scores = reviewed_cases.for_thresholds(
        stream, threshold.model, since=stream.baseline_from
    )
    reviews = reviewed_cases.reviews_of(cases, scores)
    is_read = reviews.score >= threshold.borderline
    return SensitivityCheck(
        stream=stream,
        threshold=threshold,
        target=Targets.of_threshold(threshold).target_sensitivity,
        abnormal=int(reviews.abnormal.sum()),
        missed=int(np.sum(reviews.abnormal & ~is_read)),
        lower_bound=least_sensitivity(reviews, is_read),
        is_stalled=_is_stalled(stream, policy.of(stream.site_id)),
    )


def watch() -> None:
    """Suspend closing at each site where the evidence for it no longer holds."""
    closing = Workflow.objects.filter(closes_low=True, suspension="")
    for site_id in closing.values_list("site", flat=True):
        seen = policy.of(site_id)
        cause = _sample_trouble(seen)
        with transaction.atomic():
            lock_site(site_id)
            workflow = policy.of(site_id)
            is_same_grant = workflow.closing_since == seen.closing_since
            auto_close.suspend_if_changed(workflow)
            if workflow.is_closing and cause and is_same_grant:
                auto_close.suspend(workflow, cause)


def _is_stalled(stream: Stream, workflow: Workflow) -> bool:
    late = Scan.objects.filter(received_at__lte=timezone.now() - workflow.deadline(Tier.LOW))
    return late.filter(pk=reviewed_cases.oldest_unread(stream) or 0).exists()


def _sample_trouble(workflow: Workflow) -> str | None:
    streams = list(Stream.objects.filter(pk__in=workflow.cleared))
    if any(_is_stalled(stream, workflow) for stream in streams):
        return STALLED
    sample = Q(read_probability__lt=1, received_at__gte=workflow.closing_since)
    misses = sum(
        reviewed_cases.read_in_full(stream)
        .filter(sample, review__decision=Decision.ABNORMAL)
        .count()
        for stream in streams
    )
    if misses == workflow.misses_checked:
        return None
    if misses and any(measure(stream).obstacle for stream in streams):
        return "The sample holds missed disease, and sensitivity is no longer shown."
    Workflow.objects.filter(pk=workflow.pk).update(misses_checked=misses)
    return None
