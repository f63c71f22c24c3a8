import shutil

import pytest
from django.db import connection

from tests.support.backups import released_backup
from triage.operations.backup import schema


@pytest.fixture(scope="session")
def migration_sql():
    return {}


@pytest.fixture(autouse=True)
def _migrate_once(migration_sql, monkeypatch):
    """Working out the migrations' SQL takes seconds, so later restores run the first one's."""
    migrate_to = schema.migrate_to

    def replay_or_record(migrations):
        key, statements = (connection.vendor, *migrations), []
        if key in migration_sql:
            with connection.cursor() as cursor:
                for sql, parameters, many in migration_sql[key]:
                    (cursor.executemany if many else cursor.execute)(sql, parameters)
            return

        def record(execute, sql, parameters, many, context):
            result = execute(sql, parameters, many, context)
            statements.append((sql, parameters, many))
            return result

        with connection.execute_wrapper(record):
            migrate_to(migrations)
        migration_sql[key] = statements

    monkeypatch.setattr(schema, "migrate_to", replay_or_record)


@pytest.fixture(scope="session")
def original(new_place, tmp_path_factory):
    """An installation on SQLite with something in nearly every table. Leave it as it is."""
    place = new_place()
    place.call("restore", released_backup(tmp_path_factory.mktemp("released")))
    return place


@pytest.fixture
def used(new_place, original):
    """A copy of that, to do anything to."""
    place = new_place()
    shutil.copytree(original.home, place.home)
    return place


@pytest.fixture
def backup(used, tmp_path):
    used.call("backup", tmp_path / "backup")
    return tmp_path / "backup"
