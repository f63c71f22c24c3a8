"""Pointing this process at another database or home, of either engine whichever the tests use."""

import io
import os
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import environ
import pytest
from django.contrib.auth.hashers import PBKDF2PasswordHasher, make_password
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connections
from django.db.utils import ConnectionHandler
from django.test import override_settings

from scoring.errors import InputError
from tests.support.databases import create_database
from tests.support.server import Server
from tests.support.services import Postgres
from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.config.home import secret_key
from triage.models import Site
from triage.operations.installation import DEFAULT_SITE

ENGINES = ("sqlite", "postgresql")
SQLITE_OPTIONS = {
    "transaction_mode": "IMMEDIATE",
    "timeout": 30,
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF",
}


class Place(Server):
    """A home and a database, for commands and for this process alike."""

    site_name = DEFAULT_SITE

    def __init__(self, home, environment, django_db_blocker):
        super().__init__(home, environment)
        self.unblocked = django_db_blocker.unblock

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
                # Playwright keeps an event loop in this thread, which Django would object to.
                patch.dict(os.environ, self.environment, DJANGO_ALLOW_ASYNC_UNSAFE="1"),
            ):
                yield self
        finally:
            with patch.dict(os.environ, DJANGO_ALLOW_ASYNC_UNSAFE="1"):
                own.close()
            connections["default"] = usual
            os.umask(umask)
            ContentType.objects.clear_cache()

    def add_user(self, name, role, password=None):
        """As `user add` does, without the wait for a new process. Returns the user's token."""
        with self.entered():
            site = Site.objects.filter(name=self.site_name).first()
            site = site or users.add_site(COMMAND_LINE, self.site_name)
            user = users.add_user(COMMAND_LINE, name, role, [site])
            if password:
                user.password = _as_servers_hash(password)
                user.save()
            return users.issue_token(COMMAND_LINE, user)

    def add_token(self):
        return self.add_user("api", "admin")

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


@cache
def _as_servers_hash(password):
    return make_password(password, hasher=PBKDF2PasswordHasher())


@pytest.fixture(scope="session")
def spare_postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def new_place(spare_postgres, tmp_path_factory, django_db_blocker):
    """Makes a Place with nothing in it, given an engine."""

    def make(engine="sqlite", **environment):
        url = create_database(spare_postgres.url) if engine == "postgresql" else ""
        environment = {"DATABASE_URL": url, "CELERY_BROKER_URL": "", **environment}
        return Place(tmp_path_factory.mktemp("place") / "home", environment, django_db_blocker)

    return make
