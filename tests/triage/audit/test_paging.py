from datetime import UTC, datetime, timedelta

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.factories import make_user
from triage.core import paging
from triage.models import AuditEntry
from triage.reports import audit_search

START = datetime(2020, 1, 1, tzinfo=UTC)
ENTRY = st.tuples(
    st.integers(0, 2),
    st.sampled_from(["ann", "(worker)"]),
    st.sampled_from(["review.record", "review.amend", "scan.view"]),
    st.integers(0, 2),
)


@pytest.mark.parametrize("until", [None, START.date() + timedelta(1)])
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    entries=st.lists(ENTRY, min_size=4, max_size=14),
    actor=st.sampled_from(["", "ann", "(worker)"]),
    action=st.sampled_from(["", "review", "scan.view"]),
)
def test_pages_hold_each_entry_once_newest_first_whatever_the_clocks_did(
    site, other_site, monkeypatch, until, entries, actor, action
):
    monkeypatch.setattr(paging, "PAGE_ROWS", 2)
    with transaction.atomic():
        user, sites = make_user("both", "auditor", site, other_site), (site, other_site, None)
        AuditEntry.objects.bulk_create(
            AuditEntry(site=sites[at], actor=who, action=what, created_at=START + timedelta(day))
            for at, who, what, day in entries
        )
        filters = audit_search.Filters(actor=actor, action=action, until=until)
        listed, before = audit_search.page(user, filters, None)
        while before:
            more, before = audit_search.page(user, filters, str(before))
            listed += more
        assert listed == list(audit_search.entries(user, filters).order_by("-created_at", "-pk"))
        transaction.set_rollback(True)
