"""A backup's files and faults, in a temporary SQLite file because there may be millions."""

import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from django.conf import settings

from triage.operations.backup.layout import FileEntry

SETUP = """PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000;
    CREATE TABLE files (name PRIMARY KEY, size, sha256, is_whole, round) WITHOUT ROWID;
    CREATE TABLE faults (name PRIMARY KEY, message, round) WITHOUT ROWID"""


class FileIndex:
    """Records the last round of copying in which the database still named each file."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.round = 0

    def add(self, entries: Iterable[FileEntry]) -> None:
        rows = ((*entry, self.round) for entry in entries)
        self._database.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", rows)

    def get(self, name: str) -> FileEntry | None:
        return next(self._select("name = ?", name), None)

    def keep(self, name: str) -> bool:
        """Mark the file as named in this round. False if it is not listed, or is damaged."""
        change = "UPDATE files SET round = ? WHERE name = ? AND is_whole"
        return self._database.execute(change, [self.round, name]).rowcount > 0

    def kept(self) -> Iterator[FileEntry]:
        return self._select("round = ?", self.round)

    def dropped(self) -> Iterator[FileEntry]:
        return self._select("round < ?", self.round)

    def add_fault(self, name: str, message: str) -> bool:
        """True if no earlier round found one in this file."""
        known = self._database.execute("SELECT 1 FROM faults WHERE name = ?", [name]).fetchone()
        self._database.execute("REPLACE INTO faults VALUES (?, ?, ?)", [name, message, self.round])
        return not known

    def faults(self) -> Iterator[str]:
        found = self._database.execute("SELECT message FROM faults WHERE round = ?", [self.round])
        return (message for (message,) in found)

    def _select(self, condition: str, value: object) -> Iterator[FileEntry]:
        query = f"SELECT name, size, sha256, is_whole FROM files WHERE {condition} ORDER BY name"
        for name, size, sha256, is_whole in self._database.execute(query, [value]):
            yield FileEntry(name, size, sha256, bool(is_whole))


@contextmanager
def temporary_index(entries: Iterable[FileEntry] = ()) -> Iterator[FileIndex]:
    with (
        tempfile.NamedTemporaryFile(dir=settings.HOME / "tmp") as file,
        closing(sqlite3.connect(file.name)) as database,
    ):
        database.executescript(SETUP)
        index = FileIndex(database)
        index.add(entries)
        yield index
