"""Issuing the result for one eye, and telling when an earlier one no longer holds."""

from dataclasses import dataclass
from functools import cached_property
from uuid import uuid4

from django.db import transaction
from django.http import Http404

from triage import audit
from triage.audit import Actor
from triage.core.locks import lock_scan
from triage.errors import Conflict
from triage.grading.consensus import need_of
from triage.models import Action, Need, Result, Scan, SecondReading, User
from triage.reports.figures import Figures, edited_since, of_result
from triage.worklist import visibility

UNSETTLED = "This scan is still being read, so it has no result yet."
CHANGES = {
    **dict.fromkeys(("patient_id", "identifier", "name", "birth_date"), "patient"),
    "eye": "eye",
    "acquired_date": "date",
    "review_id": "decision",
    "is_preliminary": "need for a second reading",
}


@dataclass(frozen=True)
class Issued:
    result: Result
    superseded: str
    """Why it no longer holds, if it does not."""
    is_withdrawn: bool = False

    @cached_property
    def figures(self) -> Figures | None:
        return of_result(self.result)

    @property
    def stamp(self) -> str:
        return "WITHDRAWN" if self.is_withdrawn else "SUPERSEDED" if self.superseded else ""

    @property
    def decision(self) -> str:
        review = self.result.review
        return review.get_decision_display() if review else "Closed unread"

    @property
    def outcome(self) -> str:
        if not self.result.review:
            return "The model gave a low score, and no person read the scan"
        need = need_of(self.result.review)
        if need is Need.UNDECIDED:
            return "The next step is still to be chosen"
        return str(need.label) if need else "Nothing needed"

    @property
    def conclusion(self) -> str:
        eye = f"{self.result.get_eye_display()} eye" if self.result.eye else "Eye unknown"
        return f"{eye}: {self.decision.lower()}. {self.outcome}."

    @property
    def notice(self) -> str:
        if self.superseded:
            return f"{self.stamp}: do not act on this result. {self.superseded}"
        notes = ["Preliminary: a second reading is still wanted."] * self.result.is_preliminary
        if self.result.number > 1:
            notes.append("This supersedes every earlier result for this scan.")
        return " ".join(notes)


def blocked_reason(user: User | None, scan: Scan) -> str | None:
    """Why no result can be issued now."""
    if scan.set_aside:
        return scan.set_aside
    if scan.is_open or _is_hidden(user, scan):
        return UNSETTLED
    if scan.patient.held:
        return "This patient's identity is held. Resolve it before a result goes out."
    return None


def history(user: User | None, scan: Scan) -> list[Issued]:
    """Newest first. There is none for a user who may yet read the scan blind."""
    if _is_hidden(user, scan):
        return []
    found = list(scan.results.select_related("review__reader").order_by("-number"))
    is_withdrawn = scan.withdrawn_at is not None
    return [Issued(one, _why_superseded(one, scan, found[0]), is_withdrawn) for one in found]


@transaction.atomic
def export(actor: Actor, scan_id: int, form: str, number: int | None = None) -> Issued:
    """An earlier result by its number, or else the current one, which is issued if needed."""
    scan = lock_scan(scan_id)
    earlier = history(actor.user, scan)
    if number:
        issued = next((one for one in earlier if one.result.number == number), None)
        if issued is None:
            raise Http404(f"Scan {scan.pk} has no result {number}.")
    elif cause := blocked_reason(actor.user, scan):
        raise Conflict(cause)
    elif earlier and not earlier[0].superseded:
        issued = earlier[0]
    else:
        issued = Issued(_issue(scan, earlier[0].result if earlier else None), "")
    result = issued.result
    details = {"result": result.number, "format": form}
    audit.record(actor, Action.RESULT_EXPORT, scan=scan, **details)  # type: ignore[arg-type]
    if result.patient_id != scan.patient_id:
        audit.record(actor, Action.RESULT_EXPORT, patient=result.patient, format=form)
    return issued


def _issue(scan: Scan, last: Result | None) -> Result:
    return scan.results.create(
        number=last.number + 1 if last else 1,
        replaces=last,
        study_uid=scan.study_uid or (last.study_uid if last else f"2.25.{uuid4().int}"),
        score=scan.score,
        threshold=scan.threshold,
        band=scan.band,
        **_facts(scan),
    )


def _facts(scan: Scan) -> dict[str, object]:
    return {
        "patient_id": scan.patient_id,
        "identifier": scan.patient.identifier,
        "name": scan.patient.name,
        "birth_date": scan.patient.birth_date,
        "eye": scan.eye,
        "acquired_date": scan.acquired_date,
        "review_id": scan.review_id,
        "is_preliminary": scan.second_reading == SecondReading.WANTED,
    }


def _why_superseded(result: Result, scan: Scan, newest: Result) -> str:
    """Computed on demand, so code that changes a scan does not have to mark its results."""
    if scan.withdrawn_at:
        return scan.set_aside
    changed = (
        CHANGES[fact] for fact, value in _facts(scan).items() if getattr(result, fact) != value
    )
    causes = [f"The {what} has changed." for what in dict.fromkeys(changed)]
    if edited_since(result):
        causes.append("A grader has edited the measurements.")
    if scan.superseded_by_id:
        causes.append(f"Scan {scan.superseded_by_id} has replaced this scan.")
    elif scan.is_open:
        causes.append("The scan is being read again.")
    # Its receivers may have been told to disregard it, so they need a new one.
    if scan.withdrawals.filter(created_at__gte=result.created_at).exists():
        causes.append("The scan was withdrawn for a time.")
    if result != newest:
        causes.append(f"Result {newest.number} replaces it.")
    return " ".join(causes)


def _is_hidden(user: User | None, scan: Scan) -> bool:
    if user is None:
        return False
    seen = visibility.visibility_for(user, scan)
    return seen.is_blind or not seen.sees_model
