"""A store that is down, refuses, or is the wrong one."""

import io
from contextlib import suppress

import pytest
from botocore.exceptions import ClientError
from django.core.management import call_command
from django.utils import timezone

from tests.support.factories import eye, make_scan, receive, signed_in, with_token, zipped
from triage import storage, tasks
from triage.audit import COMMAND_LINE
from triage.core import leases
from triage.core.outages import OutageError
from triage.errors import StoreUnavailable, WrongStore
from triage.intake import pipeline
from triage.models import Erasure, Job, Scan, Upload
from triage.operations import installation, upkeep
from triage.patients import erasure
from triage.storage import backends
from triage.storage.backends import ownership
from triage.storage.backends.bucket import Bucket


def upload(user):
    return with_token(user).post("/api/v1/uploads/", {"file": io.BytesIO(zipped(eye()))})


def verify(capsys):
    with pytest.raises(SystemExit) as stop:
        call_command("verify")
    return stop.value.code, capsys.readouterr().out


@pytest.mark.parametrize("kind", ["down", "forbidden", "no bucket"])
def test_an_outage_is_never_taken_for_a_missing_file(outage, kind):
    storage.save("exports/a", [b"a"])
    outage(kind)
    for use in (storage.exists, storage.open, storage.size, storage.load_stack, storage.delete):
        with pytest.raises(StoreUnavailable):
            use("exports/a")


def test_a_store_that_hangs_is_given_up_on(outage, s3, monkeypatch):
    monkeypatch.setattr("triage.storage.backends.bucket.SILENCE_SECONDS", 0.3)
    with s3.frozen():
        for use in (storage.exists, storage.names, lambda name: storage.save(name, [b"a"])):
            with pytest.raises(StoreUnavailable, match="unreachable"):
                use("exports/a")


@pytest.mark.parametrize(
    ("kind", "said"), [("down", "unreachable"), ("forbidden", "SignatureDoesNot")]
)
def test_uploads_and_slices_get_a_clear_503(outage, site, admin, kind, said):
    scan = make_scan(site, images=True)
    outage(kind)
    with pytest.raises(StoreUnavailable, match=said):
        storage.save("exports/a", [b"a"])
    reader = signed_in(admin)
    reader.raise_request_exception = False
    for response in (upload(admin), reader.get(f"/scans/{scan.pk}/slices/0")):
        assert (response.status_code, said in response.text) == (503, True)
    assert not Upload.objects.exists()


def test_work_waits_out_an_outage(worker_model, outage, site, monkeypatch):
    monkeypatch.setattr(storage, "check_once", lambda: None)
    receive(site, zipped(eye()))
    for _ in ("decoding", "scoring"):
        outage("down")
        for _ in range(leases.MAX_ATTEMPTS + 1):
            tasks.work()
            Job.objects.update(due_at=timezone.now())
        assert Job.objects.get().attempts == 0
        outage()
        assert pipeline.run_next()
    scan = Scan.objects.get()
    assert (bool(scan.score), scan.failure) == (True, "")


@pytest.mark.parametrize(("refused", "fails"), [("/pixels/", True), ("/", False)])
def test_one_withheld_file_fails_its_scan_but_a_locked_bucket_is_an_outage(
    worker_model, bucket, site, refused, fails
):
    def refuse(request, **_):
        if refused in request.url:
            raise ClientError({"Error": {"Code": "AccessDenied"}}, "GetObject")

    receive(site, zipped(eye()))
    backends.current().save("installation", io.BytesIO(ownership.installation_id().encode()))
    pipeline.run_next()
    backends.current().client.meta.events.register("request-created.s3.GetObject", refuse)
    for _ in range(leases.MAX_ATTEMPTS):
        with suppress(OutageError):
            pipeline.run_next()
        Job.objects.update(due_at=timezone.now())
    assert ("withholds" in Scan.objects.get().failure, Job.objects.exists()) == (fails, not fails)


def test_verify_tells_unreachable_from_missing_and_damaged(outage, site, capsys):
    lost, damaged = (receive(site, content).checksum for content in (b"one", b"two"))
    outage("down")
    status, text = verify(capsys)
    assert (status, "unreachable" in text, "missing" in text) == (3, True, False)
    outage()
    storage.delete(storage.original_name(lost))
    storage.save(storage.original_name(damaged), [b"tw0"])
    status, text = verify(capsys)
    assert (status, text.count("is missing"), text.count("is damaged")) == (1, 1, 1)


def test_an_erasure_that_an_outage_cuts_short_ends_by_itself(bucket, s3, site, monkeypatch):
    def refuse(*_):
        raise StoreUnavailable("Down.")

    scan = make_scan(site, 9, images=True)
    with monkeypatch.context() as patch:
        patch.setattr(Bucket, "delete", refuse)
        with pytest.raises(StoreUnavailable, match="The patient is erased"):
            erasure.erase(COMMAND_LINE, scan.patient, "Asked")
        upkeep.run()
    assert s3.folders(bucket) - {"installation", "models"} == {"pixels", "maps"}
    upkeep.run()
    assert s3.folders(bucket) <= {"installation", "models"}
    assert Erasure.objects.get().files == {}


def test_an_installation_starts_in_an_outage(transactional_db, outage, caplog):
    outage("down")
    installation.prepare()
    assert "The S3 store is unreachable" in caplog.text


def test_an_empty_bucket_is_refused_until_the_files_are_copied(
    transactional_db, empty_home, s3, site, admin, settings, monkeypatch
):
    name = storage.original_name(receive(site, b"one").checksum)
    s3.use(settings, monkeypatch)
    with pytest.raises(WrongStore, match="bucket lacks"):
        installation.prepare()
    tasks.work()
    assert (upload(admin).status_code, Job.objects.get().attempts) == (503, 0)
    with backends.home().reader(name) as file:
        storage.save(name, file)
    installation.prepare()
    assert upload(admin).status_code == 202


def test_a_host_that_was_not_told_of_the_bucket_takes_no_work(bucket, site, admin, settings):
    receive(site, b"one")
    settings.S3_BUCKET = ""
    tasks.work()
    assert "home folder has none" in upload(admin).text
    assert Job.objects.get().attempts == 0


def test_another_installations_bucket_is_refused(bucket, site):
    storage.check()
    storage.check()
    storage.save("installation", [b"0" * 64])
    with pytest.raises(WrongStore, match="another database"):
        storage.check()
