"""The interface that the folder and S3 stores share."""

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
    """A local temporary file that its store can save without copying it again."""


class Store(Storage, ABC):
    """A Django storage whose `save` replaces a file whole and durably, or not at all."""

    @abstractmethod
    def draft(self) -> AbstractContextManager[IO[bytes]]:
        """An empty `StagedFile`."""

    @abstractmethod
    def keep(self, name: str, draft: IO[bytes]) -> None:
        """Store the staged file under the name."""

    @abstractmethod
    def reader(self, name: str) -> IO[bytes]:
        """Seekable, and reads only what is asked for."""

    @abstractmethod
    def local_copy(self, name: str) -> AbstractContextManager[Path]:
        """A path that this process and its children can read."""

    @abstractmethod
    def listing(self, prefix: str) -> Iterator[tuple[str, float]]:
        """The name and modification time of each file in one folder with this prefix."""

    def _save(self, name: str, content: IO[bytes]) -> str:
        if not isinstance(content, StagedFile):
            with self.draft() as draft:
                shutil.copyfileobj(content, draft, CHUNK_BYTES)
                return self._save(name, draft)
        content.flush()
        self.keep(name, content)
        return name
