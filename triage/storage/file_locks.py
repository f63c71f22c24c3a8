"""Locks that keep a file from being deleted after it is written but before its row commits.

Files are named by content, so one that is about to be deleted may be uploaded again. Writers take a
shared lock on its name, and deletion an exclusive one. Locks end with their process.
"""

import fcntl
import hashlib
import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar

from django.db import Error, connection

_writing: ContextVar[tuple[ExitStack, list[str]] | None] = ContextVar("writing", default=None)


@contextmanager
def writing() -> Iterator[list[str]]:
    """Store files and commit their rows in here. Gives the names stored so far."""
    names: list[str] = []
    with ExitStack() as locks:
        token = _writing.set((locks, names))
        try:
            yield names
        finally:
            _writing.reset(token)


def protect(name: str) -> None:
    """Lock the name until `writing` ends. Call it first: it waits for any deletion to finish."""
    if current := _writing.get():
        locks, names = current
        locks.enter_context(_locked([name], shared=True))
        names.append(name)


@contextmanager
def deleting(names: Iterable[str]) -> Iterator[set[str]]:
    """Locks and yields the names that nobody is writing. Never waits."""
    # PostgreSQL would grant a connection the lock that it already shares.
    own = current[1] if (current := _writing.get()) else []
    with _locked([name for name in names if name not in own], shared=False) as free:
        yield free


@contextmanager
def _locked(names: list[str], *, shared: bool) -> Iterator[set[str]]:
    keys = {name: int(hashlib.sha256(name.encode()).hexdigest()[:15], 16) for name in names}
    lock = _advisory_locks if connection.vendor == "postgresql" else _byte_locks
    with lock(set(keys.values()), shared=shared) as taken:
        yield {name for name, key in keys.items() if key in taken}


@contextmanager
def _advisory_locks(keys: set[int], *, shared: bool) -> Iterator[set[int]]:
    if shared:
        _call("pg_advisory_lock_shared", keys)
    taken = keys if shared else _call("pg_try_advisory_lock", keys)
    try:
        yield taken
    finally:
        # A lost connection has let go of them already.
        with suppress(Error):
            _call("pg_advisory_unlock_shared" if shared else "pg_advisory_unlock", taken)


def _call(function: str, keys: set[int]) -> set[int]:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT key, {function}(key) FROM unnest(%s::bigint[]) key", [list(keys)])
        return {key for key, is_granted in cursor.fetchall() if is_granted}


@contextmanager
def _byte_locks(keys: set[int], *, shared: bool) -> Iterator[set[int]]:
    """SQLite has one host. Unlike `lockf`'s, these locks also hold between threads."""
    command = fcntl.F_OFD_SETLKW if shared else fcntl.F_OFD_SETLK
    kind = fcntl.F_RDLCK if shared else fcntl.F_WRLCK
    handle = os.open(f"{connection.settings_dict['NAME']}-locks", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        taken = set()
        for key in keys:
            with suppress(BlockingIOError):
                fcntl.fcntl(handle, command, struct.pack("hhqqi4x", kind, os.SEEK_SET, key, 1, 0))
                taken.add(key)
        yield taken
    finally:
        os.close(handle)
