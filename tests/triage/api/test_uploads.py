import errno
import os

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.factories import eye, run_jobs, with_token, zipped
from triage.models import Upload

URL = "/api/v1/uploads/"


def file(content=b"not a scan"):
    return SimpleUploadedFile("scan.zip", content)


def test_an_upload_becomes_a_ranked_scan(worker_model, admin):
    client = with_token(admin)
    response = client.post(URL, {"file": file(zipped(eye())), "patient_id": " 007 "})
    assert (response.status_code, response.json()["state"]) == (202, "waiting")
    assert client.get("/api/v1/worklist/").json()["uploads"]["waiting"] == 1
    run_jobs()
    (item,) = client.get(response["Location"]).json()["items"]
    (scan,) = client.get("/api/v1/worklist/").json()["results"]
    assert (scan["id"], scan["patient_id"]) == (item["scan"], "007")
    assert isinstance(scan["score"], float)


def test_an_unreadable_file_stays_visible_with_its_error(admin):
    client = with_token(admin)
    client.post(URL, {"file": file()})
    run_jobs()
    (upload,) = client.get(URL, {"needs_attention": "true"}).json()["results"]
    assert upload["items"][0]["result"] == "refused"
    assert upload["items"][0]["message"]
    assert client.get("/api/v1/worklist/").json()["uploads"]["needing_attention"] == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (lambda: {}, "No file"),
        (lambda: {"file": file(b"")}, "empty"),
        (lambda: {"file": [file(), file()]}, "one file a request"),
        (lambda: {"file": file(), "patient_id": "1" * 129}, "128"),
        (lambda: {"file": file(), "patient_id": "a\0b"}, "Null"),
        (lambda: {"file": file(), "site": "Elsewhere"}, "one of: Clinic."),
    ],
)
def test_a_bad_request_names_its_cause(admin, other_site, fields, cause):
    response = with_token(admin).post(URL, fields())
    assert (response.status_code, Upload.objects.count()) == (400, 0)
    assert cause in response.text


def test_a_file_over_the_limit_is_refused_unread(admin, settings):
    length = str(settings.MAX_UPLOAD_BYTES * 2)
    response = with_token(admin).post(URL, {"file": file()}, CONTENT_LENGTH=length)
    assert response.status_code == 413
    assert "2048 MB" in response.text


def test_a_file_that_did_not_reach_the_disk_is_not_accepted(admin, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert with_token(admin).post(URL, {"file": file()}).status_code == 507
    assert not Upload.objects.exists()


def test_a_user_of_two_sites_must_name_one(admin, other_site):
    admin.sites.add(other_site)
    client = with_token(admin)
    assert client.post(URL, {"file": file()}).status_code == 400
    assert client.post(URL, {"file": file(), "site": "Elsewhere"}).json()["site"] == "Elsewhere"
