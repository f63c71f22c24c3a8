"""Reading and writing the backup format. Its checksum file is written last."""

import hashlib
import io
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, TypedDict

import zstandard

from scoring.errors import InputError

FORMAT, VERSION = "oct-triage-backup", 1
MANIFEST, KEY, INDEX, CHECKSUMS = "manifest.json", "secret_key", "files.jsonl.zst", "SHA256SUMS"
TABLES, FILES = "tables", "files"
UNFINISHED = "UNFINISHED"


class TableEntry(TypedDict):
    columns: dict[str, str]
    rows: int
    last_id: int | None


class BackupManifest(TypedDict):
    format: str
    version: int
    release: str
    taken_at: str
    engine: str
    migrations: list[str]
    chain_head: str
    tables: dict[str, TableEntry]
    files: int
    faults: int


class FileEntry(NamedTuple):
    name: str
    size: int
    sha256: str
    is_whole: bool
    """False if it was damaged already in the installation."""


@dataclass(frozen=True)
class Backup:
    folder: Path
    manifest: BackupManifest

    @property
    def key(self) -> str:
        return (self.folder / KEY).read_bytes().decode()

    def rows(self, table: str) -> IO[bytes]:
        return _decompressed(self.folder / table_name(table))

    def files(self) -> Iterator[FileEntry]:
        with _decompressed(self.folder / INDEX) as lines:
            for line in lines:
                entry = FileEntry(*json.loads(line))
                parts = entry.name.split("/")
                if len(parts) < 2 or {"", ".", ".."} & set(parts):
                    raise InputError(f"The backup names a file out of place: {entry.name!r}.")
                yield entry

    def path(self, entry: FileEntry) -> Path:
        return self.folder / FILES / entry.name


def table_name(table: str) -> str:
    return f"{TABLES}/{table}.jsonl.zst"


def read(folder: Path) -> Backup:
    """Checks all but the stored files against their checksums."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    if (folder / UNFINISHED).exists():
        raise InputError(f"The backup in {folder} was never finished.")
    try:
        manifest: BackupManifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] == FORMAT and manifest["version"] > VERSION:
            raise InputError(f"The backup in {folder} is from a newer OCT Triage: upgrade first.")
        names = _checksummed(manifest)
    except (FileNotFoundError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{folder} is no backup: {MANIFEST} is missing or damaged.") from error
    try:
        sums = (folder / CHECKSUMS).read_bytes().splitlines()
        wrong = next((name for name in names if _sum_line(folder, name) not in sums), None)
    except FileNotFoundError as error:
        raise InputError(f"The backup is damaged: {error.filename} is missing.") from error
    if wrong:
        raise InputError(f"The backup is damaged: {folder / wrong} does not match {CHECKSUMS}.")
    return Backup(folder, manifest)


def finish(folder: Path, manifest: BackupManifest, key: str, files: Iterable[FileEntry]) -> None:
    write_lines(folder / INDEX, (json.dumps(entry).encode() + b"\n" for entry in files))
    write(folder / KEY, [key.encode()])
    write(folder / MANIFEST, [json.dumps(manifest, indent=1).encode(), b"\n"])
    write(folder / CHECKSUMS, (_sum_line(folder, name) + b"\n" for name in _checksummed(manifest)))


def write_lines(path: Path, chunks: Iterable[bytes]) -> int:
    """Returns how many lines there were."""
    count, compressor = 0, zstandard.ZstdCompressor(level=1).compressobj()

    def compressed() -> Iterator[bytes]:
        nonlocal count
        for chunk in chunks:
            count += chunk.count(b"\n")
            yield compressor.compress(chunk)
        yield compressor.flush()

    write(path, compressed())
    return count


def write(path: Path, chunks: Iterable[bytes]) -> None:
    """Never into a file that exists, which may be a hard link to another backup's."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksummed(manifest: BackupManifest) -> list[str]:
    return [MANIFEST, KEY, INDEX, *map(table_name, manifest["tables"])]


def _sum_line(folder: Path, name: str) -> bytes:
    return f"{checksum(folder / name)}  {name}".encode()


def _decompressed(path: Path) -> IO[bytes]:
    return io.BufferedReader(zstandard.open(path, "rb"))
