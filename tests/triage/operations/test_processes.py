"""`serve` and `run`, as real processes."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from celery.platforms import set_pdeathsig

from scoring.errors import InputError
from tests.support.server import COMMAND, PATIENCE_SECONDS, Server, eventually
from tests.support.services import Postgres
from triage.models import Heartbeat
from triage.operations import processes, supervisor

pytestmark = pytest.mark.any_engine

COUNT_THREADS = """
from scoring.detectors.runtime import _core_threads
from scoring.readers.concurrency import DECODING_THREADS
print(_core_threads()[0], DECODING_THREADS)
"""
SEND_ENDLESS_TASK = (
    "from tests.support.endless_task import never_end; never_end.apply_async(queue='learning')"
)


def python(code):
    return processes.Process([sys.executable, "-c", code], {})


def test_a_child_that_is_killed_again_and_again_is_never_kept_waiting():
    child = supervisor.Child(python("import time; time.sleep(120)"))
    for number in [signal.SIGKILL, signal.SIGTERM] * 10:
        killed = child.running
        killed.send_signal(number)
        killed.wait()
        child.keep_running()
        assert child.running is not killed
    child.running.kill()
    child.running.wait()


def test_a_child_that_keeps_failing_waits_but_never_for_long(monkeypatch):
    child, pauses, now = supervisor.Child(python("raise SystemExit(1)")), [], [0.0]
    monkeypatch.setattr(supervisor.time, "monotonic", lambda: now[0])
    for _ in range(15):
        failed, since = child.running, now[0]
        failed.wait()
        while child.running is failed:
            child.keep_running()
            now[0] += 0.25
        pauses.append(now[0] - since)
    child.running.wait()
    assert pauses == sorted(pauses)
    assert pauses[0] < 1 < pauses[-1] < 6


def test_serve_stops_if_the_web_server_can_never_start(installation):
    environment = installation.environment | {"GUNICORN_CMD_ARGS": "--worker-class=missing"}
    command = [*COMMAND, "serve", "--port=0"]
    # This returns only once every child has let go of the pipes.
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    assert done.returncode == 1
    assert "'missing'" in done.stderr
    assert "oct-triage: The web server failed to start" in done.stderr.splitlines()[-1]


def test_a_worker_pinned_to_one_core_uses_one_thread(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        environment = processes.background("scoring").environment
        printed = subprocess.check_output([sys.executable, "-c", COUNT_THREADS], env=environment)
    finally:
        os.sched_setaffinity(0, cores)
    assert printed.split() == [b"1", b"1"]


def test_the_web_server_of_a_big_machine_stays_within_postgresqls_connections(monkeypatch):
    monkeypatch.setattr(processes.joblib, "cpu_count", lambda: 128)
    with socket.socket() as listener:
        assert {"--workers=4", "--threads=8"} < set(processes.web(listener).arguments)
        monkeypatch.setenv("OCT_TRIAGE_WEB_WORKERS", "6")
        assert "--workers=6" in processes.web(listener).arguments
        for wrong in ("0", "many", "-1"):
            monkeypatch.setenv("OCT_TRIAGE_WEB_THREADS", wrong)
            with pytest.raises(InputError, match="OCT_TRIAGE_WEB_THREADS must be a whole number"):
                processes.web(listener)


def test_a_worker_that_waits_for_the_database_stops_cleanly(empty_installation):
    command, environment = [*COMMAND, "run", "scoring"], empty_installation.environment
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) as worker:
        said = worker.stderr.readline()
        worker.terminate()
        assert b"not up to date" in said
        assert (worker.wait(PATIENCE_SECONDS), worker.stderr.read()) == (0, b"")


def test_hosts_that_share_only_a_database_can_all_prepare_it_at_once(tmp_path):
    with Postgres() as database, ThreadPoolExecutor() as pool:
        hosts = [Server(tmp_path / name, {"DATABASE_URL": database.url}) for name in "abc"]

        def add_user(host):
            return host.run("user", "add", host.home.name, "--role=reader", "--token")

        assert all("at Main site." in printed for printed in pool.map(add_user, hosts))


def test_run_web_becomes_the_web_server(installation):
    installation.start("run", "web")
    assert "gunicorn" in installation.processes()[installation.process.pid]
    installation.process.terminate()
    assert installation.process.wait(PATIENCE_SECONDS) == 0
    assert eventually(lambda: not installation.processes())


def test_the_scheduler_signs_off_however_often_it_is_told_to_stop(installation):
    command = [*COMMAND, "run", "scheduler"]
    beat = subprocess.Popen(command, env=installation.environment, stderr=subprocess.PIPE)
    with beat, installation.entered():
        try:
            eventually(Heartbeat.objects.exists)
            while beat.poll() is None:
                beat.terminate()
                time.sleep(0.001)
        finally:
            beat.kill()
        assert (beat.stderr.read(), Heartbeat.objects.count()) == (b"", 0)


@pytest.mark.parametrize("stop", [os.kill, os.killpg])
def test_stopping_does_not_wait_for_a_long_job(installation, stop):
    # A shared Redis would keep the task for the next test's worker.
    installation.environment["CELERY_BROKER_URL"] = ""
    installation.environment["DJANGO_SETTINGS_MODULE"] = "triage.config.settings"
    installation.run("shell", "--command", SEND_ENDLESS_TASK)
    process = processes.background("learning")
    with installation.log.open("w") as log:
        worker = installation.process = subprocess.Popen(
            [*process.arguments, "--include=tests.support.endless_task"],
            cwd=processes.FOLDER,
            env=process.environment | installation.environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=lambda: set_pdeathsig("SIGTERM"),
        )
    installation.printed("Begun")
    stop(worker.pid, signal.SIGTERM)
    assert worker.wait(PATIENCE_SECONDS) == 0
    assert eventually(lambda: not installation.processes())
