"""Leases on jobs, exports and learning runs, so that a dead worker's work is noticed.

A worker claims a row with a conditional update, and renews the lease while it works. Only the
lease's holder may store a result.
"""

import logging
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar

from django.db import Error, connection
from django.db.models import DateTimeField, Expression, Q, QuerySet, Value
from django.db.models.functions import Now
from django.utils import timezone

from triage.models.jobs import Leased

MAX_ATTEMPTS = 3
NEVER_CLAIMED = Q(attempts=0, holder="")
"""Due at once, whatever the clock said on the host that queued it."""

Work = TypeVar("Work", bound=Leased)

logger = logging.getLogger(__name__)


def now() -> Expression:
    """Hosts' clocks differ, so leases go by the database's. SQLite has only one host."""
    return Value(timezone.now(), DateTimeField()) if connection.vendor == "sqlite" else Now()


def due(rows: QuerySet[Work]) -> QuerySet[Work]:
    """Those that are new, ready for a retry, or whose lease has expired."""
    return rows.filter(Q(due_at__lte=now()) | NEVER_CLAIMED)


def claim(rows: QuerySet[Work], *wanted: Q, **changes: object) -> Work | None:
    """Lease the first of `rows` that is due, and make `changes` to it.

    Put filters on other tables in `wanted`: with a join, the update would no longer be atomic.
    """
    while row := due(rows).filter(*wanted).first():
        unclaimed = due(rows).filter(pk=row.pk, attempts=row.attempts, holder=row.holder)
        row.attempts, row.holder = row.attempts + 1, new_holder()
        ends = now() + row.LEASE
        if unclaimed.update(attempts=row.attempts, holder=row.holder, due_at=ends, **changes):
            return row
    return None


def held(*group: Work) -> QuerySet[Work]:
    """Those of one claim's rows that no other worker has taken over."""
    rows = type(group[0])._default_manager
    return rows.filter(pk__in=[row.pk for row in group], holder=group[0].holder)


@contextmanager
def renewing(*group: Work) -> Iterator[None]:
    """Renew the lease while the work runs, so that it can be short however long the work is."""
    done, lease = threading.Event(), group[0].LEASE

    def renew() -> None:
        while not done.wait(lease.total_seconds() / 5):
            try:
                held(*group).update(due_at=now() + lease)
            except Error:
                logger.warning("Could not renew the lease on %s.", group[0])
            finally:
                connection.close()

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        done.set()
        renewer.join()


def new_holder() -> str:
    """A unique id for a claim: boot id, PID namespace, PID and nonce."""
    return f"{machine_prefix()}{os.getpid()}:{secrets.token_hex(8)}"


@cache
def machine_prefix() -> str:
    """The same wherever process ids are shared. Containers may share a host name but not those."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}:{Path('/proc/self/ns/pid').stat().st_ino}:"


def is_dead(holder: str) -> bool:
    """Only for a holder with this machine's prefix."""
    try:
        os.kill(int(holder.split(":")[2]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
