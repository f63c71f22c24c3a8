"""Databases for tests. Migrating takes seconds, so it is done once and the result is copied."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".pytest_cache/databases"
TEMPLATE = "oct_triage_test_template"


def _migrate(home, url=""):
    settings = {"OCT_TRIAGE_HOME": str(home), "DATABASE_URL": url, "OCT_TRIAGE_S3_BUCKET": ""}
    command = [sys.executable, ROOT / "manage.py", "migrate", "--verbosity=0", "--skip-checks"]
    subprocess.run(command, env=os.environ | settings, check=True)


@cache
def _schema_version():
    sources = [*sorted(ROOT.glob("triage/migrations/*.py")), ROOT / "requirements.txt"]
    sources += [ROOT / "triage/audit/triggers.py", ROOT / "triage/config/settings.py"]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


def copy_migrated_sqlite(destination):
    template = CACHE / f"{_schema_version()}.sqlite3"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not template.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as home:
                _migrate(home)
                Path(home, "database.sqlite3").rename(template)
    shutil.copy(template, destination)


def with_name(url, name):
    return urlsplit(url)._replace(path=name).geturl()


def migrated_template(url):
    """The name of a migrated database on this PostgreSQL server, to make others from."""
    name = f"{TEMPLATE}_{_schema_version()}"
    with psycopg.connect(url, autocommit=True) as server, tempfile.TemporaryDirectory() as home:
        server.execute("SELECT pg_advisory_lock(hashtext(%s))", [TEMPLATE])
        if not server.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).rowcount:
            server.execute(f"DROP DATABASE IF EXISTS {TEMPLATE}")
            server.execute(f"CREATE DATABASE {TEMPLATE}")
            _migrate(home, with_name(url, TEMPLATE))
            server.execute(f"ALTER DATABASE {TEMPLATE} RENAME TO {name}")
    return name


def create_database(url, *, migrated=False):
    """The URL of a new database on this PostgreSQL server."""
    name, template = f"test_{uuid.uuid4().hex}", migrated_template(url) if migrated else "template1"
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return with_name(url, name)


@contextmanager
def own_database(home, *, migrated):
    """The environment for a new database, of the engine that the tests run on."""
    if url := os.environ.get("DATABASE_URL"):
        own = create_database(url, migrated=migrated)
        yield {"DATABASE_URL": own}
        with psycopg.connect(url, autocommit=True) as server:
            server.execute(f"DROP DATABASE {urlsplit(own).path[1:]} WITH (FORCE)")
        return
    if migrated:
        home.mkdir(mode=0o700)
        copy_migrated_sqlite(home / "database.sqlite3")
    yield {"DATABASE_URL": ""}
