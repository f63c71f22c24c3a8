"""Reading a user's whole worklist."""

from triage.worklist import ordering


def listed(user, size=100):
    found, after = [], None
    while True:
        page = ordering.page(user, size, after)
        found += page.scans
        if not (after := page.next_after):
            return found
