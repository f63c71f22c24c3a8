"""Filling tables with one statement each, on SQLite or PostgreSQL."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, models, transaction

TYPES = {"i": "bigint", "f": "double precision", "U": "text"}
REMOVABLE = {
    "sqlite": """SELECT 'DROP INDEX ' || name, sql FROM sqlite_master
        WHERE type = 'index' AND tbl_name LIKE 'triage%' AND sql LIKE 'CREATE INDEX%'""",
    "postgresql": """SELECT 'DROP INDEX ' || indexname, indexdef FROM pg_indexes
        WHERE tablename LIKE 'triage%' AND indexdef LIKE 'CREATE INDEX%'
        UNION ALL SELECT
            'ALTER TABLE ' || conrelid::regclass || ' DROP CONSTRAINT ' || conname,
            'ALTER TABLE ' || conrelid::regclass || ' ADD CONSTRAINT ' || conname || ' '
                || pg_get_constraintdef(oid)
        FROM pg_constraint WHERE contype = 'f'""",
}


def execute(sql: str) -> list[tuple]:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def indexed_afterwards() -> Iterator[None]:
    with connection.constraint_checks_disabled(), transaction.atomic():
        removed = execute(REMOVABLE[connection.vendor])
        for drop, _ in removed:
            execute(drop)
        _restart_numbering()
        yield
        for _, create in removed:
            execute(create)
        _restart_numbering()
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        execute("VACUUM ANALYZE")  # As autovacuum would. Nothing does so for SQLite.


@contextmanager
def staged(table: str, columns: dict[str, np.ndarray]) -> Iterator[None]:
    kinds = ", ".join(f"{name} {TYPES[values.dtype.kind]}" for name, values in columns.items())
    execute(f"CREATE TEMPORARY TABLE {table} ({kinds})")
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            marks = ", ".join(["%s"] * len(columns))
            cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
        else:
            with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

    yield
    execute(f"DROP TABLE {table}")


def insert(model: type[models.Model], source: str, **given: object) -> None:
    """A row for each of `source`. Columns are given in SQL, or else have their defaults."""
    fields = [
        one for one in model._meta.concrete_fields if one.column in given or not one.auto_created
    ]
    names = ", ".join(f'"{field.column}"' for field in fields)
    values = ", ".join(str(given.get(field.column, _default(field))) for field in fields)
    execute(f"INSERT INTO {model._meta.db_table} ({names}) SELECT {values} FROM {source}")


def moment(seconds: str) -> str:
    is_sqlite = connection.vendor == "sqlite"
    return f"datetime({seconds}, 'unixepoch')" if is_sqlite else f"to_timestamp({seconds})"


def as_json(sql: str) -> str:
    return sql if connection.vendor == "sqlite" else f"CAST({sql} AS jsonb)"


def digest(number: str) -> str:
    """Filler with the length and spread of a SHA-256."""
    return f"md5(CAST({number} AS text)) || '{'0' * 32}'"


def _restart_numbering() -> None:
    for reset in connection.ops.sequence_reset_sql(no_style(), apps.get_models()):
        execute(reset)


def _default(field: models.Field) -> str:
    value = field.get_default()
    if isinstance(field, models.JSONField):
        return f"'{json.dumps(value)}'"
    if value is None or isinstance(value, int | float):
        return "NULL" if value is None else str(value)
    return f"'{value}'"
