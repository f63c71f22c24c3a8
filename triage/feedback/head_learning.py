"""What final decisions and their marks teach the finding and urgency heads."""

from scoring.examination import Evidence
from scoring.examiner.heads import Graded, Heads, refit
from scoring.examiner.release import examiner_digest
from scoring.findings import SIGHT_THREATENING, Finding
from triage.inference import registry
from triage.models import Decision, Outcome, Reason, Review, Scan, ScoringModel
from triage.storage import bundles, examinations
from triage.worklist import scoring

NAMED = {finding.value: finding for finding in Finding}
FORMER_MEMBRANE = {
    Finding.EPIRETINAL_MEMBRANE,
    Finding.VITREOMACULAR_TRACTION,
    Finding.MACULAR_HOLE,
}


def learn(taught: list[Graded]) -> Heads:
    """Always from the shipped heads, so that a decision that was amended leaves no trace."""
    return refit(Heads.shipped(), taught)


def in_use(site_id: int, model: ScoringModel) -> Heads:
    stored = registry.heads_for(site_id, model)
    return Heads.from_bytes(bytes(stored.weights)) if stored else Heads.shipped()


def graded(scan: Scan) -> Graded:
    """A reason names one finding of perhaps several, so only a normal eye rules any out."""
    review = scan.review
    assert review
    drawn = list(review.marks.values_list("slice", "finding", "former_finding"))
    marks = {(index, NAMED[name]) for index, name, _ in drawn if name in NAMED}
    present = {finding for _, finding in marks}
    if review.reason in NAMED:
        present.add(NAMED[review.reason])
    unsure = FORMER_MEMBRANE if any(former for _, _, former in drawn) else set()
    absent = set(Finding) - present - unsure if review.decision == Decision.NORMAL else set()
    return Graded(_evidence(scan), present, absent, _urgent(review, present, unsure), marks)


def _evidence(scan: Scan) -> Evidence:
    """A stored scan may not have been measured yet, or only by an earlier release."""
    if scan.examination and scan.examination.examiner == examiner_digest():
        return examinations.load_evidence(scan.examination)
    return bundles.scorer(registry.starter().digest).examine(scoring.load_volume(scan)).evidence


def _urgent(review: Review, present: set[Finding], unsure: set[Finding]) -> bool | None:
    """None unless the decision settles it."""
    is_threatened = bool(present.intersection(SIGHT_THREATENING)) or review.reason == Reason.FLUID
    if review.decision == Decision.NORMAL:
        return None if is_threatened or unsure else False
    if is_threatened or review.outcome == Outcome.URGENT_REFERRAL:
        return True
    # Subretinal material and a detachment may hide new vessels, whatever the referral.
    doubtful = unsure or present & {
        Finding.SUBRETINAL_MATERIAL,
        Finding.PIGMENT_EPITHELIAL_DETACHMENT,
    }
    return False if review.reason in NAMED and review.outcome and not doubtful else None
