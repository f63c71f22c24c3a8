"""PostgreSQL and Redis fail under a running installation."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psycopg
import pytest

from tests.faults import invariants
from tests.support.server import eventually
from triage.config.celery import MAX_MESSAGES

BLOCKED = "pg_locks WHERE NOT granted AND relation = 'triage_auditentry'::regclass"


def test_redis_is_flushed_while_work_waits(rig):
    with rig.in_mid_score("flush"), rig.broker.client() as redis:
        for index in range(30):
            rig.send(f"flush-{index}")
        assert 0 < redis.llen("scoring") <= MAX_MESSAGES
        rig.broker.flush()
    assert not invariants.check(rig)


def test_redis_is_killed_and_started_again(rig):
    workers = set(rig.named("--queues=scoring"))
    with rig.in_mid_score("no-redis"):
        rig.broker.kill()
    rig.decide(rig.scored("no-redis"))
    eventually(lambda: "Cannot connect to redis" in rig.log.read_text())
    rig.send("while-redis-is-down")
    assert rig.api("worklist/")["uploads"]["waiting"] == 1
    rig.broker.start()
    assert not invariants.check(rig)
    assert workers <= set(rig.processes())


def test_an_upload_does_not_wait_for_a_redis_that_hangs(rig):
    os.kill(rig.broker.process.pid, signal.SIGSTOP)
    try:
        rig.send("while-redis-hangs")
    finally:
        os.kill(rig.broker.process.pid, signal.SIGCONT)
    assert not invariants.check(rig)


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_postgres_restarts_in_mid_score(rig, how):
    waits = rig.log.read_text().count("Work waits")
    with rig.in_mid_score(f"database-{how}"):
        rig.send(f"database-{how}-behind")
        getattr(rig.database, how)()
    for request in (lambda: rig.send("refused"), lambda: rig.decide(1), rig.next_scan):
        with pytest.raises(HTTPError) as refusal:
            request()
        assert refusal.value.status == 503
        assert "database is not available" in json.load(refusal.value)["detail"]
    eventually(lambda: rig.log.read_text().count("Work waits") > waits + 3)
    rig.database.start()
    assert not invariants.check(rig)
    assert len(rig.events("assessed", f"database-{how}")) == 2


def test_a_page_says_that_the_database_is_down_and_no_connection_stays_stale(rig):
    headers = {"Accept": "text/html", "Cookie": f"sessionid={'a' * 32}"}
    rig.database.kill()
    with pytest.raises(HTTPError) as refusal:
        build_opener(ProxyHandler({})).open(Request(rig.url, headers=headers))
    rig.database.start()
    assert (refusal.value.status, refusal.value.headers["Retry-After"]) == (503, "5")
    assert b"The database is not available." in refusal.value.read()
    for _ in range(50):
        assert rig.api("worklist/")
    rig.decide_on_new("by-a-worker-that-was-idle")
    assert not invariants.check(rig)


def test_a_decision_that_a_restart_cuts_off_is_refused_whole(rig):
    rig.send("in-flight")
    scan = rig.scored("in-flight")
    with ThreadPoolExecutor(1) as pool, closing(psycopg.connect(rig.database.url)) as blocker:
        # The decision's row is written by then, and its audit entry is not.
        blocker.execute("LOCK triage_auditentry IN SHARE MODE")
        decision = pool.submit(rig.decide, scan)
        eventually(lambda: rig.count(BLOCKED))
        rig.database.kill()
        assert decision.exception().status == 503
    rig.database.start()
    assert rig.api(f"scans/{scan}/")["review"] is None
    rig.decide(scan)
    assert not invariants.check(rig)


def test_a_worker_that_freezes_while_it_holds_the_sites_lock_loses_it(rig):
    with (
        rig.switched_on("impatient-database"),
        closing(psycopg.connect(rig.database.url)) as blocker,
    ):
        rig.reload_worker()
        with rig.in_mid_score("locking") as frozen:
            blocker.execute("LOCK triage_auditentry IN SHARE MODE")
        eventually(lambda: rig.count(BLOCKED))
        os.kill(frozen, signal.SIGSTOP)
    with rig.second_worker():
        try:
            rig.scored("locking")
        finally:
            os.kill(frozen, signal.SIGCONT)
    rig.decide_on_new("after-the-thaw")
    assert not invariants.check(rig)
    rig.reload_worker()
