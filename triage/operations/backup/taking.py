"""Backing up while the installation runs.

Files are copied first, with no snapshot open, since that may take hours. Then comes a snapshot,
and the few files that it names besides. If one of those has been deleted meanwhile, the next
snapshot will not name it, so another is taken. A fault that two rounds agree on is a real one.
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
from triage.operations.backup import destination, dumping, layout, schema
from triage.operations.backup.collecting import Collector, Earlier
from triage.operations.backup.layout import Manifest, TableEntry
from triage.operations.backup.ledger import new_ledger
from triage.operations.backup.schema import Table
from triage.storage import deletion

SNAPSHOTS = 100
"""Each that fails is given up at once, and the last is kept whatever it lacks."""


def take(path: Path, report: Callable[[str], None], reuse: Path | None = None) -> Manifest:
    """`report` is told of each stored file that is damaged or missing."""
    installation.require()
    migrations = schema.applied()
    schema.require_known(migrations, "The database")
    with (
        _earlier(reuse) as earlier,
        destination.filling(path) as folder,
        new_ledger() as ledger,
        progress_bars() as bars,
    ):
        audit.record(COMMAND_LINE, Action.BACKUP)
        advance = partial(bars.advance, bars.add_task("Files", total=None))
        collector = Collector(folder, ledger, earlier, advance)
        collector.go_round()
        tables = schema.tables(migrations)
        with _settled(collector, list(tables)) as taken_at:
            if schema.applied() != migrations:
                raise InputError("The database was migrated during the backup. Take another.")
            last_ids, head = sequences.read(list(tables)), hash_chain.last_linked()
            entries = {
                name: _dump(folder, table, last_ids.get(name))
                for name, table in bars.track(sorted(tables.items()), description="Tables")
            }
        # The snapshot may have kept an erasure from doing this.
        deletion.empty_log()
        collector.remove_dropped()
        manifest = Manifest(
            format=layout.FORMAT,
            version=layout.VERSION,
            release=__version__,
            taken_at=taken_at,
            engine=connection.vendor,
            migrations=migrations,
            chain_head=str(head),
            tables=entries,
            files=sum(1 for _ in ledger.kept()),
            faults=sum(1 for _ in ledger.faults()),
        )
        layout.seal(folder, manifest, settings.SECRET_KEY, ledger.kept())
        for fault in ledger.faults():
            report(fault)
    return manifest


@contextmanager
def _settled(collector: Collector, tables: list[str]) -> Iterator[str]:
    """A snapshot whose files are all collected. Gives its time."""
    for left in reversed(range(SNAPSHOTS)):
        with dumping.snapshot(tables):
            taken_at = timezone.now().isoformat(timespec="seconds")
            if collector.go_round(stop_at_news=left > 0):
                yield taken_at
                return


def _dump(folder: Path, table: Table, last_id: int | None) -> TableEntry:
    path = folder / layout.table_name(table._meta.db_table)
    rows = layout.write_lines(path, dumping.lines(table))
    return TableEntry(columns=dumping.columns(table), rows=rows, last_id=last_id)


@contextmanager
def _earlier(folder: Path | None) -> Iterator[Earlier | None]:
    if folder is None:
        yield None
        return
    backup = layout.read(folder)
    # A heatmap is named by its scan's number, which in another history is another eye's.
    if not hash_chain.has(hash_chain.Head.parse(backup.manifest["chain_head"])):
        raise InputError(f"{folder} is not from this installation's past, so cannot be reused.")
    with new_ledger(backup.files()) as files:
        yield Earlier(backup, files)
