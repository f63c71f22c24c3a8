import pytest

from tests.support.factories import make_scan, signed_in, with_token
from triage.worklist.cursor import Cursor

URL = "/api/v1/worklist/"


def test_pages_follow_each_other_and_unknowns_are_null(site, reader):
    make_scan(site)
    make_scan(site, 9, patient_id="A")
    client = with_token(reader)
    first = client.get(URL, {"limit": 1}).json()
    second = client.get(first["next"]).json()
    scans = first["results"] + second["results"]
    seen = [(scan["patient_id"], scan["score"], scan["band"]) for scan in scans]
    assert seen == [("A", 9, "flagged"), (None, None, None)]
    assert second["next"] is None


@pytest.mark.parametrize("query", ["after=x", "after=1_nan_1", "limit=0", "limit=501"])
def test_a_bad_query_is_a_400(reader, query):
    assert with_token(reader).get(f"{URL}?{query}").status_code == 400


def test_a_place_past_the_end_is_an_empty_page(site, reader):
    make_scan(site, 9)
    after = Cursor(section=99, key=0, id=1, clock=0)
    assert with_token(reader).get(URL, {"after": str(after)}).json()["results"] == []


def test_next_reserves_a_scan_or_says_there_is_none(site, reader, colleague):
    scan = make_scan(site, 9)
    response = with_token(reader).post(f"{URL}next/")
    assert (response.status_code, response.json()["id"]) == (200, scan.pk)
    assert response.json()["calibrated"] is False
    assert with_token(colleague).post(f"{URL}next/").status_code == 204


def test_signing_out_frees_the_open_and_the_prefetched_eye(site, reader, colleague):
    worst, second, _ = (make_scan(site, score) for score in (9, 8, 0))
    with_token(reader).post(f"{URL}next/")
    assert with_token(reader).post(f"{URL}next/", {"after": worst.pk}).json()["id"] == second.pk
    signed_in(reader).post("/sign-out/")
    following = with_token(colleague)
    assert following.post(f"{URL}next/").json()["id"] == worst.pk
    assert following.post(f"{URL}next/", {"after": worst.pk}).json()["id"] == second.pk


@pytest.mark.parametrize("url", [URL, "/worklist/"])
def test_more_scans_take_no_more_queries(site, reader, url, django_assert_max_num_queries):
    for score in range(120):
        make_scan(site, score)
    client = signed_in(reader)
    with django_assert_max_num_queries(55):
        assert client.get(url).status_code == 200


@pytest.mark.parametrize("url", ["/worklist/", "/api/v1/worklist/"])
def test_blank_and_false_filters_hide_nothing(site, reader, url):
    make_scan(site, 9, patient_id="In time")
    query = "?overdue=0&tier=&site=&stream=&patients="
    assert "In time" in signed_in(reader).get(url + query).text
    assert "In time" not in signed_in(reader).get(url + "?overdue=1").text
