import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from frontend.views.uploads import ITEMS_SHOWN
from scoring.assessment import Fault
from tests.support.factories import make_scan, make_user, receive, signed_in, with_token
from tests.support.feedback import decide
from tests.support.programme import configure
from triage.models import Upload

NOISY = f"{Fault.NOISY}."


@pytest.fixture
def uploader(site):
    return make_user("uploader", "uploader", site)


def upload_of(site, *scans, by=None, result="imported"):
    upload = receive(site, b"x")
    Upload.objects.filter(pk=upload.pk).update(uploaded_by=by, state="done")
    for position, scan in enumerate(scans):
        upload.items.create(position=position, result=result, scan=scan)
    return upload


def items(user, upload):
    client = with_token(user)
    one = client.get(f"/api/v1/uploads/{upload.pk}/").json()
    assert one in client.get("/api/v1/uploads/").json()["results"]
    return one["items"]


def pages(user, upload):
    return [signed_in(user).get(path).text for path in ("/uploads/", f"/uploads/{upload.pk}/")]


@pytest.mark.parametrize(
    ("fields", "quality", "badge", "reason"),
    [
        ({}, "pending", "Imported", ""),
        ({"score": 9}, "gradable", "Imported", ""),
        ({"score": 9, "reason": NOISY}, "retake", "Retake", NOISY),
        (
            {"score": 1, "reason": "Disc.", "non_macular": True},
            "retake",
            "Retake",
            "a macular scan",
        ),
        ({"completeness": "interrupted"}, "resend", "Send again", "broke off"),
        ({"withdrawn_at": timezone.now()}, "withdrawn", "Withdrawn", "was withdrawn"),
        ({"failure": "Scoring failed: no memory."}, "failed", "Not scored", "no memory"),
    ],
)
def test_the_sender_is_told_what_to_do(site, uploader, fields, quality, badge, reason):
    upload = upload_of(site, make_scan(site, **fields))
    [item] = items(uploader, upload)
    assert (item["result"], item["quality"]) == ("imported", quality)
    assert reason in item["quality_reason"] if reason else item["quality_reason"] is None
    for page in pages(uploader, upload):
        assert f">{badge}<" in page
        assert reason in page
        assert ("Imported" in page) == (badge == "Imported")


def test_a_duplicate_of_an_ungradable_scan_is_a_retake_until_that_is_replaced(site, uploader):
    scan = make_scan(site, 1, reason=NOISY)
    upload = upload_of(site, scan, result="duplicate")
    assert all(">Retake<" in page and "Duplicate of" in page for page in pages(uploader, upload))
    scan.superseded_by = make_scan(site, 1)
    scan.save()
    assert items(uploader, upload)[0]["quality"] == "superseded"
    assert not any("Retake" in page for page in pages(uploader, upload))


@pytest.mark.parametrize("reason", ["", NOISY])
def test_a_high_score_reads_the_same_as_a_low_one(site, uploader, reason):
    upload = upload_of(site, *(make_scan(site, score, reason=reason) for score in (1, 9)))
    low, high = items(uploader, upload)
    assert low | {"scan": 0} == high | {"scan": 0}


def test_a_hidden_verdict_reaches_only_those_who_sent_the_scan_or_never_read(
    site, reader, admin, uploader
):
    configure(site, hide_model=True)
    good, bad = [make_scan(site, 1)] * 20, make_scan(site, 1, reason=NOISY)
    upload = upload_of(site, *good, bad, by=admin)
    assert {(one["quality"], one["quality_reason"]) for one in items(reader, upload)} == {
        ("hidden", None)
    }
    listing, whole = pages(reader, upload)
    assert f"Scan {bad.pk}<" not in listing
    assert NOISY not in listing + whole
    decide(reader, bad, "ungradable")
    for user in (admin, uploader, reader):
        assert all(NOISY in page for page in pages(user, upload))


def test_a_retake_is_not_buried_and_costs_no_query_a_scan(site, reader):
    client = signed_in(reader)

    def queries():
        scans = [make_scan(site, 1) for _ in range(ITEMS_SHOWN + 2)]
        upload_of(site, *scans, make_scan(site, 1, reason=NOISY))
        with CaptureQueriesContext(connection) as made:
            assert client.get("/uploads/").text.count(">Retake<") == Upload.objects.count()
        return len(made)

    assert queries() >= queries()


def test_an_unconfirmed_count_is_shown_on_a_duplicate_too(site, uploader):
    upload = upload_of(site, make_scan(site, 1, completeness="uncounted"), result="duplicate")
    [item] = items(uploader, upload)
    assert (item["slices"], item["completeness"]) == (3, "uncounted")
    assert all("count not confirmed" in page for page in pages(uploader, upload))


def test_what_gave_no_scan_has_no_quality(site, uploader):
    [item] = items(uploader, upload_of(site, None, result="refused"))
    assert {item[name] for name in ("scan", "quality", "quality_reason", "slices")} == {None}


def test_an_uploads_page_keeps_itself_fresh_until_all_is_scored(site, uploader):
    for score, is_live in ((None, True), (1, False)):
        _, page = pages(uploader, upload_of(site, make_scan(site, score)))
        assert ("live.js" in page) == is_live
