"""Migrating and preparing an installation, or waiting for another process to."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from scoring.errors import InputError
from triage import storage
from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.config.home import setup_lock
from triage.errors import StoreUnavailable, WrongStore
from triage.models import Site
from triage.storage import deletion

DEFAULT_SITE = "Main site"
LOCK_KEY = int.from_bytes(b"OCTsetup")
POLL_SECONDS = 0.5

logger = logging.getLogger(__name__)


def exists() -> bool:
    return Site._meta.db_table in connection.introspection.table_names()


def require() -> None:
    """For read-only commands, so that a mistyped home is not reported as empty and intact."""
    if not exists():
        raise InputError(f"There is no installation in {settings.HOME}.")


def prepare() -> None:
    """Bring the database up to date, and give a new one its first site."""
    if obstacle := _unreachable():
        raise InputError(obstacle)
    with exclusive_lock():
        call_command("migrate", interactive=False, verbosity=0)
        if not Site.objects.exists():
            users.add_site(COMMAND_LINE, DEFAULT_SITE)
    call_command("clearsessions")
    try:
        storage.check()
        deletion.remove()
    except WrongStore:
        raise
    except StoreUnavailable as error:
        # The status page and all that needs no file still work.
        logger.error("%s", error)
    storage.remove_stale_temp_files()


def wait_for_database() -> None:
    _wait_while(_unreachable)


def wait_until_prepared() -> None:
    _wait_while(lambda: _unreachable() or _unprepared())


def _wait_while(find_obstacle: Callable[[], str | None]) -> None:
    logged = None
    while obstacle := find_obstacle():
        if obstacle != logged:
            logger.warning("Waiting. %s", logged := obstacle)
        connection.close()
        time.sleep(POLL_SECONDS)


def _unreachable() -> str | None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        return f"Cannot reach the database: {str(error).splitlines()[0]}"
    return None


def _unprepared() -> str | None:
    with suppress(OperationalError), exclusive_lock():
        executor = MigrationExecutor(connection)
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return None
    return "The database is not up to date: `oct-triage run web` or `migrate` brings it there."


@contextmanager
def exclusive_lock() -> Iterator[None]:
    """One migration or restore at a time. On PostgreSQL, the lock also covers other hosts."""
    if connection.vendor != "postgresql":
        with setup_lock(settings.HOME):
            yield
        return
    # Polled, because CREATE INDEX CONCURRENTLY would wait for a statement blocked on this lock.
    while not _call_on_lock("pg_try_advisory_lock"):
        time.sleep(POLL_SECONDS)
    try:
        yield
    finally:
        # A lost connection has let go of it already.
        with suppress(DatabaseError):
            _call_on_lock("pg_advisory_unlock")


def _call_on_lock(function: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [LOCK_KEY])
        return bool(cursor.fetchone()[0])
