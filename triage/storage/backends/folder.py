"""The store in a local folder."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from glob import escape
from pathlib import Path
from typing import IO

from django.core.files.storage import FileSystemStorage

from triage.storage.backends.base import StagedFile, Store

DRAFT_PREFIX = "draft-"


class Folder(Store, FileSystemStorage):
    @contextmanager
    def draft(self) -> Iterator[IO[bytes]]:
        handle, path = tempfile.mkstemp(prefix=DRAFT_PREFIX, dir=self.path("tmp"))
        try:
            with os.fdopen(handle, "w+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                yield StagedFile(file, path)
        finally:
            Path(path).unlink(missing_ok=True)

    def reader(self, name: str) -> IO[bytes]:
        return Path(self.path(name)).open("rb")

    @contextmanager
    def local_copy(self, name: str) -> Iterator[Path]:
        yield Path(self.path(name))

    def listing(self, prefix: str) -> Iterator[tuple[str, float]]:
        folder, _, start = prefix.rpartition("/")
        for path in Path(self.path(folder)).glob(f"{escape(start)}*"):
            with suppress(FileNotFoundError):
                if path.is_file():
                    yield f"{folder}/{path.name}", path.stat().st_mtime

    def exists(self, name: str) -> bool:
        """Raises on a permission error, which Django's version reports as a missing file."""
        return Path(self.path(name)).exists()

    def keep(self, name: str, draft: IO[bytes]) -> None:
        path = Path(self.path(name))
        os.fsync(draft.fileno())
        _make_folder(path.parent)
        Path(draft.name).replace(path)
        flush_folder(path.parent)


def is_abandoned(path: Path) -> bool:
    """Whether this staged file's writer has died, which releases its lock."""
    if path.name.startswith(DRAFT_PREFIX):
        with suppress(BlockingIOError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return True
    return False


def _make_folder(folder: Path) -> None:
    if not folder.exists():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        flush_folder(folder.parent)


def flush_folder(folder: Path) -> None:
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
