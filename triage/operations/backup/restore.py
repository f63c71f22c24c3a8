"""Restoring. The rows go in as one transaction, which commits only once files and key are in."""

from collections.abc import Callable, Iterator
from functools import partial

from django.conf import settings
from django.core.files.base import ContentFile

from scoring.errors import InputError
from scoring.progress import progress_bars
from triage import audit, storage
from triage.audit import COMMAND_LINE, triggers
from triage.core import sequences
from triage.models import Action, Heartbeat
from triage.operations import installation
from triage.operations.backup import layout, restore_checks, schema, table_load
from triage.operations.backup.layout import Backup, FileEntry
from triage.operations.backup.threads import Result, map_in_threads
from triage.storage import backends
from triage.storage.backends import ownership


def count_damage(backup: Backup, report: Callable[[str], None]) -> int:
    """How many of the backup's stored files were damaged or lost after it was taken."""
    damaged = 0
    for fault in filter(None, _for_each_file(_damage_to, backup, "Checking")):
        damaged += 1
        report(fault)
    return damaged


def restore(backup: Backup, report: Callable[[str], None], *, despite_damage: bool = False) -> None:
    """The database is left at the backup's migrations. The caller migrates it further."""
    schema.require_known(backup.manifest["migrations"], "The backup")
    restore_checks.require_same_key(backup)
    restore_checks.require_unused_database()
    restore_checks.require_own_bucket()
    restore_checks.require_no_other_files(backup)
    if (damaged := count_damage(backup, report)) and not despite_damage:
        raise InputError(
            f"Damaged files in the backup: {damaged:,}. "
            "Use another, or restore all the rest with --despite-damage."
        )
    with installation.exclusive_lock(), table_load.one_transaction():
        restore_checks.require_unused_database()
        _replace_database(backup)
        audit.record(
            COMMAND_LINE,
            Action.RESTORE,
            taken_at=backup.manifest["taken_at"],
            chain_head=backup.manifest["chain_head"],
        )
        sum(_for_each_file(_store, backup, "Files"))
        _install_key(backup.key)
        if settings.S3_BUCKET:
            ownership.take_over(backends.current())


def _replace_database(backup: Backup) -> None:
    migrations, entries = backup.manifest["migrations"], dict(backup.manifest["tables"])
    # Those processes are not this installation's.
    entries.pop(Heartbeat._meta.db_table, None)
    tables = schema.tables(migrations)
    table_load.drop_tables()
    schema.migrate_to(migrations)
    with table_load.in_bulk(tables), progress_bars() as bars:
        for name, entry in bars.track(entries.items(), description="Tables"):
            with backup.rows(name) as lines:
                table_load.load(tables[name], entry["columns"], lines)
    sequences.raise_to({name: one["last_id"] for name, one in entries.items() if one["last_id"]})
    triggers.install()


def _for_each_file(
    work: Callable[[Backup, FileEntry], Result], backup: Backup, description: str
) -> Iterator[Result]:
    with progress_bars() as bars:
        results = map_in_threads(partial(work, backup), backup.files())
        yield from bars.track(results, backup.manifest["files"], description=description)


def _damage_to(backup: Backup, entry: FileEntry) -> str | None:
    try:
        if layout.checksum(backup.path(entry)) == entry.sha256:
            return None
        state = "damaged"
    except OSError as error:
        state = "missing" if isinstance(error, FileNotFoundError) else "unreadable"
    return f"The backup's copy is {state}: {backup.path(entry)}"


def _store(backup: Backup, entry: FileEntry) -> int:
    try:
        file = backup.path(entry).open("rb")
    except OSError:
        # `count_damage` has reported it, and `verify` will again.
        return 0
    with file:
        return storage.save(entry.name, file)


def _install_key(key: str) -> None:
    """The home's key was probably just generated, but is kept in case it was not."""
    if key != settings.SECRET_KEY:
        backends.home().save("secret_key.replaced", ContentFile(settings.SECRET_KEY.encode()))
        backends.home().save("secret_key", ContentFile(key.encode()))
