"""Dumping tables from one database snapshot, without blocking writers."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from triage.operations.backup import column_types, schema
from triage.operations.backup.schema import Table

BATCH_ROWS = 500
NO_TIME_LIMITS = (
    "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0"
)
"""The server's timeouts are meant for web requests, and a backup may take hours."""
_LINE = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False)


@contextmanager
def snapshot(tables: Iterable[str]) -> Iterator[None]:
    """Every query of this thread sees the same rows."""
    if connection.vendor == "postgresql":
        with transaction.atomic(durable=True), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            cursor.execute("SET LOCAL extra_float_digits = 3")
            cursor.execute(NO_TIME_LIMITS)
            # This holds up only a migration, which could make a table look empty.
            names = map(connection.ops.quote_name, tables)
            cursor.execute(f"LOCK TABLE {', '.join(names)} IN ACCESS SHARE MODE")
            yield
        return
    with connection.cursor() as cursor:
        # Django's own transactions would take the write lock.
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            connection.connection.rollback()


def columns(table: Table) -> dict[str, str]:
    return {name: column_types.type_of(field) for name, field in schema.fields(table).items()}


def lines(table: Table) -> Iterator[bytes]:
    """A JSON array for each row, many at a time. Call it in a snapshot."""
    quote = connection.ops.quote_name
    kinds = {quote(name): column_types.COLUMN_TYPES[kind] for name, kind in columns(table).items()}
    selected = (getattr(kind, connection.vendor).format(name) for name, kind in kinds.items())
    name, key = quote(table._meta.db_table), quote(str(table._meta.pk.column))
    with connection.chunked_cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(selected)} FROM {name} ORDER BY {name}.{key}")
        while rows := cursor.fetchmany(BATCH_ROWS):
            packed = column_types.convert(rows, [kind.pack for kind in kinds.values()])
            yield "\n".join([*map(_LINE.encode, packed), ""]).encode()
