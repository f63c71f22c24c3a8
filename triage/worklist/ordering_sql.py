"""Reads many ranges of the worklist's indexes in one statement.

A page needs several ranges for each site and tier. One statement keeps the number of queries flat,
and the ORM takes ten times as long to build each range's SQL as the database takes to run it.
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
COLUMNS = ("id", "site_id", "stream_id", "tier", "rank", "urgent_rank", "received_at", "review_id")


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
        # A scalar subquery is one lookup a scan. A join may read all of the reader's decisions.
        decider = f"SELECT reader_id FROM {Review._meta.db_table} WHERE id = review_id"
        return self.where(f"coalesce(({decider}), 0) <> %s", reader)


@dataclass
class OpenScans:
    wanted: Q

    def first_rows(self, ranges: Sequence[IndexRange], column: str, most: int) -> list[list[Any]]:
        """The first rows of each, as (column, id), in that order."""
        head = f"SELECT {column}, id FROM waiting WHERE {{}} ORDER BY {column}, id LIMIT {most}"
        found = defaultdict(list)
        for index, key, pk in self._union("part.*", head, ranges):
            found[index].append((key, pk))
        return [sorted(found[index]) for index in range(len(ranges))]

    def counts(self, ranges: Sequence[IndexRange], source: str, most: int) -> list[int]:
        # Without ORDER BY, PostgreSQL may skip the index and read the closed scans too.
        some = f"SELECT 1 FROM waiting WHERE {{}} ORDER BY {source}, received_at LIMIT {most}"
        return [count for _, count in sorted(self._union("count(*)", some, ranges))]

    @cached_property
    def _query(self) -> tuple[str, tuple[Any, ...]]:
        scans = Scan.objects.filter(self.wanted, is_open=True)
        sql, values = scans.values(*COLUMNS).query.sql_with_params()
        return sql, values

    def _union(self, columns: str, each: str, ranges: Sequence[IndexRange]) -> Iterator[Any]:
        for start in range(0, len(ranges), AT_ONCE):
            (waiting, values), some = self._query, ranges[start : start + AT_ONCE]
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
