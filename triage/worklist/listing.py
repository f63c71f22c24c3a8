"""What the worklist shows, for both its page and the API."""

from dataclasses import dataclass

from triage import audit
from triage.audit import Actor
from triage.models import Action, User
from triage.worklist import ordering, ranking, reservations
from triage.worklist.filters import WorklistFilter


@dataclass(frozen=True)
class Listing:
    page: ordering.Page
    uploads: dict[str, int]
    second_readings: int


def view(user: User, actor: Actor, wanted: WorklistFilter, size: int, after: str | None) -> Listing:
    # Counted first: an upload that finishes meanwhile then shows twice, rather than never.
    uploads = ranking.upload_counts(user)
    page = ordering.page(user, size, after, wanted)
    audit.record_view_once(actor, Action.WORKLIST_VIEW)
    return Listing(page, uploads, reservations.rejected_flags(user))
