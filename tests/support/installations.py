"""Pointing this process at another database or home, of either engine whichever the tests use."""

import io
import os
import uuid
from contextlib import contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import environ
import psycopg
import pytest
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connections
from django.db.utils import ConnectionHandler
from django.test import override_settings

from scoring.errors import InputError
from tests.support.server import Server
from tests.support.services import Postgres
from triage.config.home import secret_key

ENGINES = ("sqlite", "postgresql")
SQLITE_OPTIONS = {
    "transaction_mode": "IMMEDIATE",
    "timeout": 30,
    "init_command": "PRAGMA journal_mode=WAL",
}


class Place(Server):
    """A home and a database, for commands and for this process alike."""

    @contextmanager
    def entered(self):
        (self.home / "tmp").mkdir(parents=True, exist_ok=True)
        if url := self.environment["DATABASE_URL"]:
            database = environ.Env.db_url_config(url)
        else:
            name = self.home / "database.sqlite3"
            database = {"ENGINE": "django.db.backends.sqlite3", "NAME": name}
            database["OPTIONS"] = SQLITE_OPTIONS
        own_settings = {
            name: self.environment.get(f"OCT_TRIAGE_{name}", "")
            for name in ("S3_BUCKET", "S3_PREFIX", "S3_ENDPOINT", "SECRET_KEY")
        }
        own_settings["SECRET_KEY"] = own_settings["SECRET_KEY"] or secret_key(self.home)
        usual, umask = connections["default"], os.umask(0o077)
        connections["default"] = own = ConnectionHandler({"default": database})["default"]
        try:
            with (
                self.unblocked(),
                override_settings(HOME=self.home, **own_settings),
                patch.dict(os.environ, self.environment),
            ):
                yield self
        finally:
            own.close()
            connections["default"] = usual
            os.umask(umask)
            ContentType.objects.clear_cache()

    def call(self, *arguments, status=0):
        """What a command says. It runs in this process, which is quicker and can be watched."""
        output, outcome = io.StringIO(), 0
        with self.entered():
            try:
                call_command(*map(str, arguments), stdout=output, stderr=output)
            except SystemExit as end:
                outcome = end.code
            except InputError as error:
                outcome = 1
                output.write(str(error))
        assert outcome == status, output.getvalue()
        return output.getvalue()


@pytest.fixture(scope="session")
def spare_postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def new_place(spare_postgres, tmp_path_factory, django_db_blocker):
    """Makes a Place with nothing in it, given an engine."""

    def make(engine="sqlite", **environment):
        name, url = f"test_{uuid.uuid4().hex}", ""
        if engine == "postgresql":
            with psycopg.connect(spare_postgres.url, autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            url = urlsplit(spare_postgres.url)._replace(path=name).geturl()
        environment = {"DATABASE_URL": url, "CELERY_BROKER_URL": "", **environment}
        place = Place(tmp_path_factory.mktemp("place") / "home", environment)
        place.unblocked = django_db_blocker.unblock
        return place

    return make
