"""What follows from new scans and decisions: totals, drift alerts, proposals, erasures."""

from contextlib import suppress

from triage.errors import StoreUnavailable
from triage.feedback import auto_close_check, drift, proposals
from triage.models import Day, Stream
from triage.reports import daily_totals
from triage.storage import deletion


def run() -> None:
    """A short turn, since scans may be waiting for this worker. The next turn does the rest."""
    daily_totals.catch_up()
    unchecked = Day.objects.filter(needs_check=True)
    for stream in Stream.objects.filter(pk__in=unchecked.values("stream")):
        # Cleared first, so that a recount during the checks marks it again.
        unchecked.filter(stream=stream).update(needs_check=False)
        drift.check(stream)
        proposals.propose_if_due(stream)
    auto_close_check.watch()
    # The next turn tries again.
    with suppress(StoreUnavailable):
        deletion.remove()
