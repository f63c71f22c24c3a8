"""Proposing new thresholds for a stream, from its decisions."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from django.db import transaction

from scoring.assessment import Thresholds
from scoring.thresholds import Calibration, Reviews, Rule, calibrate, curves, workload
from triage import audit
from triage.audit import Actor
from triage.feedback import reviewed_cases
from triage.feedback.splits import Case
from triage.inference import registry
from triage.models import Action, Proposal, Stream, Threshold

HISTOGRAM_BINS = 40
NEW_REVIEWS, NEW_SHARE = 20, 0.1
"""Another automatic proposal needs this many new decisions or this share, whichever is more."""


@dataclass(frozen=True)
class Targets:
    rule: str = Rule.PPV.value
    target_ppv: float = 0.90
    target_sensitivity: float = 0.99

    @classmethod
    def of_threshold(cls, threshold: Threshold) -> "Targets":
        """What the site chose when it activated this threshold."""
        chosen = threshold.proposal
        return cls(chosen.rule, chosen.target_ppv, chosen.target_sensitivity) if chosen else cls()


def newest(stream: Stream, present: Threshold) -> Proposal | None:
    return stream.proposals.filter(present__model=present.model_id).order_by("pk").last()


def propose(actor: Actor, stream: Stream, targets: Targets) -> Proposal:
    present = registry.threshold_in_force(stream)
    found = reviewed_cases.for_thresholds(stream, present.model)
    return save(actor, draft(stream, present, targets, *found))


def propose_if_due(stream: Stream) -> Proposal | None:
    present = registry.threshold_in_force(stream)
    last = newest(stream, present)
    if last and last.borderline is not None:
        needed = max(NEW_REVIEWS, int(last.reviews * NEW_SHARE))
        since = reviewed_cases.scored(stream, present.model).filter(pk__gt=last.last_scan_ref)
        if since[:needed].count() < needed:
            return None
    found = reviewed_cases.for_thresholds(stream, present.model)
    proposal = draft(stream, present, Targets.of_threshold(present), *found)
    # Some rules give a threshold from very few cases, so wait until there is a borderline one too.
    return save(audit.WORKER, proposal) if proposal.borderline is not None else None


def draft(
    stream: Stream,
    present: Threshold,
    targets: Targets,
    cases: Sequence[Case],
    scores: Sequence[float],
) -> Proposal:
    reviews = reviewed_cases.reviews_of(cases, scores)
    found = calibrate(
        reviews,
        Rule(targets.rule),
        target_ppv=targets.target_ppv,
        target_sensitivity=targets.target_sensitivity,
    )
    return Proposal(
        stream=stream,
        present=present,
        **asdict(targets),
        flagged=found.flagged.threshold if found.flagged else None,
        borderline=found.borderline.threshold if found.borderline else None,
        explanation=found.explanation or "",
        reviews=len(reviews),
        abnormal=int(reviews.abnormal.sum()),
        patients=reviews.patients,
        last_scan_ref=max((case.scan for case in cases), default=0),
        report=_report(reviews, found, present.cutoffs),
    )


@transaction.atomic
def save(actor: Actor, proposal: Proposal) -> Proposal:
    proposal.requested_by = actor.user
    proposal.save()
    audit.record(
        actor,
        Action.THRESHOLD_PROPOSE,
        site=proposal.stream.site,
        model=proposal.present.model,
        proposal=proposal.pk,
        flagged=proposal.flagged,
        borderline=proposal.borderline,
    )
    return proposal


def as_threshold(proposal: Proposal) -> Threshold:
    """The unsaved row that would put it in force."""
    present, stream, cutoffs = proposal.present, proposal.stream, proposal.cutoffs
    found_both = proposal.flagged is not None and proposal.borderline is not None
    return Threshold(
        model=present.model,
        site=stream.site,
        device=stream.device,
        kind=stream.kind,
        flagged=cutoffs.flagged,
        borderline=cutoffs.borderline,
        is_calibrated=found_both or present.is_calibrated,
        proposal=proposal,
        replaces=present,
    )


def _report(reviews: Reviews, found: Calibration, present: Thresholds) -> dict[str, Any]:
    points = curves(reviews)
    cuts = {"flagged": found.flagged, "borderline": found.borderline}
    return {
        "leave_one_out": {
            name: asdict(cut.leave_one_out) if cut else None for name, cut in cuts.items()
        },
        "workload": {
            "present": asdict(workload(reviews, present)),
            "proposed": _workload_left_out(reviews, found, present),
        },
        "curves": asdict(points) if points else None,
        "histogram": _histogram(reviews),
    }


def _workload_left_out(
    reviews: Reviews, found: Calibration, present: Thresholds
) -> dict[str, float]:
    """Cross-validated: thresholds chosen with a patient included would understate misses."""
    flagged, borderline = (
        reviews.score >= (cut.fold_thresholds[reviews.patient] if cut else kept)
        for cut, kept in ((found.flagged, present.flagged), (found.borderline, present.borderline))
    )
    levels = np.where(flagged, 2.0, borderline)
    return asdict(workload(replace(reviews, score=levels), Thresholds(flagged=2, borderline=1)))


def _histogram(reviews: Reviews) -> dict[str, list[float]]:
    edges = np.histogram_bin_edges(reviews.score, HISTOGRAM_BINS)
    sides = {"abnormal": reviews.abnormal, "normal": ~reviews.abnormal}
    return {"edges": edges.tolist()} | {
        name: np.histogram(reviews.score, edges, weights=reviews.weight * side)[0].tolist()
        for name, side in sides.items()
    }
