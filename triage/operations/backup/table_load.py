"""Filling a database from a backup's rows."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder

from scoring.errors import InputError
from triage.operations.backup import column_types, schema
from triage.operations.backup.column_types import unstorable
from triage.operations.backup.schema import Table
from triage.operations.backup.table_dump import NO_TIME_LIMITS

BATCH_BYTES = 256 * 1024
# Each gives a statement that drops an index or a foreign key, and one that makes it again.
REMOVABLE = {
    "sqlite": """SELECT 'DROP INDEX "' || name || '"', sql FROM sqlite_master
        WHERE type = 'index' AND sql IS NOT NULL AND tbl_name = %(table)s""",
    "postgresql": """SELECT 'DROP INDEX ' || indexrelid::regclass, pg_get_indexdef(indexrelid)
        FROM pg_index WHERE indrelid = %(table)s::regclass
            AND indexrelid NOT IN (SELECT conindid FROM pg_constraint)
        UNION ALL SELECT prefix || ' DROP CONSTRAINT ' || quote_ident(conname),
            prefix || ' ADD CONSTRAINT ' || quote_ident(conname) || ' ' || pg_get_constraintdef(oid)
        FROM pg_constraint, concat('ALTER TABLE ', conrelid::regclass) prefix
        WHERE conrelid = %(table)s::regclass AND contype = 'f'""",
}


@contextmanager
def one_transaction() -> Iterator[None]:
    """A transaction that migrations can run in. SQLite needs foreign keys turned off first."""
    with connection.constraint_checks_disabled(), transaction.atomic(durable=True):
        if connection.vendor == "postgresql":
            _run([NO_TIME_LIMITS])
        yield


def drop_tables() -> None:
    """Only the product's own."""
    if applied := schema.applied():
        cascade = "CASCADE" if connection.vendor == "postgresql" else ""
        names = [*schema.tables(applied), MigrationRecorder.Migration._meta.db_table]
        _run(f"DROP TABLE {connection.ops.quote_name(name)} {cascade}" for name in names)


@contextmanager
def in_bulk(tables: Collection[str]) -> Iterator[None]:
    """Indexes are built and references checked once, at the end, rather than for each row."""
    removable = []
    with connection.cursor() as cursor:
        for table in tables:
            cursor.execute(REMOVABLE[connection.vendor], {"table": table})
            removable += cursor.fetchall()
    names = list(map(connection.ops.quote_name, tables))
    _run(drop for drop, _ in removable)
    # A migration may have added rows, and the backup has those too.
    _run(f"DELETE FROM {name}" for name in names)
    yield
    _run(make for _, make in removable)
    if connection.vendor == "postgresql":
        _run(f"ANALYZE {name}" for name in names)
    else:
        connection.check_constraints(list(tables))


def load(table: Table, columns: Collection[str], lines: IO[bytes]) -> None:
    quote = connection.ops.quote_name
    target = f"{quote(table._meta.db_table)} ({', '.join(map(quote, columns))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for rows in _batches(table, columns, lines):
                    for row in rows:
                        copy.write_row(row)
        else:
            insert = f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})"
            for rows in _batches(table, columns, lines):
                cursor.executemany(insert, rows)


def _batches(table: Table, columns: Collection[str], lines: IO[bytes]) -> Iterator[Sequence[Any]]:
    fields = [schema.fields(table)[name] for name in columns]
    steps = [column_types.COLUMN_TYPES[column_types.type_of(field)].unpack for field in fields]
    key = fields.index(table._meta.pk)
    while batch := lines.readlines(BATCH_BYTES):
        rows = column_types.convert(json.loads(b"[%s]" % b",".join(batch)), steps)
        for field, column in zip(fields, zip(*rows, strict=True), strict=True):
            if unstorable(field, column):
                at = next(at for at, one in enumerate(column) if unstorable(field, [one]))
                raise InputError(
                    f"{connection.display_name} cannot hold {table._meta.db_table}.{field.column} "
                    f"of row {rows[at][key]}, which has {unstorable(field, [column[at]])}. "
                    "Restore into the engine that the backup is from, correct that value, "
                    "and back up again."
                )
        yield rows


def _run(statements: Iterable[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
