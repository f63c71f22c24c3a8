"""A report as pages, API and commands receive it."""

import logging
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from io import SEEK_END
from typing import IO

from django.http import StreamingHttpResponse

CHUNK_BYTES = 1024**2
CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "ndjson": "application/fhir+ndjson",
    "json": "application/fhir+json",
    "pdf": "application/pdf",
    "dcm": "application/dicom",
    "tar": "application/x-tar",
}

logger = logging.getLogger(__name__)

Member = tuple[str, IO[bytes]]


@dataclass(frozen=True)
class Download:
    name: str
    """The file name, which must not identify a patient."""
    chunks: Iterable[bytes]

    def response(self) -> StreamingHttpResponse:
        return StreamingHttpResponse(
            self._logging_failure(),
            content_type=content_type(self.name),
            headers={"Content-Disposition": f'attachment; filename="{self.name}"'},
        )

    def _logging_failure(self) -> Iterator[bytes]:
        """gunicorn takes any OSError here for a client that hung up, and says nothing."""
        try:
            yield from self.chunks
        except Exception:
            logger.exception("The download of %s broke off.", self.name)
            raise


def content_type(name: str) -> str:
    return CONTENT_TYPES[name.rpartition(".")[2]]


def tar(members: Iterable[Member]) -> Iterator[bytes]:
    """With no dates or owners. A zip, or a TarFile, would keep a list of every member in memory."""
    for name, file in members:
        header = tarfile.TarInfo(name)
        header.size, header.mode = file.seek(0, SEEK_END), 0o600
        file.seek(0)
        yield header.tobuf()
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
        yield bytes(-header.size % tarfile.BLOCKSIZE)
    yield bytes(tarfile.RECORDSIZE)
