"""What follows from new scans and decisions: totals, drift alerts, proposals, erasures."""

import time
from contextlib import suppress

from triage.errors import StoreUnavailable
from triage.feedback import auto_close_check, drift, monitoring, proposals
from triage.models import Day
from triage.reports import programme_totals
from triage.storage import deletion

COUNTING_SECONDS = 1
MOST_DAYS = 500


def run() -> None:
    """A short turn, since scans may be waiting for this worker. The next turn does the rest."""
    ends = time.monotonic() + COUNTING_SECONDS
    changed = set()
    stale = Day.objects.filter(is_stale=True).select_related("stream").order_by("-date")
    for day in stale[:MOST_DAYS]:
        monitoring.count(day)
        changed.add(day.stream)
        if time.monotonic() > ends:
            break
    for stream in changed:
        drift.check(stream)
        proposals.propose_if_due(stream)
    auto_close_check.watch()
    programme_totals.catch_up()
    # The next turn tries again.
    with suppress(StoreUnavailable):
        deletion.remove()
