"""Changing the audit trail as the database's owner could."""

from contextlib import contextmanager

import pytest
from django.db import connection
from django.db.backends.base.operations import BaseDatabaseOperations

from triage.audit import hash_chain, triggers


def drop_triggers():
    table = f" ON {hash_chain.TABLE}" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for name in triggers.EVENTS[connection.vendor]:
            cursor.execute(f"DROP TRIGGER IF EXISTS {name}{table}")


@contextmanager
def without_triggers():
    connection.check_constraints()
    drop_triggers()
    yield
    connection.check_constraints()
    triggers.install()


@pytest.fixture(scope="session", autouse=True)
def _flushable_trail():
    """Django empties the tables after a test that commits. Its post_migrate restores triggers."""
    flush = BaseDatabaseOperations.execute_sql_flush

    def unguarded(self, statements):
        drop_triggers()
        flush(self, [*statements, "DELETE FROM triage_cache"])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BaseDatabaseOperations, "execute_sql_flush", unguarded)
        yield
