"""Checking each stored file against what the database says of it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import QuerySet

from triage import storage
from triage.errors import StoreUnavailable
from triage.storage.stored_files import KINDS

BATCH_ROWS = 1000


class StoredFile(NamedTuple):
    what: str
    name: str
    """A model's is that of its folder, and ends with a slash."""
    is_whole: Callable[[], bool]
    is_listed: Callable[[], bool]
    """False if its row was deleted after it was listed, as by an erasure."""

    def names(self) -> list[str]:
        return storage.names(self.name) if self.name.endswith("/") else [self.name]

    def fault(self) -> str | None:
        state = self.state()
        return self.describe(state) if state and self.is_listed() else None

    def describe(self, state: str) -> str:
        return f"{self.what} is {state}: {self.name}"

    def state(self) -> str | None:
        """None if it is intact. Raises StoreUnavailable if that cannot be checked."""
        state = "damaged"
        try:
            if self.is_whole():
                return None
        except StoreUnavailable:
            raise
        except FileNotFoundError:
            state = "missing"
        except PermissionError:
            state = "unreadable"
        # Damage makes decoders raise almost anything.
        except Exception:
            pass
        return state


def stored_files() -> Iterator[StoredFile]:
    # The backup before an upgrade is of a database that lacks the newer tables.
    tables = connection.introspection.table_names()
    for kind in (one for one in KINDS if one.rows.model._meta.db_table in tables):
        for is_listed, _, number, *values in _each(
            kind.rows, kind.number, *kind.fields, *kind.facts
        ):
            name, facts = kind.name(*values[: len(kind.fields)]), values[len(kind.fields) :]
            is_whole = partial(kind.is_whole, name, *facts)
            yield StoredFile(kind.what.format(number), name, is_whole, is_listed)


def _each(rows: QuerySet[Any], *fields: str) -> Iterator[tuple[Any, ...]]:
    """In batches, so that memory stays flat and no snapshot stays open."""
    ordered, last = rows.order_by("pk").values_list("pk", *fields), 0
    while batch := list(ordered.filter(pk__gt=last)[:BATCH_ROWS]):
        yield from ((partial(_is_among, rows, values[0]), *values) for values in batch)
        last = batch[-1][0]


def _is_among(rows: QuerySet[Any], pk: int) -> bool:
    return rows.filter(pk=pk).exists()
