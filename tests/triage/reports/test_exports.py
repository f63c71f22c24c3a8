"""Reports that the exports worker makes."""

import os
import signal
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from tests.support.exports import file_of, order, state
from tests.support.factories import eye, make_user, signed_in, with_token, zipped
from tests.support.feedback import read_scan
from tests.support.reports import unpack
from tests.support.server import eventually
from triage import storage
from triage.audit import COMMAND_LINE
from triage.models import AuditEntry, Export
from triage.patients import erasure
from triage.reports import export_queue, export_requests, export_worker, research


@pytest.fixture
def scan(site, reader):
    yield read_scan(reader, site, 9, "abnormal", images=True)
    for name in storage.names("exports/"):
        storage.delete(name)


def lapse():
    Export.objects.update(kept_until=timezone.now() - timedelta(minutes=1))


def meanwhile(monkeypatch, happen):
    write = research.write_export
    monkeypatch.setattr(research, "write_export", lambda *given: (happen(), write(*given)))


def test_it_is_made_collected_audited_and_gone_after_a_day(site, scan, admin, tmp_path):
    ordered = order(admin, site)
    assert (ordered.status_code, ordered.json()["state"]) == (202, "waiting")
    file_of(admin, ordered, 409)
    export_worker.run_next()
    content = file_of(admin, ordered)
    assert "research/labels.csv" in [member.name for member in unpack(content, tmp_path)]
    assert state(admin, ordered)["size"] == len(content)
    own = AuditEntry.objects.filter(user=admin, action__contains="export", address="127.0.0.1")
    assert {one.action for one in own} == {"export.order", "research.export", "export.download"}
    export_queue.clear_expired()
    assert storage.names("exports/")
    lapse()
    file_of(admin, ordered, 404)
    export_queue.clear_expired()
    assert not storage.names("exports/")
    assert not Export.objects.exists()


def test_only_its_user_gets_it_and_only_while_they_may(site, scan, admin):
    made = order(admin, site)
    export_worker.run_next()
    file_of(make_user("other", "admin", site), made, 404)
    order(admin, site)
    admin.role = "auditor"
    admin.save()
    file_of(admin, made, 404)
    assert order(admin, site).status_code == 403
    export_worker.run_next()
    assert len(storage.names("exports/")) == 1


def test_a_second_press_is_the_same_order_and_orders_are_bounded(site, admin):
    assert order(admin, site).json() == order(admin, site).json()
    more = [
        order(admin, site, since=f"2020-01-0{day + 1}")
        for day in range(export_requests.MOST_UNFINISHED)
    ]
    assert [one.status_code for one in more[-2:]] == [202, 409]


@pytest.mark.parametrize("when", ["waiting", "running", "nearly done", "done"])
@pytest.mark.parametrize("how", ["erase", "remove"])
def test_no_file_outlives_an_erasure_or_its_removal(site, scan, admin, monkeypatch, when, how):
    ordered = order(admin, site)

    def withdraw():
        if how == "erase":
            erasure.erase(COMMAND_LINE, read_scan(admin, site, 1, "normal").patient, "Asked")
        else:
            assert with_token(admin).post(f"{ordered['Location']}remove/").status_code == 204

    if when == "waiting":
        withdraw()
    elif when == "running":
        meanwhile(monkeypatch, withdraw)
    elif when == "nearly done":
        save = storage.save
        monkeypatch.setattr(storage, "save", lambda *given: (save(*given), withdraw())[0])
    export_worker.run_next()
    if when == "done":
        withdraw()
    file_of(admin, ordered, 409 if how == "erase" else 404)
    assert not storage.names("exports/")


def test_a_dead_workers_export_is_taken_up_again_but_not_for_ever(site, scan, admin):
    for deaths, outcome in [(2, "done"), (3, "failed")]:
        ordered = order(admin, site)
        for _ in range(deaths):
            claimed = export_queue.claim()
            assert not export_queue.due().exists()
            export_queue.held(claimed).update(due_at=timezone.now() - timedelta(minutes=1))
        export_worker.run_next()
        assert state(admin, ordered)["state"] == outcome


@pytest.mark.parametrize("cause", ["over the limit", "half of the free disk"])
def test_one_too_large_stops_and_can_be_streamed(site, scan, admin, monkeypatch, cause):
    if cause == "over the limit":
        monkeypatch.setattr(export_worker, "MOST_BYTES", 1000)
    else:
        monkeypatch.setattr(export_worker.shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    order(admin, site, since="2020-01-01")
    export_worker.run_next()
    page = signed_in(admin).get(f"/programme/{site.pk}/reports/").text
    assert cause in page
    assert f"/api/v1/sites/{site.pk}/reports/research.tar?since=2020-01-01" in page
    assert not storage.names("exports/")


def test_a_file_that_is_gone_says_so(site, scan, admin):
    ordered = order(admin, site)
    export_queue.delete_files(export_worker.run_next())
    assert b"Order it again" in file_of(admin, ordered, 409)
    assert state(admin, ordered)["state"] == "failed"


def test_exports_and_scoring_do_not_wait_for_each_other(server):
    def workers(queue):
        return [pid for pid, line in server.processes().items() if f"--queues={queue}" in line]

    def signal_all(queue, number):
        for pid in eventually(lambda: workers(queue)):
            os.kill(pid, number)

    signal_all("exports", signal.SIGSTOP)
    ordered = server.api("sites/1/exports/", {"report": "audit.csv"})
    server.upload(zipped(eye()))
    assert server.ranked(1)
    assert server.api(f"exports/{ordered['id']}/")["state"] == "waiting"
    signal_all("scoring", signal.SIGSTOP)
    signal_all("exports", signal.SIGCONT)
    eventually(lambda: server.api(f"exports/{ordered['id']}/")["state"] == "done")
    assert b",scan.score," in server.request(f"api/v1/exports/{ordered['id']}/file/")
