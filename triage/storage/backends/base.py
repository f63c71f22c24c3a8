import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO

from django.core.files import File
from django.core.files.storage import Storage

CHUNK_BYTES = 1024**2


class StagedFile(File):  # type: ignore[type-arg]
    """A file on this host that its store can take with no further copy."""


class Store(Storage, ABC):
    """A Django storage whose `save` replaces a file whole and durably, or not at all."""

    @abstractmethod
    def draft(self) -> AbstractContextManager[IO[bytes]]:
        """An empty `Draft`."""

    @abstractmethod
    def keep(self, name: str, draft: IO[bytes]) -> None:
        """The last step of `save`."""

    @abstractmethod
    def reader(self, name: str) -> IO[bytes]:
        """Seekable, and reads only what is asked for."""

    @abstractmethod
    def local_copy(self, name: str) -> AbstractContextManager[Path]:
        """A path that this process and its children can read."""

    @abstractmethod
    def listing(self, prefix: str) -> Iterator[tuple[str, float]]:
        """The name and time of each file in one folder whose name starts so."""

    def _save(self, name: str, content: IO[bytes]) -> str:
        if not isinstance(content, StagedFile):
            with self.draft() as draft:
                shutil.copyfileobj(content, draft, CHUNK_BYTES)
                return self._save(name, draft)
        content.flush()
        self.keep(name, content)
        return name
