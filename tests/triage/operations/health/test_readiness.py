import threading

import psycopg
import pytest

from tests.support.health_checks import METRICS_TOKEN, SCRAPER, ask_status, call, scrape
from tests.support.server import eventually
from tests.support.services import own_servers
from triage.operations.health import probes


def answer(client):
    response = client.get("/readyz")
    return response.status_code, response.text


def test_it_is_ready_with_no_worker_at_all(client, db):
    assert answer(client) == (200, "ok\n")


def test_a_missing_migration_is_not_ready(client, db, monkeypatch):
    monkeypatch.setattr(probes, "_newest_migrations", lambda: {("triage", "9999_next")})
    assert answer(client) == (503, "database: not migrated\n")


def test_a_home_that_takes_no_file_is_not_ready(client, db, settings, tmp_path):
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path / "unmounted"
    assert answer(client) == (503, "storage: failing\n")


def test_a_part_that_hangs_holds_one_thread_and_no_request(client, db, monkeypatch):
    freed, tries = threading.Event(), []
    monkeypatch.setattr(probes, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(probes.STORAGE, "attempt", lambda: (tries.append(1), freed.wait(60)))
    for _ in range(3):
        assert "storage: not answering\n" in answer(client)[1]
    assert len(tries) == 1
    freed.set()
    eventually(lambda: answer(client) == (200, "ok\n"))


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics"])
def test_probes_need_neither_tls_nor_the_published_name(client, site, settings, path):
    settings.SECURE_SSL_REDIRECT = True
    headers = {"Host": "web-3:8000", **SCRAPER}
    assert client.get(path, headers=headers).status_code == 200
    assert client.get("/sign-in/", headers=headers).status_code == 400


def test_real_outages_are_told_apart_and_the_heartbeat_outlives_them(installation):
    with own_servers() as (database, broker, environment):
        server = installation
        server.environment |= environment | {"OCT_TRIAGE_METRICS_TOKEN": METRICS_TOKEN}
        server.start()
        eventually(lambda: scrape(server).get("workers_alive scoring"))

        broker.kill()
        eventually(lambda: scrape(server)["up broker"] == 0)
        assert call(server, "readyz").status_code == 200

        database.kill()
        eventually(lambda: call(server, "readyz").text == "database: failing\n")
        eventually(lambda: scrape(server)["up database"] == 0)
        code, printed = ask_status(server)
        assert (code, printed.startswith("The database is failing.")) == (1, True)
        server.printed(r'Could not save the heartbeat.*"role": "scoring"')

        database.start()
        beat_since = "SELECT 1 FROM triage_heartbeat WHERE duties = 'scoring' AND seen_at > "
        with psycopg.connect(database.url, autocommit=True) as own:
            eventually(lambda: own.execute(f"{beat_since} pg_postmaster_start_time()").rowcount)
        eventually(lambda: call(server, "readyz").status_code == 200)
