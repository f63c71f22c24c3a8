"""Many stretches of the worklist's indexes in one statement.

This is SQL because the ORM takes ten times as long to write each stretch as a database to read it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

from django.db import connection
from django.db.models import Q

from triage.models import Review, Scan

AT_ONCE = 400
"""SQLite joins at most 500 queries."""
COLUMNS = ("id", "site_id", "stream_id", "tier", "rank", "received_at", "review_id")


@dataclass(frozen=True)
class IndexRange:
    """Conditions on COLUMNS, which never hold a user's text."""

    sql: str = "true"
    values: tuple[Any, ...] = ()

    def where(self, sql: str, *values: object) -> Self:
        adapt = connection.ops.adapt_datetimefield_value
        adapted = (adapt(one) if isinstance(one, datetime) else one for one in values)
        return type(self)(f"{self.sql} AND {sql}", (*self.values, *adapted))

    def among(self, column: str, values: Sequence[int]) -> Self:
        return self.where(f"{column} IN ({', '.join(['%s'] * len(values))})", *values)

    def not_decided_by(self, reader: int) -> Self:
        # As a value, it is looked up for each scan. A join may read all that the reader ever did.
        decider = f"SELECT reader_id FROM {Review._meta.db_table} WHERE id = review_id"
        return self.where(f"coalesce(({decider}), 0) <> %s", reader)


@dataclass
class OpenScans:
    wanted: Q

    def heads(self, stretches: Sequence[IndexRange], column: str, most: int) -> list[list[Any]]:
        """The first rows of each, as (column, id), in that order."""
        head = f"SELECT {column}, id FROM waiting WHERE {{}} ORDER BY {column}, id LIMIT {most}"
        found = defaultdict(list)
        for index, key, pk in self._union("part.*", head, stretches):
            found[index].append((key, pk))
        return [sorted(found[index]) for index in range(len(stretches))]

    def counts(self, stretches: Sequence[IndexRange], source: str, most: int) -> list[int]:
        # With no order, PostgreSQL may look for them among the closed scans.
        some = f"SELECT 1 FROM waiting WHERE {{}} ORDER BY {source}, received_at LIMIT {most}"
        return [count for _, count in sorted(self._union("count(*)", some, stretches))]

    @cached_property
    def _query(self) -> tuple[str, tuple[Any, ...]]:
        scans = Scan.objects.filter(self.wanted, is_open=True)
        sql, values = scans.values(*COLUMNS).query.sql_with_params()
        return sql, values

    def _union(self, columns: str, each: str, stretches: Sequence[IndexRange]) -> Iterator[Any]:
        for start in range(0, len(stretches), AT_ONCE):
            (waiting, values), some = self._query, stretches[start : start + AT_ONCE]
            union = " UNION ALL ".join(
                f"SELECT {index}, {columns} FROM ({each.format(one.sql)}) AS part"
                for index, one in enumerate(some, start)
            )
            with connection.cursor() as cursor:
                cursor.execute(
                    f"WITH waiting AS NOT MATERIALIZED ({waiting}) {union}",
                    [*values, *(value for one in some for value in one.values)],
                )
                rows = cursor.fetchall()
            yield from rows


def as_time(value: object) -> datetime:
    """SQLite gives no zone, and sometimes text."""
    return datetime.fromisoformat(str(value)).replace(tzinfo=UTC)
