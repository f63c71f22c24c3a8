"""What follows from a scan's decisions: who reads it next, and what is owed to the patient."""

from django.utils import timezone

from triage.models import Decision, Need, Outcome, Review, Scan, SecondReading, Stage, Workflow
from triage.worklist import policy, transitions, visibility

GRAVEST_FIRST = [Decision.ABNORMAL.value, Decision.UNGRADABLE.value, Decision.NORMAL.value]
NEEDS_BY_OUTCOME = {outcome.value: Need[outcome.name] for outcome in Outcome}


def settle(scan: Scan) -> None:
    """Call with the scan locked."""
    workflow = policy.of(scan.site_id)
    by_stage = {
        Stage(review.stage): review for review in visibility.latest_reviews([scan])[scan.pk]
    }
    first, second = by_stage[Stage.FIRST], by_stage.get(Stage.SECOND)
    chance, state = scan.second_chance, ""
    if arbitration := by_stage.get(Stage.ARBITRATION):
        counted, state = [arbitration], SecondReading.ARBITRATED
    elif second:
        counted = [first, second]
        is_agreed = first.decision == second.decision
        state = SecondReading.AGREED if is_agreed else SecondReading.DISPUTED
    else:
        counted, chance = [first], _second_chance(scan, first, workflow)
        state = SecondReading.WANTED if chance else ""
    # The graver reading is in force, and is final if the two differ only in outcome.
    transitions.decided(scan, min(counted, key=_gravity), state, chance)
    _update_follow_up(scan, min(map(need_of, counted), key=_urgency), workflow)


def need_of(review: Review) -> Need | None:
    """An abnormal or ungradable eye needs a follow-up even if its reader chose no outcome."""
    chosen = NEEDS_BY_OUTCOME.get(review.outcome)
    if review.decision == Decision.UNGRADABLE:
        return min(chosen or Need.REPEAT_SCAN, Need.REPEAT_SCAN)
    return chosen or (Need.UNDECIDED if review.decision == Decision.ABNORMAL else None)


def _second_chance(scan: Scan, first: Review, workflow: Workflow) -> float | None:
    """None if it is not to be read twice. No amendment takes a scan away from a second reader."""
    if not workflow.double_reading:
        return None
    is_plainly_normal = first.decision == Decision.NORMAL and first.outcome in ("", Outcome.RECALL)
    if scan.is_flagged or not is_plainly_normal:
        return 1
    percent = workflow.normal_sample_percent
    is_drawn = policy.is_drawn(scan, "second reading", percent)
    return scan.second_chance or (percent / 100 if is_drawn else None)


def _urgency(need: Need | None) -> float:
    """Most urgent first. One reader's referral wins over another's missing outcome."""
    return Need.ROUTINE_REFERRAL + 0.5 if need is Need.UNDECIDED else need or float("inf")


def _gravity(review: Review) -> tuple[int, float]:
    return GRAVEST_FIRST.index(review.decision), _urgency(need_of(review))


def _update_follow_up(scan: Scan, need: Need | None, workflow: Workflow) -> None:
    """Keep an unchanged follow-up's due date, and do not recreate a completed one."""
    scan.follow_ups.filter(acted_at=None).exclude(need=need or 0).delete()
    if need and not scan.follow_ups.filter(need=need).exists():
        due = timezone.localdate(timezone=scan.site.zone) + workflow.allowance(need)
        scan.follow_ups.create(site_id=scan.site_id, need=need, due=due)
