"""An erasure that comes in the middle of something else, on a connection of its own."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from itertools import count

import pytest
from django.db import connection
from django.utils import timezone

from tests.support.erasure import GONE, STAYS, imported
from tests.support.factories import eye, make_scan, receive, run_jobs, signed_in, zipped
from triage import storage
from triage.audit import COMMAND_LINE
from triage.intake import deduplication, pipeline
from triage.models import Erasure, Job, Patient, Scan, Upload
from triage.patients import erasure
from triage.reports import fhir
from triage.storage import deletion
from triage.worklist import scoring

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(params=["folder", "s3"])
def stored(request, home, settings, monkeypatch):
    """Gives the folders that hold any patient's files."""
    folders = {"originals", "pixels", "maps", "examinations"}
    if request.param == "folder":
        return lambda: {one for one in folders if any((home / one).glob("*/*"))}
    s3 = request.getfixturevalue("s3")
    bucket = s3.use(settings, monkeypatch)
    return lambda: s3.folders(bucket) & folders


def elsewhere(work):
    def run():
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(run).result()


def interpose(monkeypatch, owner, name, work, *, before=False):
    """Once, just after or before that function."""
    real = getattr(owner, name)

    def call(*arguments, **options):
        monkeypatch.setattr(owner, name, real)
        if before:
            elsewhere(work)
        result = real(*arguments, **options)
        if not before:
            elsewhere(work)
        return result

    monkeypatch.setattr(owner, name, call)


def erase_all():
    for patient in Patient.objects.all():
        erasure.erase(COMMAND_LINE, patient, "Asked")


def erase_and_crash(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(deletion, "remove", lambda: None)
        erase_all()


@pytest.mark.parametrize("writing", ["save_original", "save_pixels"])
def test_the_same_file_sent_again_keeps_its_files(stored, site, verify, monkeypatch, writing):
    content = zipped(eye(identity=GONE))
    receive(site, content)
    run_jobs()
    erase_and_crash(monkeypatch)
    interpose(monkeypatch, storage, writing, deletion.remove)
    receive(site, content)
    run_jobs()
    deletion.remove()
    assert (site.scans.get().failure, Erasure.objects.get().files, verify()[0]) == ("", {}, 0)
    erase_all()
    assert (stored(), verify()[0]) == (set(), 0)


def test_a_writer_waits_out_a_deletion(home, site, verify, monkeypatch):
    content = zipped(eye(identity=GONE))
    receive(site, content)
    run_jobs()
    delete, sent = storage.delete, []

    def send_first(name):
        if name.startswith("originals/"):
            sent.append(pool.submit(elsewhere, lambda: receive(site, content)))
            with pytest.raises(TimeoutError):
                sent[0].result(0.3)
        delete(name)

    monkeypatch.setattr(storage, "delete", send_first)
    with ThreadPoolExecutor(1) as pool:
        erase_all()
    assert (Upload.objects.get(), verify()[0]) == (sent[0].result(), 0)


def test_a_sending_that_fails_does_not_save_an_erased_file(stored, site, monkeypatch):
    content = zipped(eye(identity=GONE))
    receive(site, content)
    run_jobs()
    interpose(monkeypatch, storage, "save_original", erase_all)
    with pytest.raises(TypeError):
        receive(site, content, no_such_field=1)
    assert stored() == set()


def lapse_and_erase():
    Job.objects.update(due_at=timezone.now() - timedelta(hours=1))
    erase_all()


@pytest.mark.parametrize("before", [True, False])
def test_a_scorer_that_was_given_up_for_dead_leaves_no_map(stored, site, monkeypatch, before):
    receive(site, zipped(eye(identity=GONE)))
    interpose(monkeypatch, storage, "save_maps", lapse_and_erase, before=before)
    run_jobs()
    assert (stored(), Scan.objects.count()) == (set(), 0)


def test_a_learning_run_that_was_cancelled_leaves_no_map(stored, site, monkeypatch):
    imported(site, eye(identity=GONE))
    scan = site.scans.get()
    model = scan.score.model
    Scan.objects.update(score=None, first_score=None)
    scan.scores.all().delete()
    interpose(monkeypatch, storage, "save_maps", erase_all, before=True)
    scoring.score_by(model, scan)
    assert stored() == set()


def test_a_decoder_that_was_given_up_for_dead_leaves_no_pixels(stored, site, monkeypatch):
    def take_over_and_erase():
        Job.objects.update(due_at=timezone.now() - timedelta(hours=1))
        run_jobs()
        erase_all()

    receive(site, zipped(eye(identity=GONE)))
    interpose(monkeypatch, storage, "save_pixels", take_over_and_erase, before=True)
    run_jobs()
    assert (stored(), Patient.objects.count()) == (set(), 0)


def test_a_decoder_that_was_given_up_for_dead_brings_nobody_back(home, site, monkeypatch):
    def take_over_and_erase():
        Job.objects.update(due_at=timezone.now() - timedelta(hours=1))
        run_jobs()
        erasure.erase(COMMAND_LINE, Patient.objects.get(identifier=GONE.patient_id), "Asked")

    receive(site, zipped(eye(identity=GONE), eye(2, identity=STAYS)))
    interpose(monkeypatch, storage, "save_pixels", take_over_and_erase, before=True)
    run_jobs()
    scan = site.scans.get()
    assert scan.patient.identifier == STAYS.patient_id
    stacks = {path.stem for path in home.glob("pixels/*/*")}
    assert stacks == {scan.pixels_checksum, scan.localizer_checksum}


def test_pixels_that_could_not_be_filed_are_not_left(stored, site, monkeypatch):
    receive(site, zipped(eye(identity=GONE)))
    monkeypatch.setattr(deduplication, "file", lambda *_: 1 / 0)
    pipeline.run_next()
    assert stored() == {"originals"}


REQUESTS = [
    ("get", "/scans/{scan}/", None),
    ("get", "/scans/{scan}/slices/0", None),
    ("get", "/patients/{patient}/", None),
    ("post", "/api/v1/scans/{scan}/draft/", {"note": "Drusen"}),
    ("post", "/api/v1/scans/{scan}/reviews/", {"decision": "abnormal"}),
    ("post", "/api/v1/scans/{scan}/corrections/", {"eye": "L", "reason": "A slip"}),
]


def raced(send, erase, step):
    """Erases before that query, of those outside a transaction. Says whether there was one."""
    queries = count()

    def erase_at_its_step(execute, *query):
        if not connection.in_atomic_block and next(queries) == step:
            elsewhere(erase)
        return execute(*query)

    with connection.execute_wrapper(erase_at_its_step):
        return send().status_code, next(queries) > step


@pytest.mark.parametrize(("method", "path", "body"), REQUESTS)
def test_a_request_gets_an_answer_at_whichever_step_it_comes(home, site, admin, method, path, body):
    client, statuses = signed_in(admin), set()
    options = {"data": body, "content_type": "application/json"} if body else {}
    for step in count():
        scan = make_scan(site, 9, patient_id=f"P-{step}", images=True)
        address = path.format(scan=scan.pk, patient=scan.patient_id)
        status, was_erased = raced(
            partial(getattr(client, method), address, **options), erase_all, step
        )
        if not was_erased:
            break
        statuses.add(status)
    assert status < 300
    assert {404} <= statuses <= {status, 404, 409}


def test_a_request_gets_an_answer_if_the_erasure_follows_its_view(home, site, admin, monkeypatch):
    scan, client = make_scan(site, 9, images=True), signed_in(admin)
    client.post(f"/api/v1/scans/{scan.pk}/reviews/", {"decision": "abnormal"})
    interpose(monkeypatch, fhir, "diagnostic_report", erase_all)
    client.raise_request_exception = False
    assert client.get(f"/api/v1/scans/{scan.pk}/result.json").status_code in (200, 409)


def test_a_file_that_is_missing_for_another_cause_is_still_a_fault(home, site, admin):
    scan = make_scan(site, 9, images=True)
    storage.delete(storage.pixels_name(scan.pixels_checksum))
    with pytest.raises(FileNotFoundError):
        signed_in(admin).get(f"/scans/{scan.pk}/slices/0")
