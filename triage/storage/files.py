"""Stored files, by name, in a folder or on S3. Each appears whole and durably, or not at all.

A stack of slices or maps is a zip with one member a slice, `N.npy.zst`, so that one slice can be
read without the rest.

Store originals and pixels within `deletion.storing`, and maps within `deletion.deriving`.

Any function here may raise `StoreUnavailable`, which says nothing about the file.
"""

import hashlib
import io
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
import zstandard
from django.conf import settings
from numpy.typing import NDArray

from scoring.volume import Pixels
from triage.models import Score
from triage.storage import backends, file_locks
from triage.storage.backends import ownership
from triage.storage.backends.base import CHUNK_BYTES
from triage.storage.backends.folder import is_abandoned
from triage.storage.backends.ownership import original_name
from triage.storage.backends.ranges import RangedFile

STALE_SECONDS = 24 * 3600
LOCKING_SECONDS = 60
"""A new staged file may not be locked yet, so is left alone for this long."""
# Speckle never repeats, so searching it for matches only costs time.
COMPRESSION = zstandard.ZstdCompressionParameters.from_level(1, hash_log=8, min_match=7)
COLD = np.float16(-np.inf)

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
Content = IO[bytes] | Mapping[str, Opener]
"""One file, or files by name, which are stored unchanged in one uncompressed zip."""


class _Hashing(io.RawIOBase):
    def __init__(self, target: IO[bytes]) -> None:
        self.target, self.digest = target, hashlib.sha256()

    def write(self, data: Any) -> int:
        self.digest.update(data)
        return self.target.write(data)


def pixels_name(checksum: str) -> str:
    return f"pixels/{checksum[:2]}/{checksum}.zip"


def maps_name(score: Score) -> str:
    return maps_name_for(score.scan_id, score.model.digest)


def maps_name_for(scan_id: int, model_digest: str) -> str:
    return f"{maps_prefix(scan_id)}{model_digest}.zip"


def maps_prefix(scan_id: int) -> str:
    return f"maps/{scan_id // 1000}/{scan_id}-"


def spool_name(file: str) -> str:
    return f"spool/{file}"


@contextmanager
def writing(name: str) -> Iterator[IO[bytes]]:
    """A seekable file, which is stored under the name if the block ends without an error."""
    store = backends.current()
    with store.draft() as draft:
        yield draft
        store.save(name, draft)


def save(name: str, content: IO[bytes] | Iterable[bytes]) -> int:
    """From a file or from chunks. Returns the size."""
    with writing(name) as draft:
        # Iterating over a file gives lines, which may be of any length.
        read = getattr(content, "read", None)
        draft.writelines(iter(lambda: read(CHUNK_BYTES), b"") if read else content)
        return draft.tell()


def open(name: str) -> IO[bytes]:
    """Seekable. Raises FileNotFoundError at once if there is no such file."""
    return backends.current().reader(name)


def local_copy(name: str) -> AbstractContextManager[Path]:
    return backends.current().local_copy(name)


def exists(name: str) -> bool:
    return backends.current().exists(name)


def size(name: str) -> int:
    return backends.current().size(name)


def delete(name: str) -> None:
    """A file that has gone already is no error."""
    backends.current().delete(name)


def names(prefix: str, *, older_than: float | None = None) -> list[str]:
    """The files in one folder with this prefix. `older_than` is in seconds."""
    listed, now = backends.current().listing(prefix), time.time()
    return sorted(name for name, at in listed if older_than is None or at < now - older_than)


def check() -> None:
    """Raises unless the store answers, and is this database's. On S3 it costs one request."""
    ownership.check(backends.current())


def check_once() -> None:
    """As `check`, but once a process. Call it before claiming a job."""
    ownership.check_once(backends.current())


def save_original(content: Content, where: Callable[[str], str] = original_name) -> tuple[str, int]:
    """Returns the name's last part, by default the SHA-256, and the size."""
    store = backends.current()
    with store.draft() as draft:
        hashing = _Hashing(draft)
        if isinstance(content, Mapping):
            with ZipFile(hashing, "w") as archive:
                for name, opener in content.items():
                    with opener() as file, archive.open(name, "w", force_zip64=True) as member:
                        shutil.copyfileobj(file, member, CHUNK_BYTES)
        else:
            shutil.copyfileobj(content, hashing, CHUNK_BYTES)
        name, written = where(hashing.digest.hexdigest()), draft.tell()
        file_locks.protect(name)
        store.save(name, draft)
    return name.rpartition("/")[2], written


@contextmanager
def open_zip(name: str, members: Sequence[str] = ()) -> Iterator[ZipFile]:
    """If only some members will be read, naming them spares fetching those that follow."""
    with open(name) as file, ZipFile(file) as archive:
        if isinstance(file, RangedFile) and members:
            last = max(archive.getinfo(member).header_offset for member in members)
            later = (one.header_offset for one in archive.infolist() if one.header_offset > last)
            file.wanted_until = min(later, default=file.size)
        yield archive


def pixels_checksum(pixels: Pixels) -> str:
    """The same whatever format they came in."""
    digest = hashlib.sha256("x".join(map(str, pixels.shape)).encode())
    digest.update(np.ascontiguousarray(pixels).data)
    return digest.hexdigest()


def save_pixels(pixels: Pixels) -> str:
    checksum = pixels_checksum(pixels)
    file_locks.protect(pixels_name(checksum))
    _save_stack(map(compressed, pixels), pixels_name(checksum))
    return checksum


def save_maps(score: Score, maps: NDArray[np.float16]) -> None:
    """Values below the heatmap's scale are stored as -inf, which compresses to almost nothing."""
    cold = np.float16(score.model.map_cold)

    def packed(one: NDArray[np.float16]) -> bytes:
        is_cold = _is_below(one, cold)
        if is_cold.all():
            return _compressed_cold(one.shape)
        return compressed(np.where(is_cold, COLD, one))

    _save_stack(map(packed, maps), maps_name(score))


def _is_below(values: NDArray[np.float16], limit: np.float16) -> NDArray[np.bool_]:
    """As `values < limit`, which in half precision takes a tenth of a second for a volume."""
    if limit <= 0:
        return values < limit
    # As integers, positive values keep their order and negative ones stay negative.
    is_below = values.view(np.int16) < limit.view(np.int16)
    # A NaN with its sign set, as 0/0 gives, has bits beyond those of -inf.
    return is_below & (values.view(np.uint16) <= COLD.view(np.uint16))


def load_slice(name: str, index: int) -> NDArray[Any]:
    return load_slices(name, [index])[0]


def load_slices(name: str, indexes: Sequence[int]) -> list[NDArray[Any]]:
    with open_zip(name, [member_name(index) for index in indexes]) as stack:
        return [_read(stack, index) for index in indexes]


def load_stack(name: str) -> NDArray[Any]:
    with open_zip(name) as stack:
        first = _read(stack, 0)
        whole = np.empty((len(stack.infolist()), *first.shape), first.dtype)
        whole[0] = first
        for index in range(1, len(whole)):
            whole[index] = _read(stack, index)
        return whole


def remove_stale_temp_files() -> None:
    """A process that is killed leaves its half-written files behind."""
    for draft in Path(settings.HOME, "tmp").iterdir():
        with suppress(OSError):
            age = time.time() - draft.stat().st_mtime
            if age > STALE_SECONDS or (age > LOCKING_SECONDS and is_abandoned(draft)):
                (shutil.rmtree if draft.is_dir() else Path.unlink)(draft)


def _read(stack: ZipFile, index: int) -> NDArray[Any]:
    return decompressed(stack.read(member_name(index)))


def decompressed(stored: bytes) -> NDArray[Any]:
    array: NDArray[Any] = np.load(io.BytesIO(zstandard.decompress(stored)))
    return array


def compressed(array: NDArray[Any]) -> bytes:
    plain = io.BytesIO()
    np.save(plain, np.ascontiguousarray(array))
    return zstandard.ZstdCompressor(compression_params=COMPRESSION).compress(plain.getbuffer())


@lru_cache(maxsize=16)
def _compressed_cold(shape: tuple[int, ...]) -> bytes:
    """Cached, since most heatmap slices have no heat at all."""
    return compressed(np.full(shape, COLD))


def _save_stack(members: Iterable[bytes], name: str) -> None:
    with writing(name) as draft, ZipFile(draft, "w") as stack:
        for index, member in enumerate(members):
            stack.writestr(member_name(index), member)


def member_name(part: int | str) -> str:
    return f"{part}.npy.zst"
