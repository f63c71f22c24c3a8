"""The S3 store. Only a NoSuchKey reply counts as a missing file: other errors are outages."""

import errno
import os
import shutil
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, cast

from boto3.exceptions import S3UploadFailedError
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from django.conf import settings
from storages.backends.s3 import S3Storage
from urllib3.exceptions import HTTPError

from triage.errors import StoreUnavailable
from triage.storage.backends.base import CHUNK_BYTES, StagedFile, Store
from triage.storage.backends.ownership import MARK
from triage.storage.backends.ranges import RangedFile

CONNECT_SECONDS, SILENCE_SECONDS, ATTEMPTS = 3, 10, 2
TAIL_BYTES = 32 * 1024
"""Holds the list of members of a zip with 500 slices."""


class Withheld(StoreUnavailable):
    """Access was denied, perhaps only to this one object."""


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (ClientError, S3UploadFailedError) as error:
        refusal = error if isinstance(error, ClientError) else error.__context__
        code = getattr(refusal, "response", {}).get("Error", {}).get("Code")
        if code == "NoSuchKey":
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)) from error
        kind = Withheld if code in ("AccessDenied", "InvalidObjectState") else StoreUnavailable
        raise kind(f"The S3 store refused the request ({code}).") from error
    except NoCredentialsError as error:
        raise StoreUnavailable("The S3 store needs credentials, and none are set.") from error
    except (BotoCoreError, HTTPError) as error:
        raise StoreUnavailable(f"The S3 store is unreachable ({type(error).__name__}).") from error


def _path_of(file: IO[bytes]) -> Path:
    return Path(f"/proc/{os.getpid()}/fd/{file.fileno()}")


class Bucket(Store, S3Storage):  # type: ignore[misc]
    def __init__(self, name: str, prefix: str, endpoint: str) -> None:
        super().__init__(
            bucket_name=name,
            location=prefix,
            endpoint_url=endpoint or None,
            # boto3 itself reads only AWS_DEFAULT_REGION.
            region_name=os.environ.get("AWS_REGION") or None,
            client_config=Config(
                connect_timeout=CONNECT_SECONDS,
                read_timeout=SILENCE_SECONDS,
                retries={"mode": "standard", "total_max_attempts": ATTEMPTS},
                max_pool_connections=32,
            ),
            transfer_config=TransferConfig(max_concurrency=4),
        )

    @cached_property
    def client(self) -> Any:
        """One for all threads: django-storages would spend a tenth of a second on each."""
        return self.bucket.meta.client

    @contextmanager
    def draft(self) -> Iterator[IO[bytes]]:
        """It has no name, so a process that is killed leaves no patient's data on its host."""
        with tempfile.TemporaryFile(dir=settings.HOME / "tmp") as file:
            yield StagedFile(file)

    def reader(self, name: str) -> IO[bytes]:
        try:
            size, tail, version = self._tail(name, TAIL_BYTES)
        except Withheld as refusal:
            # If other objects can be read, this one is archived or locked, and retrying is futile.
            if name != MARK and self.exists(MARK):
                raise PermissionError(errno.EACCES, "The S3 store withholds its file") from refusal
            raise
        return cast(IO[bytes], RangedFile(size, tail, partial(self._fetch, name, version)))

    @contextmanager
    def local_copy(self, name: str) -> Iterator[Path]:
        with self.draft() as copy:
            with self.reader(name) as file:
                shutil.copyfileobj(file, copy, CHUNK_BYTES)
            copy.flush()
            yield _path_of(copy)

    def listing(self, prefix: str) -> Iterator[tuple[str, float]]:
        start = self._normalize_name(prefix)
        with _translated():
            pages = self.client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self.bucket_name, Prefix=start, Delimiter="/"):
                for entry in page.get("Contents", ()):
                    if not entry["Key"].endswith("/"):
                        yield prefix + entry["Key"][len(start) :], entry["LastModified"].timestamp()

    def exists(self, name: str) -> bool:
        with suppress(FileNotFoundError):
            self.size(name)
            return True
        return False

    def size(self, name: str) -> int:
        """Not by HEAD, whose answer is the same for a missing bucket as for a missing key."""
        return self._tail(name, 1)[0]

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), _translated():
            self.client.delete_object(**self._address(name))

    def url(self, name: str | None) -> str:
        raise NotImplementedError("A link would get round permissions and the audit trail.")

    def keep(self, name: str, draft: IO[bytes]) -> None:
        """By path, parts stream from disk. From an open file, boto3 holds many in memory."""
        with _translated():
            self.client.upload_file(
                str(_path_of(draft)), **self._address(name), Config=self.transfer_config
            )

    def _address(self, name: str) -> dict[str, str]:
        return {"Bucket": self.bucket_name, "Key": self._normalize_name(name)}

    def _tail(self, name: str, length: int) -> tuple[int, bytes, str]:
        """The file's size, last bytes and version."""
        with _translated():
            try:
                reply = self.client.get_object(**self._address(name), Range=f"bytes=-{length}")
            except ClientError as error:
                if error.response["Error"]["Code"] == "InvalidRange":
                    return 0, b"", ""
                raise
            tail = reply["Body"].read()
        size = reply.get("ContentRange", "").rpartition("/")[2] or len(tail)
        return int(size), tail, reply["ETag"]

    def _fetch(self, name: str, version: str, start: int, end: int) -> Generator[bytes, None, None]:
        with _translated():
            wanted = {"Range": f"bytes={start}-{end - 1}", "IfMatch": version}
            body = self.client.get_object(**self._address(name), **wanted)["Body"]
            with closing(body):
                yield body.read(CHUNK_BYTES)
                # S3 drops a slow connection. `RangedFile` then requests the rest.
                with suppress(BotoCoreError, HTTPError):
                    yield from body.iter_chunks(CHUNK_BYTES)
