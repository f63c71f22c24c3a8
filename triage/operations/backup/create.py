"""Backing up while the installation runs.

Files are copied first, with no snapshot open, since that may take hours. Then a database snapshot
is taken, and any newer files that it names are copied. If one has been deleted meanwhile, a new
snapshot is taken, which will not name it. A fault found in two rounds is real damage.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from scoring.errors import InputError
from scoring.progress import progress_bars
from triage import __version__, audit
from triage.audit import COMMAND_LINE, hash_chain
from triage.core import sequences
from triage.models import Action
from triage.operations import installation
from triage.operations.backup import destination, layout, schema, table_dump
from triage.operations.backup.collector import Collector, Previous
from triage.operations.backup.file_index import temporary_index
from triage.operations.backup.layout import BackupManifest, TableEntry
from triage.operations.backup.schema import Table
from triage.storage import deletion

SNAPSHOTS = 100
"""The most that are tried. The last is kept even if files are missing."""


def back_up(path: Path, report: Callable[[str], None], reuse: Path | None = None) -> BackupManifest:
    """`report` is told of each stored file that is damaged or missing."""
    installation.require()
    migrations = schema.applied()
    schema.require_known(migrations, "The database")
    with (
        _earlier(reuse) as earlier,
        destination.writing_to(path) as folder,
        temporary_index() as index,
        progress_bars() as bars,
    ):
        audit.record(COMMAND_LINE, Action.BACKUP)
        advance = partial(bars.advance, bars.add_task("Files", total=None))
        collector = Collector(folder, index, earlier, advance)
        collector.run_round()
        tables = schema.tables(migrations)
        with _complete_snapshot(collector, list(tables)) as taken_at:
            if schema.applied() != migrations:
                raise InputError("The database was migrated during the backup. Take another.")
            last_ids, head = sequences.read(list(tables)), hash_chain.last_linked()
            entries = {
                name: _dump(folder, table, last_ids.get(name))
                for name, table in bars.track(sorted(tables.items()), description="Tables")
            }
        # The snapshot may have kept an erasure from doing this.
        deletion.truncate_wal()
        collector.remove_dropped()
        manifest = BackupManifest(
            format=layout.FORMAT,
            version=layout.VERSION,
            release=__version__,
            taken_at=taken_at,
            engine=connection.vendor,
            migrations=migrations,
            chain_head=str(head),
            tables=entries,
            files=sum(1 for _ in index.kept()),
            faults=sum(1 for _ in index.faults()),
        )
        layout.finish(folder, manifest, settings.SECRET_KEY, index.kept())
        for fault in index.faults():
            report(fault)
    return manifest


@contextmanager
def _complete_snapshot(collector: Collector, tables: list[str]) -> Iterator[str]:
    """Open a snapshot whose files have all been copied, and yield its time."""
    for left in reversed(range(SNAPSHOTS)):
        with table_dump.snapshot(tables):
            taken_at = timezone.now().isoformat(timespec="seconds")
            if collector.run_round(stop_at_new_fault=left > 0):
                yield taken_at
                return


def _dump(folder: Path, table: Table, last_id: int | None) -> TableEntry:
    path = folder / layout.table_name(table._meta.db_table)
    rows = layout.write_lines(path, table_dump.lines(table))
    return TableEntry(columns=table_dump.columns(table), rows=rows, last_id=last_id)


@contextmanager
def _earlier(folder: Path | None) -> Iterator[Previous | None]:
    if folder is None:
        yield None
        return
    backup = layout.read(folder)
    # Heatmaps are named by scan number, which in another installation is a different eye.
    if not hash_chain.has(hash_chain.Head.parse(backup.manifest["chain_head"])):
        raise InputError(f"{folder} is not from this installation's past, so cannot be reused.")
    with temporary_index(backup.files()) as files:
        yield Previous(backup, files)
