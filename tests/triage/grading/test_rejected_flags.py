from contextlib import suppress

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.factories import give_score, make_scan, make_user, signed_in, with_token
from tests.support.feedback import decide, read_scan
from triage.audit import COMMAND_LINE
from triage.errors import Conflict
from triage.models import Decision
from triage.worklist import ordering, reservations

NEXT = "/api/v1/worklist/second-reading/"


@pytest.fixture
def rejected(reader, site):
    scan = make_scan(site, 9)
    decide(reader, scan, "normal", note="Only a shadow")
    return scan


def test_only_rejected_flags_wait_and_never_for_their_first_reader(rejected, reader, colleague):
    read_scan(reader, rejected.site, 9, "abnormal")
    read_scan(reader, rejected.site, 5, "normal")
    assert with_token(reader).post(NEXT).status_code == 204
    api = with_token(colleague)
    assert api.get("/api/v1/worklist/").json()["second_readings"] == 1
    assert api.post(NEXT).json()["id"] == rejected.pk
    with pytest.raises(Conflict):
        decide(reader, rejected, "normal", second_reading=True)
    decide(reader, rejected, "abnormal")
    assert api.post(NEXT).status_code == 204


def test_a_flag_that_comes_after_a_normal_decision_waits_too(reader, site):
    assert give_score(read_scan(reader, site, None, "normal"), 9).second_reading == "wanted"


def test_the_second_reader_sees_the_first_decision_only_afterwards(rejected, colleague):
    api, pages, url = with_token(colleague), signed_in(colleague), f"/scans/{rejected.pk}/"
    assert api.post(f"/api/v1{url}reviews/", {"decision": "normal"}).status_code == 409
    for scan in api.post(NEXT).json(), api.get(f"/api/v1{url}").json():
        assert (scan["review"], scan["readings"]) == (None, [])
    page = pages.get(url).text
    assert "Your second reading" in page
    assert "Only a shadow" not in page
    assert "decided by" not in page
    api.post(f"/api/v1{url}reviews/", {"decision": "normal", "second_reading": "true"})
    scan = api.get(f"/api/v1{url}").json()
    assert (scan["second_reading"], scan["is_open"]) == ("agreed", False)
    assert [one["stage"] for one in scan["readings"]] == ["first", "second"]
    assert "Only a shadow" in pages.get(url).text


@pytest.mark.parametrize("second", ["abnormal", "ungradable"])
def test_a_disagreement_heads_the_worklist_until_a_third_senior_decides(
    rejected, reader, colleague, admin, site, second
):
    flagged, senior = make_scan(site, 99), make_user("senior", "senior", site)
    decide(senior, rejected, second, second_reading=True)
    assert (rejected.is_open, rejected.review.decision) == (True, second)
    assert ordering.page(reader, 5).scans == [rejected, flagged]
    assert reservations.reserve_next(senior, COMMAND_LINE) == flagged
    assert reservations.reserve_next(colleague, COMMAND_LINE) is None
    with pytest.raises(Conflict, match="senior"):
        decide(colleague, rejected, "normal")
    assert reservations.reserve_next(admin, COMMAND_LINE) == rejected
    assert decide(admin, rejected, "normal").stage == "arbitration"
    assert (rejected.is_open, rejected.second_reading) == (False, "arbitrated")
    with pytest.raises(Conflict):
        decide(reader, rejected, "abnormal")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(Decision), st.booleans()), max_size=6))
def test_no_sequence_closes_an_eye_as_normal_over_an_unsettled_dissent(
    rejected, reader, colleague, admin, attempts
):
    people, last_words = [reader, colleague, admin], {"first": (reader, "normal")}
    with transaction.atomic():
        rejected.refresh_from_db()
        for who, decision, is_second in attempts:
            with suppress(Conflict):
                review = decide(people[who], rejected, decision, second_reading=is_second)
                last_words[review.stage] = (people[who], decision)
            readers, decisions = zip(*last_words.values(), strict=True)
            assert len(set(readers)) == len(readers)
            if "arbitration" not in last_words:
                assert rejected.is_open == (len(set(decisions)) > 1)
                assert (rejected.review.decision == "normal") == (set(decisions) == {"normal"})
        transaction.set_rollback(True)
