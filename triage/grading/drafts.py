"""A reader's unfinished work on a scan. Nobody else can reach it, and it decides nothing."""

from collections.abc import Mapping
from typing import Any

from triage.grading import marks
from triage.models import Draft, Scan, User
from triage.worklist.visibility import Visibility

BLANK = {"outcome": "", "reason": "", "note": "", "marks": [], "seconds": 0}


def keep(reader: User, scan: Scan, content: Mapping[str, Any]) -> None:
    checked = {**BLANK, **content, "marks": marks.checked(scan, content.get("marks", []))}
    Draft.objects.update_or_create(scan=scan, reader=reader, defaults={"content": checked})


def to_resume(reader: User, scan: Scan, seen: Visibility) -> dict[str, Any]:
    """The reader's draft, or else the decision that they would amend."""
    if seen.blocked_reason:
        return BLANK
    if draft := Draft.objects.filter(scan=scan, reader=reader).first():
        return dict(draft.content)
    if own := seen.own:
        words = {"outcome": own.outcome, "reason": own.reason, "note": own.note}
        return BLANK | words | {"marks": marks.as_data(own)}
    return BLANK
