import re
from datetime import timedelta

import pytest

from frontend.views.uploads import ITEMS_SHOWN
from scoring.readers.image_stack import ADVICE
from tests.support.factories import make_scan, receive, run_jobs, signed_in
from triage.core import paging
from triage.core.text import duration
from triage.models import AuditEntry
from triage.worklist import scoring


def test_pages_say_that_the_starting_threshold_is_not_calibrated(site, reader):
    client, scan = signed_in(reader), make_scan(site, 9)
    for url in ("/worklist/", f"/scans/{scan.pk}/"):
        assert "not calibrated for this site" in client.get(url).text
    scan.score.model.thresholds.create(
        is_calibrated=True, kind="volume", site=site, flagged=1, borderline=0
    )
    scoring.place(site.pk, [scan.score])
    for url in ("/worklist/", f"/scans/{scan.pk}/"):
        assert "not calibrated" not in client.get(url).text


def test_unscored_and_failed_scans_can_be_found_and_read(site, reader):
    client, unscored = signed_in(reader), make_scan(site)
    failed = scoring.fail(make_scan(site), "no reason")
    for scan, tier, words in [
        (unscored, "unscored", "Not yet"),
        (failed, "ungradable", "no reason"),
    ]:
        listing = client.get("/worklist/", {"tier": tier})
        assert listing.context["page"].scans == [scan]
        page = client.get(f"/scans/{scan.pk}/").text
        assert words in listing.text
        assert words in page
        assert "Your decision" in page


def test_a_decision_is_listed_and_can_be_amended(site, reader):
    scan, client = make_scan(site, 9, patient_id="First"), signed_in(reader)
    client.post(f"/api/v1/scans/{scan.pk}/reviews/", {"decision": "normal"})
    assert "First" in client.get("/decisions/").text
    assert "Amend your decision" in client.get(f"/scans/{scan.pk}/").text


def test_text_from_files_stays_text(site, admin):
    markup = "</script><b>x"
    scan = make_scan(site, 9, patient_id=markup, name=markup, device=markup, reason=markup)
    upload, client = receive(site, b"x", markup), signed_in(admin)
    for url in ("/worklist/", f"/scans/{scan.pk}/", "/uploads/", f"/uploads/{upload.pk}/"):
        page = client.get(url).text
        assert "&lt;b&gt;x" in page
        assert markup not in page


def test_a_refusal_shows_on_the_worklist_until_someone_deals_with_it(site, reader):
    upload, client = receive(site, b"x"), signed_in(reader)
    assert "1 upload is waiting" in client.get("/worklist/").text
    run_jobs()
    assert "1 upload could not be read" in client.get("/worklist/").text
    assert "Refused" in client.post(f"/uploads/{upload.pk}/dismiss/", follow=True).text
    assert "could not be read" not in client.get("/worklist/").text
    assert AuditEntry.objects.get(action="upload.dismiss").actor == "reader"


def test_a_refusal_is_not_buried_in_a_large_upload(site, reader):
    upload, scan = receive(site, b"x"), make_scan(site)
    for position in range(ITEMS_SHOWN * 2):
        upload.items.create(position=position, result="imported", scan=scan)
    upload.items.create(position=99, result="refused", message="Cut short.")
    client = signed_in(reader)
    listing = client.get("/uploads/").text
    assert "Cut short." in listing
    assert "Show every series" in listing
    assert client.get(f"/uploads/{upload.pk}/").text.count("Imported") == ITEMS_SHOWN * 2


def test_older_entries_are_a_page_away(admin, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_ROWS", 1)
    client = signed_in(admin)
    newest = client.get("/audit/").context
    older = client.get("/audit/", {"before": newest["before"]}).context
    actions = [entry.action for entry in newest["entries"] + older["entries"]]
    assert (actions, older["before"]) == (["audit.view", "user.add"], None)


@pytest.mark.parametrize("url", ["/worklist/?after=x", "/uploads/?before=x", "/audit/?before=%00"])
def test_a_mangled_link_says_what_to_do(admin, url):
    response = signed_in(admin).get(url)
    assert response.status_code == 400
    assert "Start from its" in response.text


@pytest.mark.parametrize(
    ("hours", "shown"),
    [(0.002, "7.2 s"), (0.086, "5.2 min"), (1.5, "1.5 h"), (47, "47 h"), (3000, "125 days")],
)
def test_durations_use_a_natural_unit(hours, shown):
    assert duration(timedelta(hours=hours)) == shown


def test_advice_on_a_page_names_the_tick_box(site, admin):
    upload = receive(site, b"no scan", "notes.dcm")
    run_jobs()
    assert upload.items.update(message=ADVICE)
    page = signed_in(admin).get("/uploads/").text
    assert "--each-image" not in page
    assert page.count("Each image is a scan of its own") == 2


def test_the_failsafe_form_is_accepted_as_the_page_renders_it(site, reader):
    scan, client = make_scan(site, 9), signed_in(reader)
    client.post(f"/api/v1/scans/{scan.pk}/reviews/", {"decision": "abnormal"})
    named = re.search(r'name="follow_ups" value="(.*?)"', client.get("/failsafe/").text)[1]
    client.post("/failsafe/act/", {"follow_ups": named, "note": "Booked"})
    assert scan.follow_ups.get().acted_by == reader
