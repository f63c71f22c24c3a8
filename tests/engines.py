"""Pointing this process at another database or home, of either engine whichever the tests use."""

import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit

import environ
import psycopg
import pytest
from django.contrib.contenttypes.models import ContentType
from django.db import connections
from django.db.utils import ConnectionHandler
from django.test import override_settings

from tests.server import Server
from tests.services import Postgres

ENGINES = ("sqlite", "postgresql")
SQLITE_OPTIONS = {"transaction_mode": "IMMEDIATE", "init_command": "PRAGMA journal_mode=WAL"}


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
        usual = connections["default"]
        connections["default"] = own = ConnectionHandler({"default": database})["default"]
        try:
            with override_settings(HOME=self.home):
                yield self
        finally:
            own.close()
            connections["default"] = usual
            ContentType.objects.clear_cache()


@pytest.fixture(scope="session")
def spare_postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def new_place(spare_postgres, tmp_path_factory, django_db_blocker):
    """Makes a Place with nothing in it, given an engine."""
    places = []

    def make(engine="sqlite", **environment):
        name, url = f"test_{uuid.uuid4().hex}", ""
        if engine == "postgresql":
            with psycopg.connect(spare_postgres.url, autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            url = urlsplit(spare_postgres.url)._replace(path=name).geturl()
        environment = {"DATABASE_URL": url, "CELERY_BROKER_URL": "", **environment}
        places.append(Place(tmp_path_factory.mktemp("place") / "home", environment))
        return places[-1]

    with django_db_blocker.unblock():
        yield make
    for place in places:
        place.stop()
