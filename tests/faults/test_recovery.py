"""Real processes, really killed."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.factories import eye, zipped
from tests.server import eventually


def times_scored(server):
    return server.request("api/v1/audit/export.csv").count(b",scan.score,")


def test_what_was_accepted_before_a_crash_is_scored_once(server):
    for patient_id in "ABC":
        server.upload(zipped(eye()), patient_id)
    server.signal_all(signal.SIGKILL)
    for lost_messages in server.home.glob("broker.*"):
        lost_messages.unlink()
    server.start()
    assert all(scan["score"] is not None for scan in server.ranked(3))
    assert times_scored(server) == 3


@pytest.mark.parametrize("process", [" worker ", "spawn_main"])
def test_a_worker_killed_in_a_backlog_is_replaced_and_nothing_is_lost(server, process):
    server.upload(zipped(*[eye(seed, slices=25) for seed in range(4)]))
    eventually(lambda: server.api("worklist/")["results"])
    workers = [pid for pid, command in server.processes().items() if process in command]
    assert workers
    for pid in workers:
        os.kill(pid, signal.SIGKILL)
    assert all(scan["score"] is not None for scan in server.ranked(4))
    assert times_scored(server) == 4


def test_an_upload_is_accepted_while_the_broker_is_down(installation):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        installation.environment["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{deaf.getsockname()[1]}"
        installation.start()
        installation.token = installation.add_token()
        assert installation.upload(b"x")["state"] == "waiting"
        assert installation.api("worklist/")["uploads"]["waiting"] == 1


def test_the_same_scan_sent_at_once_is_one_scan(server):
    with ThreadPoolExecutor(12) as pool:
        uploads = list(pool.map(server.upload, [zipped(eye())] * 12))
    eventually(lambda: not server.api("worklist/")["uploads"]["waiting"])
    results = [server.api(f"uploads/{upload['id']}/")["items"][0]["result"] for upload in uploads]
    assert sorted(results) == ["duplicate"] * 11 + ["imported"]
    assert server.ranked(1)
    assert "WARNING triage" not in server.log.read_text()
