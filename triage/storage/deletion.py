"""Deleting an erased patient's files. After a crash or an outage it is tried again."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath

from django.db import Error, connection
from django.db.models import Model

from triage import storage
from triage.core.batches import batches
from triage.errors import StoreUnavailable
from triage.models import Erasure, Scan
from triage.storage import file_locks
from triage.storage.stored_files import KINDS

WAL_TIMEOUT_MS = 2000
BATCH_FILES = 500
POOLS = {kind.pool: kind.name for kind in KINDS if kind.pool}


def of_rows(rows: Mapping[type[Model], Collection[int]]) -> dict[str, list[str]]:
    """For `Erasure.files`: checksums by pool, `own` names, and `prefixes` of names."""
    files: dict[str, list[str]] = defaultdict(list)
    for kind in KINDS:
        if kind.prefix:
            files["prefixes"] += map(kind.prefix, rows.get(Scan, ()))
            continue
        for batch in batches(kind.rows, "pk", rows.get(kind.rows.model, ())):
            for values in batch.values_list(*kind.fields):
                files[kind.pool or "own"].append(values[0] if kind.pool else kind.name(*values))
    return files


def remove() -> None:
    for erasure in Erasure.objects.exclude(files={}):
        storage.check()
        files = defaultdict(list, erasure.files)
        _delete_by_prefix(files["prefixes"])
        for name in files["own"]:
            storage.delete(name)
        pooled = {name(checksum) for pool, name in POOLS.items() for checksum in files[pool]}
        # A file that is being written stays on the list, in case its writer fails.
        arriving = _delete_unused(pooled)
        left = {
            pool: checksums
            for pool, name in POOLS.items()
            if (checksums := [one for one in files[pool] if name(one) in arriving])
        }
        Erasure.objects.filter(pk=erasure.pk).update(files=left)
        truncate_wal()


@contextmanager
def storing() -> Iterator[None]:
    """Wrap storing content-addressed files and committing their rows in this.

    It keeps a concurrent erasure from deleting them. On failure it deletes them, since no row would
    name them.
    """
    names: list[str] = []
    try:
        with file_locks.writing() as names:
            yield
    except Exception:
        with suppress(Error, OSError, StoreUnavailable):
            _delete_unused(names)
        raise


@contextmanager
def deriving(scans: Collection[Scan]) -> Iterator[None]:
    """Wrap writing a scan's derived files, such as heatmaps, in this.

    An erasure lists files after it commits, so either it sees the file or this sees the erasure.
    """
    try:
        yield
    finally:
        ids = {scan.pk for scan in scans}
        if erased := ids - set(Scan.objects.filter(pk__in=ids).values_list("pk", flat=True)):
            _delete_by_prefix(of_rows({Scan: erased})["prefixes"])


def _delete_by_prefix(prefixes: Iterable[str]) -> None:
    for prefix in prefixes:
        for name in storage.names(prefix):
            storage.delete(name)


def _delete_unused(names: Collection[str]) -> set[str]:
    """Delete those that no row names. Returns those skipped because they are being written."""
    ordered, arriving = sorted(names), set(names)
    for start in range(0, len(ordered), BATCH_FILES):
        with file_locks.deleting(ordered[start : start + BATCH_FILES]) as free:
            for name in free - _in_use(free):
                storage.delete(name)
        arriving -= free
    return arriving


def _in_use(names: set[str]) -> set[str]:
    checksums, used = {PurePosixPath(name).stem for name in names}, set[str]()
    for kind in KINDS:
        if kind.pool:
            (field,) = kind.fields
            rows = kind.rows.filter(**{f"{field}__in": checksums})
            used.update(map(kind.name, rows.values_list(field, flat=True)))
    return used


def truncate_wal() -> None:
    """Empty SQLite's write-ahead log, which still holds the erased rows.

    This blocks writers until open read transactions end, so it gives up on a long one: a backup.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {WAL_TIMEOUT_MS}")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
