"""An installation to do harm to, which remembers what it has acknowledged."""

import json
import os
import signal
import sqlite3
import subprocess
import uuid
from collections import namedtuple
from contextlib import ExitStack, closing, contextmanager, suppress
from copy import copy
from pathlib import Path

import psycopg
from celery.platforms import set_pdeathsig

from tests.faults import scans
from tests.support.databases import copy_migrated_sqlite
from tests.support.server import Server, eventually
from tests.support.services import own_servers

ON_SERVERS = bool(os.environ.get("DATABASE_URL"))
Event = namedtuple("Event", "kind name pid time")


class Rig(Server):
    database = broker = None
    """On PostgreSQL and Redis, servers that nothing else uses."""

    def __init__(self, folder, environment):
        self.switches = folder / "switches"
        self.switches.mkdir()
        (self.switches / "events").touch()
        injection = {
            "PYTHONPATH": str(Path(__file__).with_name("injected")),
            "FAULT_SWITCHES": str(self.switches),
        }
        super().__init__(folder / "home", environment | injection)
        self.accepted, self.decided, self.failed = [], [], set()

    def prepare_database(self):
        if not self.database:
            self.home.mkdir(exist_ok=True)
            copy_migrated_sqlite(self.home / "database.sqlite3")

    def send(self, name):
        """One scan, whose patient id is its name."""
        self.accept(scans.png(name), name)

    def send_study(self, names):
        return self.accept(scans.study(names), each_image=True, bulk=True)

    def accept(self, content, patient_id="", **options):
        upload = self.upload(content, patient_id, **options)["id"]
        self.accepted.append(upload)
        return upload

    def decide(self, scan_id):
        note = uuid.uuid4().hex
        self.api(f"scans/{scan_id}/reviews/", {"decision": "abnormal", "note": note})
        self.decided.append(note)

    def scored(self, name):
        """The scan's id, once it has a score."""
        found = f"""SELECT s.id FROM triage_scan s JOIN triage_patient p ON p.id = patient_id
            WHERE identifier = '{name}' AND score_id IS NOT NULL"""
        return eventually(lambda: self.query(found))[0][0]

    def decide_on_new(self, name):
        self.send(name)
        self.decide(self.scored(name))

    def as_reader(self, name):
        """The same installation and records, through another token."""
        reader = copy(self)
        reader.token = self.run("user", "add", name, "--role=reader", "--token").split()[-1]
        return reader

    def next_scan(self):
        return json.loads(self.request("api/v1/worklist/next/", b"{}") or "null")

    def query(self, sql):
        if self.database:
            connection = psycopg.connect(self.database.url)
        else:
            connection = sqlite3.connect(self.home / "database.sqlite3", timeout=60)
        with closing(connection):
            return connection.execute(sql).fetchall()

    def can_lock_jobs(self):
        with suppress(psycopg.OperationalError, sqlite3.OperationalError):
            if self.database:
                return self.query("SELECT id FROM triage_job FOR UPDATE NOWAIT")
            with closing(sqlite3.connect(self.home / "database.sqlite3", timeout=1)) as database:
                return bool(database.execute("BEGIN IMMEDIATE"))

    def count(self, rows):
        return self.query(f"SELECT count(*) FROM {rows}")[0][0]

    @contextmanager
    def switched_on(self, name, text=""):
        switch = self.switches / name
        switch.write_text(text)
        try:
            yield switch
        finally:
            switch.unlink(missing_ok=True)

    def events(self, kind, name=None):
        lines = (self.switches / "events").read_text(errors="replace").split("\n")[:-1]
        every = (Event(a, b, int(c), float(d)) for a, b, c, d in map(str.split, lines))
        return [event for event in every if event.kind == kind and name in (None, event.name)]

    @contextmanager
    def in_mid_score(self, name):
        """Sends a scan, and keeps it in the model. Gives the id of the process that has it."""
        with self.switched_on(f"hold-{name}"):
            self.send(name)
            yield eventually(lambda: self.events("began", name))[0].pid
            assert not self.events("assessed", name)

    @contextmanager
    def second_worker(self, *, healthy=False):
        """As on another host, with nothing to start it again."""
        environment = self.environment | ({"PYTHONPATH": ""} if healthy else {})
        with self.log.with_name("second.log").open("a") as log:
            worker = subprocess.Popen(
                [*self.command, "run", "scoring"],
                env=environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=lambda: set_pdeathsig("SIGKILL"),
            )
        try:
            yield worker
        finally:
            with suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()

    def named(self, words):
        """The processes of `serve` that have these words in their command line."""
        return sorted(pid for pid, line in self.processes().items() if words in line)

    def kill(self, words):
        for pid in eventually(lambda: self.named(words)):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def reload_worker(self):
        self.kill("spawn_main")


@contextmanager
def running(folder, kind=Rig):
    """`serve`, on the set-up that DATABASE_URL asks for."""
    with ExitStack() as stack:
        database, broker, environment = (
            stack.enter_context(own_servers()) if ON_SERVERS else (None, None, {})
        )
        rig = kind(folder, environment)
        rig.database, rig.broker = database, broker
        rig.prepare_database()
        stack.callback(rig.stop)
        rig.start()
        rig.token = rig.add_token()
        yield rig
