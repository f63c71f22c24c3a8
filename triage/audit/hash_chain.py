"""The audit trail's hash chain. Its format, in docs/reference/outputs.md, must never change."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from django.db import connection, transaction

from scoring.errors import InputError
from triage.models import AuditEntry

FORMAT = "oct-triage-audit-1"
HASHED = (
    "id, created_at, site_id, user_id, actor, address, action, "
    "patient_ref, scan_ref, upload_ref, model_digest, threshold_ref, details"
)
TABLE = AuditEntry._meta.db_table
BATCH_ROWS = 2000
LOCK_KEY = 0x0C7A0D17


class Head(NamedTuple):
    """The audit fingerprint: an entry's position and digest, which cover all earlier entries."""

    position: int
    digest: str

    def __str__(self) -> str:
        return f"{self.position}:{self.digest}"

    @classmethod
    def parse(cls, text: str) -> "Head":
        # Copying from a PDF adds line breaks.
        match = re.fullmatch(r"([0-9]{1,18}):([0-9a-f]{64})", "".join(text.lower().split()))
        if not match:
            raise InputError("An audit fingerprint is a number, a colon and 64 hexadecimal digits.")
        return cls(int(match[1]), match[2])


START = Head(0, "0" * 64)


def head() -> Head:
    """The end of the chain, to print on a report. Call it outside any transaction."""
    link()
    return last_linked()


def link_soon() -> None:
    """Call in the transaction that adds an entry."""
    if connection.vendor == "sqlite":
        link()
    else:
        # Locking the chain before the commit would serialise transactions, and could deadlock.
        transaction.on_commit(link, robust=True)


def link() -> None:
    """Add every unlinked entry to the chain, including any left by a crashed writer."""
    with transaction.atomic(savepoint=False):
        if connection.vendor == "postgresql":
            _rows("SELECT pg_advisory_xact_lock(%s)", LOCK_KEY)
        unlinked = f"SELECT {HASHED} FROM {TABLE} WHERE position IS NULL ORDER BY id"
        while entries := _rows(f"{unlinked} LIMIT {BATCH_ROWS}"):
            last, links = last_linked(), []
            for entry in entries:
                last = Head(last.position + 1, digest_of(last.position + 1, last.digest, entry))
                links.append((*last, entry[0]))
            with connection.cursor() as cursor:
                change = f"UPDATE {TABLE} SET position = %s, digest = %s WHERE id = %s"
                cursor.executemany(change, links)
            if len(entries) < BATCH_ROWS:
                return


def digest_of(position: int, previous: str, entry: Sequence[Any]) -> str:
    """`entry` has the columns of HASHED."""
    pk, moment, *plain, details = entry
    time = moment.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"
    values = [FORMAT, position, previous, pk, time, *plain, _DETAILS.decode(details)]
    return hashlib.sha256(_CANONICAL.encode(values).encode()).hexdigest()


def faults(known: Sequence[Head] = ()) -> Iterator[str]:
    """What is wrong with the chain, in itself and against heads that were noted earlier."""
    if connection.vendor != "sqlite":
        link()
    elif _rows(f"SELECT id FROM {TABLE} WHERE position IS NULL LIMIT 1"):
        yield "An audit entry is outside the chain."
    last = START
    for position, digest, *entry in _linked():
        if position != last.position + 1:
            yield f"Audit entries are missing between positions {last.position} and {position}."
        elif not _follows(Head(position, digest), last, entry):
            yield f"The audit entry at position {position} (id {entry[0]}) was altered or moved."
        last = Head(position, digest)
    for one in known:
        if one.position > last.position:
            yield f"The audit trail was cut off: it ends at {last.position}, not {one.position}."
        elif not has(one):
            yield f"The audit trail up to position {one.position} does not match that fingerprint."


def has(known: Head) -> bool:
    stored = _rows(f"SELECT digest FROM {TABLE} WHERE position = %s", known.position)
    return known == START or stored == [(known.digest,)]


def _follows(own: Head, previous: Head, entry: Sequence[Any]) -> bool:
    try:
        return own.digest == digest_of(own.position, previous.digest, entry)
    except (AttributeError, TypeError, ValueError):
        # SQLite lets any value into any column.
        return False


def _linked() -> Iterator[tuple[Any, ...]]:
    """In batches, so that no snapshot stays open."""
    query = f"SELECT position, digest, {HASHED} FROM {TABLE} WHERE position > %s ORDER BY position"
    after = -(2**63) + 1
    while batch := _rows(f"{query} LIMIT {BATCH_ROWS}", after):
        yield from batch
        after = batch[-1][0]


def last_linked() -> Head:
    query = f"SELECT position, digest FROM {TABLE} WHERE position > 0 ORDER BY position DESC"
    found = _rows(f"{query} LIMIT 1")
    return Head(*found[0]) if found else START


def _rows(query: str, *values: int) -> list[tuple[Any, ...]]:
    """Plain SQL, because the ORM would cost several times the work itself."""
    with connection.cursor() as cursor:
        cursor.execute(query, values)
        return list(cursor.fetchall())


def _number(text: str) -> int | float:
    """PostgreSQL rewrites 1e+22 and -0.0, so a whole number is hashed as an integer."""
    return int(Decimal(text)) if float(text).is_integer() else float(text)


_DETAILS = json.JSONDecoder(parse_float=_number)
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))
