import pytest

from tests.support.factories import make_scan, make_user, signed_in, with_token
from tests.support.feedback import decide, read_scan
from triage.errors import Conflict
from triage.models import Need

MISSED = {"decision": "abnormal", "outcome": "urgent_referral", "note": "Fluid"}


def post(user, scan, **fields):
    return with_token(user).post(f"/api/v1/scans/{scan.pk}/reviews/", MISSED | fields)


def is_offered(user, scan):
    return "Overrule this decision" in signed_in(user).get(f"/scans/{scan.pk}/").text


def test_a_senior_overrules_a_missed_eye_only_on_purpose(site, reader, admin):
    scan = read_scan(reader, site, 1, "normal")
    assert is_offered(admin, scan)
    assert post(admin, scan).status_code == 409
    assert post(admin, scan, overrule=True, note=" ").status_code == 400
    assert post(admin, scan, overrule=True).json()["stage"] == "arbitration"
    scan.refresh_from_db()
    assert (scan.review.decision, scan.is_open, scan.reviews.count()) == ("abnormal", False, 2)
    assert scan.follow_ups.get().need == Need.URGENT_REFERRAL
    with pytest.raises(Conflict):
        decide(reader, scan, "normal")
    assert decide(admin, scan, "ungradable").amends.reader == admin


def test_what_cannot_be_overruled(site, reader, colleague, admin):
    overruled = read_scan(reader, site, 1, "normal")
    post(make_user("senior", "senior", site), overruled, overrule=True)
    for user, scan in [
        (colleague, read_scan(reader, site, 1, "normal")),
        (admin, make_scan(site, 1)),
        (admin, read_scan(admin, site, 1, "normal")),
        (admin, read_scan(reader, site, 9, "normal")),  # It waits for a blind second reading.
        (admin, overruled),
    ]:
        assert not is_offered(user, scan)
        assert post(user, scan, overrule=True).status_code == 409


def test_the_page_refuses_a_stale_version(site, reader, admin):
    scan, client = read_scan(reader, site, 1, "normal"), signed_in(admin)
    seen = scan.version
    decide(reader, scan, "ungradable")
    for version, said in [(seen, "has changed"), (scan.version, "was overruled")]:
        page = client.post(
            f"/scans/{scan.pk}/overrule/", MISSED | {"version": version}, follow=True
        )
        assert said in page.text
