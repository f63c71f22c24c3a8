"""Copying or hard-linking into a backup each file that the database names."""

import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from scoring.errors import InputError
from triage import storage
from triage.operations import integrity
from triage.operations.backup import layout
from triage.operations.backup.file_index import FileIndex
from triage.operations.backup.layout import Backup, FileEntry
from triage.operations.backup.threads import map_in_threads
from triage.operations.integrity import StoredFile
from triage.storage import backends
from triage.storage.backends.base import CHUNK_BYTES


class Previous(NamedTuple):
    backup: Backup
    files: FileIndex


class _Copied(NamedTuple):
    stored: StoredFile
    entries: list[FileEntry]
    state: str | None


class _SourceError(Exception):
    """The fault is in the stored file, not in the backup's disk."""


class Collector:
    def __init__(
        self, folder: Path, index: FileIndex, earlier: Previous | None, advance: Callable[[], None]
    ) -> None:
        self.root, self.index, self.earlier = folder / layout.FILES, index, earlier
        self.advance = advance
        self.copying: set[str] = set()

    def run_round(self, *, stop_at_new_fault: bool = False) -> bool:
        """Copy what the backup lacks. False if it stopped at a new fault, which may be erasure."""
        self.index.round += 1
        self.copying.clear()
        is_complete = True
        # Copies in progress are finished, so that the index lists every file written.
        pending = self._to_copy(lambda: is_complete)
        for stored, entries, state in map_in_threads(self._copy, pending):
            self.index.add(entries)
            self.copying.remove(stored.name)
            self.advance()
            if state and self.index.add_fault(stored.name, stored.describe(state)):
                is_complete = not stop_at_new_fault
        return is_complete

    def remove_dropped(self) -> None:
        """Such as the files of a patient who was erased after they were copied."""
        for entry in self.index.dropped():
            (self.root / entry.name).unlink(missing_ok=True)

    def _to_copy(self, should_continue: Callable[[], bool]) -> Iterator[StoredFile]:
        for stored in integrity.stored_files():
            if not should_continue():
                return
            # Scans may share a file.
            if stored.name in self.copying:
                continue
            # A model's name is its folder's, so it is copied and checked in every round.
            if not (self.index.keep(stored.name) or self._link(stored.name)):
                self.copying.add(stored.name)
                yield stored

    def _link(self, name: str) -> bool:
        if not (self.earlier and (entry := self.earlier.files.get(name)) and entry.is_whole):
            return False
        source, target = self.earlier.backup.path(entry), self.root / name
        try:
            if source.stat().st_size != entry.size:
                return False
        except FileNotFoundError:
            return False
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(source, target)
        except FileExistsError:
            return False
        except OSError as error:
            raise InputError(
                f"The files of {self.earlier.backup.folder} cannot be reused: {error.strerror}. "
                "Both backups must be on one file system, with hard links."
            ) from error
        self.index.add([entry])
        self.advance()
        return True

    def _copy(self, stored: StoredFile) -> _Copied:
        """A damaged file is copied too: it may be the only copy."""
        entries, state = [], None
        for name in stored.names():
            (path := self.root / name).unlink(missing_ok=True)
            try:
                layout.write(path, _chunks(name, (digest := hashlib.sha256()).update))
                entries.append((name, path.stat().st_size, digest.hexdigest()))
            except _SourceError as error:
                state = str(error)
                path.unlink()
        with backends.reading_from(self.root):
            state = state or stored.state()
        return _Copied(stored, [FileEntry(*one, is_whole=not state) for one in entries], state)


def _chunks(name: str, note: Callable[[bytes], None]) -> Iterator[bytes]:
    try:
        with storage.open(name) as file:
            while chunk := file.read(CHUNK_BYTES):
                note(chunk)
                yield chunk
    except OSError as error:
        state = "missing" if isinstance(error, FileNotFoundError) else "unreadable"
        raise _SourceError(state) from error
